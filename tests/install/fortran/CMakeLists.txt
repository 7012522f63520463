# A project that knows only the installed module, and has no C.
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES Fortran)
find_package(truesum 0.1 REQUIRED)

add_executable(with_module ../../fortran/test_module.f90)
target_link_libraries(with_module PRIVATE truesum::fortran)
