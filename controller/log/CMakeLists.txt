# Compiled in, since the shared library would keep half a MiB resident for the little of it that is used.
shunter_layer(log PRIVATE spdlog::spdlog_header_only nlohmann_json::nlohmann_json)
