cmake_minimum_required(VERSION 3.20)
file(STRINGS include/truesum.h version_line REGEX "define TRUESUM_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(truesum VERSION ${version} LANGUAGES C)

option(TRUESUM_CUDA "Compile the GPU kernels, if nvcc is found" ON)
option(TRUESUM_TESTS "Build the C tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Fused or reordered arithmetic would break the exact transformations.
add_compile_options(-ffp-contract=off -fno-fast-math -Wall -Wextra -Wshadow)
add_compile_definitions(_GNU_SOURCE)
find_package(Threads REQUIRED)

# What the command, the extension and the tests link, to reach the internal headers too.
add_library(truesum_objects OBJECT src/reduce.c)
target_include_directories(truesum_objects PUBLIC include src)
target_link_libraries(truesum_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
add_subdirectory(src/core)
add_subdirectory(src/cpu)
add_subdirectory(src/cuda)
add_subdirectory(src/cli)

add_library(truesum SHARED $<TARGET_OBJECTS:truesum_objects>)
add_library(truesum_static STATIC $<TARGET_OBJECTS:truesum_objects>)
set_target_properties(truesum PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(truesum_static PROPERTIES OUTPUT_NAME truesum)
# Pool threads and graph destructors run our code at any time, so it is never unloaded.
target_link_options(truesum PRIVATE -Wl,-z,nodelete)
target_link_libraries(truesum PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(TRUESUM_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
