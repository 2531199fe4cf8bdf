find_package(prometheus-cpp CONFIG REQUIRED)
find_library(CIVETWEB civetweb REQUIRED)

shunter_layer(manager
  PUBLIC shunter_engine shunter_kube
  PRIVATE OpenSSL::Crypto shunter_agent shunter_log shunter_yaml prometheus-cpp::core ${CIVETWEB})
