find_library(RE2 re2 REQUIRED)

shunter_layer(base PUBLIC fmt::fmt PRIVATE OpenSSL::Crypto ${RE2})
target_compile_definitions(shunter_base PUBLIC SHUNTER_VERSION="${PROJECT_VERSION}")
