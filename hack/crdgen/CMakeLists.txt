add_executable(crdgen main.cc)
target_link_libraries(crdgen PRIVATE shunter_yaml)
target_compile_options(crdgen PRIVATE -O0)

set(generate crdgen ${CMAKE_CURRENT_SOURCE_DIR}/schema.yaml ${PROJECT_SOURCE_DIR}/crds)
add_custom_target(crds COMMAND ${generate})
add_test(NAME crds_are_current COMMAND ${generate} --check)
set_tests_properties(crds_are_current PROPERTIES LABELS unit)
