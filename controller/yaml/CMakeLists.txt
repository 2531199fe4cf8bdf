shunter_layer(yaml PUBLIC shunter_base nlohmann_json::nlohmann_json PRIVATE yaml-cpp)
