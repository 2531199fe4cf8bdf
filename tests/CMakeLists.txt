find_package(GTest REQUIRED)

add_subdirectory(bench)

# Tests spend their time waiting or compiling, never computing.
add_compile_options(-O0)
add_compile_definitions(SHUNTER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_subdirectory(support)
add_subdirectory(cluster)
add_subdirectory(soak)
add_subdirectory(scripts)
add_subdirectory(unit/yaml)
add_subdirectory(unit/kube)
add_subdirectory(unit/agent)
add_subdirectory(unit/lifecycle)
add_subdirectory(unit/decisions)
add_subdirectory(unit/commands)
add_subdirectory(unit/sharing)
add_subdirectory(unit/faults)
add_subdirectory(fuzz)
add_subdirectory(chart)
