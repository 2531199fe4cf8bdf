shunter_layer(placement PUBLIC shunter_devices)
