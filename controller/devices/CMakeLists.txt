shunter_layer(devices PUBLIC shunter_api PRIVATE shunter_yaml ${RE2})
shunter_embed(shunter_devices catalogue.yaml ${CMAKE_CURRENT_SOURCE_DIR}/catalogue.yaml)
shunter_embed(shunter_devices cards.yaml ${CMAKE_CURRENT_SOURCE_DIR}/cards.yaml)
