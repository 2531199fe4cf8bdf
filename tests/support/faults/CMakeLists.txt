shunter_layer(faults PUBLIC shunter_sim)
target_compile_options(shunter_faults PRIVATE -O1)
