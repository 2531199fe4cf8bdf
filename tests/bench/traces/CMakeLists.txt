add_executable(shunter-trace-bench baselines.cc chart.cc forecasts.cc main.cc)
target_link_libraries(shunter-trace-bench PRIVATE shunter_simulator)
set_target_properties(shunter-trace-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_test(NAME trace_bench_smoke COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/smoke_test.sh $<TARGET_FILE:shunter-trace-bench>)
set_tests_properties(trace_bench_smoke PROPERTIES LABELS unit)
