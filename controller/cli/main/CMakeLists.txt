find_package(CLI11 REQUIRED)

add_executable(shunter main.cc job_syntax.cc syntax.cc)
target_link_libraries(shunter PRIVATE shunter_cli CLI11::CLI11)
set_target_properties(shunter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
