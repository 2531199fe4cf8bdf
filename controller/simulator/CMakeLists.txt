find_library(LIBCSV csv REQUIRED)

shunter_layer(simulator PUBLIC shunter_engine PRIVATE shunter_yaml ${LIBCSV} ${RE2})
