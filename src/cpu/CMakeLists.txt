file(GLOB sources CONFIGURE_DEPENDS *.c groups/*.c scan/*.c)
target_sources(truesum_objects PRIVATE ${sources})

# Only these files may use an instruction set that the processor might lack. Their intervals need
# -frounding-math, and with a sanitizer they would take minutes to compile at -O3.
set(leaf_level -O3)
if(TRUESUM_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL Debug)
  set(leaf_level -O1)
endif()
function(add_leaves name)
  target_sources(truesum_objects PRIVATE leaves/${name}.c)
  set_source_files_properties(leaves/${name}.c TARGET_DIRECTORY truesum_objects
                              PROPERTIES COMPILE_OPTIONS "${leaf_level};-fno-math-errno;-frounding-math;${ARGN}")
endfunction()

option(TRUESUM_PORTABLE_ONLY "Leave out the AVX2, AVX-512 and NEON leaves" OFF)
add_leaves(portable)
if(TRUESUM_PORTABLE_ONLY)
  target_compile_definitions(truesum_objects PRIVATE TSUM_PORTABLE_ONLY)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(with_avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2 -mlzcnt)
  add_leaves(avx2 ${with_avx2})
  add_leaves(avx512 ${with_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl
             -mprefer-vector-width=512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  add_leaves(neon)
else()
  target_link_libraries(truesum_objects PUBLIC m) # for fenv.h
endif()
