add_subdirectory(tls)
add_subdirectory(sim)
add_subdirectory(faults)
add_subdirectory(proxy)
add_subdirectory(trainer)

shunter_layer(support PUBLIC shunter_sim GTest::gmock PRIVATE shunter_yaml)
target_compile_definitions(shunter_support PUBLIC SHUNTER_BINARY="${PROJECT_BINARY_DIR}/shunter")
add_dependencies(shunter_support shunter-agent stand-in-trainer)
