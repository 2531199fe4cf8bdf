shunter_layer(api PUBLIC shunter_base shunter_channel nlohmann_json::nlohmann_json)
