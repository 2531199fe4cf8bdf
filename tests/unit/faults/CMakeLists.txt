file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(faults_test ${sources})
target_link_libraries(faults_test PRIVATE
  shunter_agent shunter_faults shunter_manager shunter_log shunter_yaml GTest::gmock GTest::gtest_main)
# It plays thousands of runs, and the linker would prefer its unoptimised copies of the operator's templates.
target_compile_options(faults_test PRIVATE -O1)
add_test(NAME faults_test COMMAND faults_test)
# It starts first, and computes while the cluster tests wait.
set_tests_properties(faults_test PROPERTIES LABELS unit TIMEOUT 1800 COST 400)
