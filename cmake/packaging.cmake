# `cmake --install`, and the Debian package that `cpack` makes of it. Both need only the target `shunter`.
include(GNUInstallDirs)

set(staging ${PROJECT_BINARY_DIR}/packaging)
file(MAKE_DIRECTORY ${staging})

install(TARGETS shunter)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# kubectl finds a plugin, and the plugin's completion, by these names.
foreach(name kubectl-shunter kubectl_complete-shunter)
  file(CREATE_LINK shunter ${staging}/${name} SYMBOLIC)
  install(FILES ${staging}/${name} TYPE BIN)
endforeach()

foreach(shell bash zsh fish)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:shunter>\" completion ${shell}
    OUTPUT_FILE \"${staging}/completion.${shell}\" COMMAND_ERROR_IS_FATAL ANY)")
endforeach()
set(data ${CMAKE_INSTALL_DATADIR})
install(FILES ${staging}/completion.bash DESTINATION ${data}/bash-completion/completions RENAME shunter)
install(FILES ${staging}/completion.fish DESTINATION ${data}/fish/vendor_completions.d RENAME shunter.fish)
# Debian's zsh reads vendor-completions under /usr, and site-functions under /usr/local.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES "/usr$")
    set(zsh_folder vendor-completions)
  endif()
]])
install(FILES ${staging}/completion.zsh DESTINATION "${data}/zsh/\${zsh_folder}" RENAME _shunter)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Shunter maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Kubernetes operator for distributed training")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
Shunter runs Kubeflow TrainJobs on the best accelerators that fit, and restarts
them when a worker fails. This package holds the operator and the kubectl plugin.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
# For `submit --code`.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS git)
include(CPack)
