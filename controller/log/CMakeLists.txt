shunter_layer(log PRIVATE spdlog::spdlog nlohmann_json::nlohmann_json)
