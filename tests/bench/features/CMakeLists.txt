add_executable(shunter-feature-bench main.cc mig.cc mig_scheduler.cc replays.cc)
target_link_libraries(shunter-feature-bench PRIVATE shunter_support shunter_simulator)
set_target_properties(shunter-feature-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_test(NAME feature_bench_smoke COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/smoke_test.sh $<TARGET_FILE:shunter-feature-bench>)
set_tests_properties(feature_bench_smoke PROPERTIES LABELS unit)
