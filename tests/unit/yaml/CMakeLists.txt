add_executable(yaml_test yaml_test.cc)
target_link_libraries(yaml_test PRIVATE shunter_yaml GTest::gmock GTest::gtest_main)
add_test(NAME yaml_test COMMAND yaml_test)
set_tests_properties(yaml_test PROPERTIES LABELS unit TIMEOUT 120)
