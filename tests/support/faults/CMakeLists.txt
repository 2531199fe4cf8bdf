shunter_layer(faults PUBLIC shunter_sim)
