# Each test_NAME.c is a program. It exits 0 if it passes, or 77 to be skipped.
file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE truesum_objects m)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
# It watches the free memory of the whole card.
set_tests_properties(test_gpu_streams PROPERTIES RUN_SERIAL ON)
