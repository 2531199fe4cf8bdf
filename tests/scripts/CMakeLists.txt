add_test(NAME kubernetes_download COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kubernetes_download_test.sh)
set_tests_properties(kubernetes_download PROPERTIES LABELS unit TIMEOUT 120)

add_test(NAME cluster_script COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cluster_test.sh)
set_tests_properties(cluster_script PROPERTIES LABELS cluster TIMEOUT 300)
