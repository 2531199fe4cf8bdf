add_executable(decisions_test
  agent_wrapping_test.cc catalogue_test.cc cluster_state_test.cc codec_test.cc command_test.cc frameworks_test.cc
  job_set_test.cc limits_test.cc overrides_test.cc pacing_test.cc placement_test.cc pod_template_test.cc
  render_test.cc runtime_support.cc saved_files_test.cc support.cc values_test.cc)
target_link_libraries(decisions_test PRIVATE shunter_cli shunter_support GTest::gtest_main)
target_compile_definitions(decisions_test PRIVATE SHUNTER_BINARY="$<TARGET_FILE:shunter>")
add_dependencies(decisions_test shunter)
add_test(NAME decisions_test COMMAND decisions_test)
set_tests_properties(decisions_test PROPERTIES LABELS unit TIMEOUT 120)
