add_test(NAME kubernetes_download COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kubernetes_download_test.sh)
set_tests_properties(kubernetes_download PROPERTIES LABELS unit TIMEOUT 120)

add_test(NAME conda_path COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/conda_path_test.sh)
set_tests_properties(conda_path PROPERTIES LABELS unit TIMEOUT 120)

add_test(NAME cluster_script COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cluster_test.sh)
set_tests_properties(cluster_script PROPERTIES LABELS cluster TIMEOUT 300)

# The demo fails unless each job does what it announces.
add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/hack/demo)
set_tests_properties(demo PROPERTIES LABELS cluster TIMEOUT 600 COST 45
  ENVIRONMENT "SHUNTER_BUILD_DIR=${PROJECT_BINARY_DIR};SHUNTER_DEMO_DIR=${CMAKE_CURRENT_BINARY_DIR}/demo")

add_test(NAME docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs_test.sh)
set_tests_properties(docs PROPERTIES LABELS unit TIMEOUT 60)
