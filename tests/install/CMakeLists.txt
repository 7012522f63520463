# A project that knows only the installed library.
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES C)
find_package(truesum 0.1 REQUIRED)

foreach(library truesum static)
  add_executable(with_${library} sum.c)
  target_link_libraries(with_${library} PRIVATE truesum::${library})
endforeach()
