shunter_layer(devices PUBLIC shunter_api PRIVATE shunter_yaml)
shunter_embed(shunter_devices ${CMAKE_CURRENT_SOURCE_DIR}/catalogue.yaml)
