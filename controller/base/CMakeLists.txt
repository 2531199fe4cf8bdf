shunter_layer(base PUBLIC fmt::fmt PRIVATE OpenSSL::Crypto)
