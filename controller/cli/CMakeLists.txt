shunter_layer(cli PUBLIC shunter_manager shunter_simulator shunter_yaml PRIVATE shunter_log)
file(GLOB runtimes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/runtimes/*.yaml)
shunter_embed(shunter_cli runtimes.yaml ${runtimes})

add_subdirectory(main)
