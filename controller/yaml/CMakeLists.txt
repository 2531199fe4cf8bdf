# The static library where there is one: the linker keeps only the parts that are used.
find_library(YAML_CPP NAMES libyaml-cpp.a yaml-cpp REQUIRED)

shunter_layer(yaml PUBLIC shunter_base nlohmann_json::nlohmann_json PRIVATE ${YAML_CPP})
