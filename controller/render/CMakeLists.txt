shunter_layer(render PUBLIC shunter_devices)
