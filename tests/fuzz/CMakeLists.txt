file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(canary|main|seeds_test)\\.cc$")
add_library(shunter_fuzz STATIC ${sources})
target_link_libraries(shunter_fuzz PRIVATE shunter_kube shunter_lifecycle shunter_yaml)

add_executable(seeds_test seeds_test.cc)
target_link_libraries(seeds_test PRIVATE shunter_fuzz GTest::gtest_main)
add_test(NAME seeds_test COMMAND seeds_test)
set_tests_properties(seeds_test PROPERTIES LABELS unit TIMEOUT 120)

add_executable(sanitizer-canary canary.cc)
target_link_libraries(sanitizer-canary PRIVATE Threads::Threads)

if(SHUNTER_SANITIZE STREQUAL "address")
  add_executable(shunter-fuzz main.cc)
  target_link_libraries(shunter-fuzz PRIVATE shunter_fuzz)
  target_link_options(shunter-fuzz PRIVATE -fsanitize=fuzzer)
else()
  # Only clang has libFuzzer, but hack/lint needs a command for every file.
  add_library(shunter-fuzz OBJECT main.cc)
endif()
