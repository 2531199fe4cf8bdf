find_package(CLI11 REQUIRED)

shunter_layer(cli PUBLIC shunter_manager shunter_simulator shunter_yaml PRIVATE shunter_log)
file(GLOB runtimes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/runtimes/*.yaml)
shunter_embed(shunter_cli runtimes.yaml ${runtimes})

add_executable(shunter main.cc)
target_link_libraries(shunter PRIVATE shunter_cli CLI11::CLI11)
set_target_properties(shunter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
