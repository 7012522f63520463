cmake_minimum_required(VERSION 3.20)
file(STRINGS include/truesum.h version_line REGEX "define TRUESUM_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(truesum VERSION ${version} LANGUAGES C
        DESCRIPTION "The exact sum, rounded once, on CPUs and NVIDIA GPUs")
include(GNUInstallDirs)

option(TRUESUM_CUDA "Compile the GPU kernels, if nvcc is found" ON)
option(TRUESUM_PYTHON "Build the Python extension" OFF)
option(TRUESUM_TESTS "Build the C tests" OFF)
set(TRUESUM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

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
if(TRUESUM_SANITIZE)
  add_compile_options(-fsanitize=${TRUESUM_SANITIZE} -fno-sanitize-recover=all -g)
  add_link_options(-fsanitize=${TRUESUM_SANITIZE})
endif()
find_package(Threads REQUIRED)

# What the command, the extension and the tests link, to reach the internal headers too.
add_library(truesum_objects OBJECT src/reduce.c)
target_include_directories(truesum_objects PUBLIC include src)
target_link_libraries(truesum_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
add_subdirectory(src/core)
add_subdirectory(src/cpu)
add_subdirectory(src/cuda)
add_subdirectory(src/cli)

foreach(kind shared static)
  string(TOUPPER ${kind} keyword)
  add_library(truesum_${kind} ${keyword} $<TARGET_OBJECTS:truesum_objects>)
  set_target_properties(truesum_${kind} PROPERTIES OUTPUT_NAME truesum)
  target_include_directories(truesum_${kind} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(truesum_${kind} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
add_library(truesum::truesum ALIAS truesum_shared)
add_library(truesum::static ALIAS truesum_static)
set_target_properties(truesum_static PROPERTIES EXPORT_NAME static)
set_target_properties(truesum_shared PROPERTIES EXPORT_NAME truesum VERSION ${PROJECT_VERSION}
                                                SOVERSION 0)
# Pool threads and graph destructors run our code at any time, so it is never unloaded.
target_link_options(truesum_shared PRIVATE -Wl,-z,nodelete)

if(TRUESUM_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)

if(TRUESUM_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
  add_subdirectory(tests/faults)
endif()
