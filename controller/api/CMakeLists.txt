shunter_layer(api PUBLIC shunter_base shunter_channel nlohmann_json::nlohmann_json)
# The linker takes the JSON parser from whichever unit it meets first, so each that has one is hot.
set_source_files_properties(fields.cc job_codec.cc merge.cc resources.cc worker_codec.cc PROPERTIES COMPILE_OPTIONS ${HOT_CODE})
