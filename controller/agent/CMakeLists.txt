find_package(Boost REQUIRED CONFIG)

shunter_layer(agent PUBLIC shunter_channel PRIVATE Boost::headers nlohmann_json::nlohmann_json)

add_executable(shunter-agent main.cc)
target_link_libraries(shunter-agent PRIVATE shunter_agent)
target_compile_definitions(shunter-agent PRIVATE SHUNTER_VERSION="${PROJECT_VERSION}")
set_target_properties(shunter-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# It runs in any training image. Sanitizers cannot link statically.
get_directory_property(options COMPILE_OPTIONS)
if(NOT "${CMAKE_CXX_FLAGS} ${options}" MATCHES "-fsanitize")
  target_link_options(shunter-agent PRIVATE -static-pie)
endif()
