find_package(cpprestsdk REQUIRED)

shunter_layer(kube
  PUBLIC shunter_base nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE shunter_log shunter_yaml cpprestsdk::cpprest OpenSSL::SSL)
set_source_files_properties(connection/http_transport.cc json.cc watch/inbox.cc watch/splitters.cc
  PROPERTIES COMPILE_OPTIONS ${HOT_CODE})
# The fault harness replaces it, so it needs an object of its own.
set_source_files_properties(clock.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
