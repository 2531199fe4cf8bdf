shunter_layer(base PUBLIC fmt::fmt PRIVATE OpenSSL::Crypto)
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS SHUNTER_VERSION="${PROJECT_VERSION}")
