find_library(RE2 re2 REQUIRED)

shunter_layer(base PUBLIC fmt::fmt PRIVATE OpenSSL::Crypto ${RE2})
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS SHUNTER_VERSION="${PROJECT_VERSION}")
