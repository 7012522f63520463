# Built by ./run, with clang. The readers get a tiny window, so that short inputs cross its edge.
get_target_property(command_sources truesum_cli_objects SOURCES)
list(FILTER command_sources EXCLUDE REGEX "/cli/(main\\.c|commands/)")
add_library(fuzzed_readers STATIC harness.c ${command_sources})
find_package(ZLIB REQUIRED)
target_compile_definitions(fuzzed_readers PUBLIC TSUM_WINDOW_STEP=64 TSUM_HAS_ZLIB)
target_link_libraries(fuzzed_readers PUBLIC truesum_objects ZLIB::ZLIB m)

add_custom_target(fuzzers)
foreach(reader npy npz safetensors gzip text saved)
  add_executable(fuzz_${reader} fuzz_${reader}.c)
  target_link_libraries(fuzz_${reader} PRIVATE fuzzed_readers -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${reader})
endforeach()
