shunter_layer(simulator PUBLIC shunter_engine)
