# The tests link the fake, so it is the libcuda.so.1 that dlopen finds, even beside a real one.
add_library(fake_cuda SHARED fake_state.c fake_work.c)
target_include_directories(fake_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fake_cuda PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(fault_harness OBJECT calls.c harness.c host_faults.c)
target_link_libraries(fault_harness PUBLIC truesum_objects fake_cuda m)
target_compile_definitions(fault_harness PRIVATE
                           IMAGES_ARE_READABLE=$<BOOL:$<TARGET_PROPERTY:truesum_kernels,READABLE>>)
# An old-style run path outranks LD_LIBRARY_PATH, which may lead to the real driver.
target_link_options(fault_harness INTERFACE -Wl,--disable-new-dtags)
foreach(name malloc calloc realloc aligned_alloc free pthread_create pthread_atfork dlopen
             tsum_images_cuda_major)
  target_link_options(fault_harness INTERFACE -Wl,--wrap=${name})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fault_harness truesum_objects)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
