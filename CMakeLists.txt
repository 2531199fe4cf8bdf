cmake_minimum_required(VERSION 3.25)
project(shunter VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Most of the idle operator's memory is its own code, and most of that code is not hot. What is asks for -O2 itself.
set(CMAKE_CXX_FLAGS_RELEASE "-Os -ffunction-sections -fdata-sections")
set(CMAKE_EXE_LINKER_FLAGS_RELEASE "-Wl,--gc-sections,-z,pack-relative-relocs")
set(HOT_CODE $<$<CONFIG:Release>:-O2>)

# Most of a file's time goes to library headers, so the files of a target are compiled as one unit. Their private names
# must therefore differ.
option(CMAKE_UNITY_BUILD "Compile each target as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)

# A conda environment has libraries of its own, such as fmt, which do not go with the system's.
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
list(APPEND CMAKE_IGNORE_PREFIX_PATH $ENV{CONDA_PREFIX})

find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)

include(cmake/sanitizers.cmake)
include(cmake/layers.cmake)
add_subdirectory(controller)
include(cmake/packaging.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(hack/crdgen)
  add_subdirectory(tests)
endif()
