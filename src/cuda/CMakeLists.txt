file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS *.c)
target_sources(truesum_objects PRIVATE ${host_sources})

# Each NAME.cu becomes a fatbin, embedded as tsum_image_NAME.
include(${PROJECT_SOURCE_DIR}/cmake/nvcc.cmake)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
list(LENGTH sources image_count)

foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  string(APPEND declarations "extern const unsigned char tsum_image_${name}[];\n")
  if(NOT nvcc)
    string(APPEND definitions "const unsigned char tsum_image_${name}[1] = {0};\n")
    continue()
  endif()
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
  add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${CMAKE_COMMAND} -Dnvcc=${nvcc} "-Dflags=${nvcc_flags}" -Droot=${PROJECT_SOURCE_DIR}
            -Dsource=${source} -Dfatbin=${fatbin} -P ${PROJECT_SOURCE_DIR}/cmake/compile_kernel.cmake
    DEPENDS ${source}
    DEPFILE ${fatbin}.d
    COMMENT "Compiling ${name}.cu for ${nvcc_targets}"
    VERBATIM)
  list(APPEND fatbins ${fatbin})
  string(APPEND definitions "EMBED(\"tsum_image_${name}\", \"${fatbin}\");\n")
endforeach()

configure_file(runtime/image_list.h.in image_list.h @ONLY)
configure_file(runtime/images.c.in images.c @ONLY)
set(images ${CMAKE_CURRENT_BINARY_DIR}/images.c)
add_custom_target(truesum_kernels DEPENDS ${fatbins})
set_target_properties(truesum_kernels PROPERTIES READABLE "${nvcc_leaves_code_readable}")
add_dependencies(truesum_objects truesum_kernels)
target_sources(truesum_objects PRIVATE ${images})
target_include_directories(truesum_objects PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(${images} TARGET_DIRECTORY truesum_objects
                            PROPERTIES OBJECT_DEPENDS "${fatbins}")
