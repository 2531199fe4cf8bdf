foreach(name values alerts)
  add_test(NAME chart_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh)
  set_tests_properties(chart_${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()
set_tests_properties(chart_values PROPERTIES COST 45)

add_test(NAME helm_download COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/helm_download_test.sh)
set_tests_properties(helm_download PROPERTIES LABELS unit TIMEOUT 120)

foreach(major 3 4)
  foreach(name install handover)
    add_test(NAME chart_${name}_helm${major} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh ${major}
      $<TARGET_FILE:shunter> $<TARGET_FILE:shunter-sim>)
    set_tests_properties(chart_${name}_helm${major} PROPERTIES LABELS cluster TIMEOUT 600 COST 55)
  endforeach()
endforeach()
