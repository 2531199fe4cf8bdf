find_package(CLI11 REQUIRED)

shunter_layer(sim PUBLIC shunter_base shunter_kube nlohmann_json::nlohmann_json)
# Benchmarks should measure the operator, not the simulator.
target_compile_options(shunter_sim PRIVATE -O1)

add_executable(shunter-sim main.cc)
target_link_libraries(shunter-sim PRIVATE shunter_sim CLI11::CLI11)
set_target_properties(shunter-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
