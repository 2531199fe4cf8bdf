add_subdirectory(tls)
add_subdirectory(sim)
add_subdirectory(faults)
add_subdirectory(proxy)

shunter_layer(support PUBLIC shunter_sim GTest::gmock PRIVATE shunter_yaml)
target_compile_definitions(shunter_support PUBLIC SHUNTER_BINARY="${PROJECT_BINARY_DIR}/shunter")
