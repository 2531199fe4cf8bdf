# The builds of hack/sanitize, which need clang.
set(SHUNTER_SANITIZE "" CACHE STRING "address (with UBSan and coverage for libFuzzer), thread, or nothing")
if(NOT SHUNTER_SANITIZE)
  return()
endif()

if(SHUNTER_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_compile_options(-fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/uncovered.txt)
else()
  set(sanitizers -fsanitize=${SHUNTER_SANITIZE})
endif()
# Warnings are the ordinary build's job.
add_compile_options(${sanitizers} -gline-tables-only -w)
add_link_options(${sanitizers})
# With a constexpr unique_ptr, clang needs a type that cpprestsdk's json.h has not yet completed.
add_compile_definitions(_GLIBCXX_ASSERTIONS _GLIBCXX23_CONSTEXPR=)
