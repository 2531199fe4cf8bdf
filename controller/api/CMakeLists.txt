shunter_layer(api PUBLIC shunter_base nlohmann_json::nlohmann_json)
