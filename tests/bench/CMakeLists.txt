find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(shunter-bench ${sources})
target_link_libraries(shunter-bench PRIVATE shunter_lifecycle shunter_yaml benchmark::benchmark_main)
set_target_properties(shunter-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(cluster)
add_subdirectory(traces)
add_subdirectory(features)
