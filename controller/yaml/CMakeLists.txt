# The static libraries where there are any: the linker keeps only the parts that are used.
find_library(YAML_CPP NAMES libyaml-cpp.a yaml-cpp REQUIRED)
find_library(LIBYAML NAMES libyaml.a yaml REQUIRED)
find_package(utf8cpp REQUIRED)

shunter_layer(yaml PUBLIC shunter_base nlohmann_json::nlohmann_json PRIVATE ${YAML_CPP} ${LIBYAML} ${RE2})
