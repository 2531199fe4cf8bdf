shunter_layer(tls PRIVATE shunter_base OpenSSL::SSL Threads::Threads)
