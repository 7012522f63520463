set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
add_executable(test_fortran test_module.f90)
target_link_libraries(test_fortran PRIVATE truesum::fortran)
# Models are often built to trap, and no sum may set a trap off.
target_compile_options(test_fortran PRIVATE
  $<$<Fortran_COMPILER_ID:GNU>:-std=f2018 -fcheck=bounds -ffpe-trap=invalid,zero,overflow>)
add_test(NAME test_fortran COMMAND test_fortran)
