shunter_layer(engine PUBLIC shunter_lifecycle)
