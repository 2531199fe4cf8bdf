find_package(CLI11 REQUIRED)

shunter_layer(bench PUBLIC shunter_support)

add_executable(shunter-cluster-bench main.cc)
target_link_libraries(shunter-cluster-bench PRIVATE shunter_bench CLI11::CLI11)
set_target_properties(shunter-cluster-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(shunter-cluster-bench shunter)

add_test(NAME bench_smoke COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/smoke_test.sh $<TARGET_FILE:shunter-cluster-bench>)
set_tests_properties(bench_smoke PROPERTIES LABELS cluster TIMEOUT 900)
