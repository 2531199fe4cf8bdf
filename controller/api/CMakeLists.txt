shunter_layer(api PUBLIC shunter_base shunter_channel nlohmann_json::nlohmann_json)
# The linker takes the JSON parser from whichever unit it meets first, so each that has one is hot.
set_source_files_properties(codec/fields.cc codec/job_codec.cc codec/merge.cc codec/worker_codec.cc resources.cc
  PROPERTIES COMPILE_OPTIONS ${HOT_CODE})
