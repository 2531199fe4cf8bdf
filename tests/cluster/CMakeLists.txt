file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
add_executable(cluster_test ${sources})
target_link_libraries(cluster_test PRIVATE shunter_proxy GTest::gtest_main)
target_compile_definitions(cluster_test PRIVATE SHUNTER_SIM_BINARY="$<TARGET_FILE:shunter-sim>")
add_dependencies(cluster_test shunter-sim)
if(TARGET shunter)
  add_dependencies(cluster_test shunter)
endif()

# Each shard is one process with a control plane of its own.
foreach(shard RANGE 2)
  add_test(NAME cluster_${shard} COMMAND cluster_test)
  set_tests_properties(cluster_${shard} PROPERTIES
    LABELS cluster TIMEOUT 1800 COST 350 ENVIRONMENT "GTEST_TOTAL_SHARDS=3;GTEST_SHARD_INDEX=${shard}")
endforeach()
