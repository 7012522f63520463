# The Fortran module. It is a library of its own, so that libtruesum needs no Fortran run time.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME fortran)
# A compiled module suits one compiler. The others start from these.
install(FILES truesum.f90 truesum_bridge.c DESTINATION ${CMAKE_INSTALL_DATADIR}/truesum/fortran)

if(NOT TRUESUM_FORTRAN OR SKBUILD OR CMAKE_CROSSCOMPILING OR TRUESUM_SANITIZE OR TRUESUM_FUZZ)
  return()
endif()
include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  unset(CMAKE_Fortran_COMPILER CACHE) # so that one which is installed later is found
  message(STATUS "truesum: found no Fortran compiler, so the Fortran module is left out")
  return()
endif()
enable_language(Fortran)

# Each compiler lays its array descriptors out in its own way, so only its own header will do.
execute_process(COMMAND ${CMAKE_Fortran_COMPILER} -print-file-name=include
                OUTPUT_VARIABLE gnu_include OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(REAL_PATH ${CMAKE_Fortran_COMPILER} compiler)
cmake_path(GET compiler PARENT_PATH bin)
find_file(TRUESUM_FORTRAN_BINDING ISO_Fortran_binding.h NO_DEFAULT_PATH
          PATHS ${gnu_include} ${bin}/../include/flang ${bin}/../include
          DOC "The ISO_Fortran_binding.h of the Fortran compiler")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
try_compile(TRUESUM_FORTRAN_COMPILES ${CMAKE_CURRENT_BINARY_DIR}/trial
            SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/truesum.f90)
# Before version 12, gfortran describes an empty array as one of unknown size.
if(NOT TRUESUM_FORTRAN_BINDING OR NOT TRUESUM_FORTRAN_COMPILES OR
   (CMAKE_Fortran_COMPILER_ID STREQUAL GNU AND CMAKE_Fortran_COMPILER_VERSION VERSION_LESS 12))
  message(STATUS "truesum: the Fortran module is left out. It needs Fortran 2018's C descriptors, "
                 "as in gfortran 12, and ${CMAKE_Fortran_COMPILER} lacks them or their header")
  return()
endif()
# Alone in a folder, as its neighbours would hide the C compiler's own headers.
configure_file(${TRUESUM_FORTRAN_BINDING} binding/ISO_Fortran_binding.h COPYONLY)

add_library(truesum_fortran_bridge OBJECT truesum_bridge.c)
target_include_directories(truesum_fortran_bridge PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/binding
                                                          ${PROJECT_SOURCE_DIR}/include)

# The project's options are for C. clang-tidy reads the exported commands, and knows no Fortran.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
add_library(truesum_fortran STATIC truesum.f90 $<TARGET_OBJECTS:truesum_fortran_bridge>)
set_target_properties(truesum_fortran PROPERTIES EXPORT_NAME fortran
                                                 Fortran_MODULE_DIRECTORY ${modules})
target_include_directories(truesum_fortran INTERFACE
  $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(truesum_fortran INTERFACE truesum_shared)
add_library(truesum::fortran ALIAS truesum_fortran)

install(TARGETS truesum_fortran EXPORT truesum_fortran)
install(FILES ${modules}/truesum.mod TYPE INCLUDE)
install(EXPORT truesum_fortran NAMESPACE truesum:: FILE truesum-fortran-targets.cmake
        DESTINATION ${package_dir})
configure_file(truesum-fortran.pc.in truesum-fortran.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/truesum-fortran.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TRUESUM_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/fortran ${PROJECT_BINARY_DIR}/tests/fortran)
endif()
