shunter_layer(placement PUBLIC shunter_devices)
target_compile_options(shunter_placement PRIVATE ${HOT_CODE})
