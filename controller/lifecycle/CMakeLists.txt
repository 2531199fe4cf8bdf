shunter_layer(lifecycle PUBLIC shunter_render shunter_placement)
set_source_files_properties(allocation.cc PROPERTIES COMPILE_OPTIONS ${HOT_CODE})
