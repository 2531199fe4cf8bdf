add_executable(stand-in-trainer main.cc)
set_target_properties(stand-in-trainer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# A benchmark starts hundreds at once on the cores that it measures, where real ones would have a node each.
if(NOT SHUNTER_SANITIZE)
  target_link_options(stand-in-trainer PRIVATE -static)
endif()
