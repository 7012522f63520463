file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
add_library(truesum_cli_objects OBJECT ${cli_sources})
target_link_libraries(truesum_cli_objects PUBLIC truesum_objects truesum_zlib m)

# Only the command uses zlib, so its lack must not stop anyone from building the library.
add_library(truesum_zlib INTERFACE)
find_package(ZLIB QUIET)
if(ZLIB_FOUND)
  target_compile_definitions(truesum_zlib INTERFACE TSUM_HAS_ZLIB)
  target_link_libraries(truesum_zlib INTERFACE ZLIB::ZLIB)
else()
  message(WARNING "zlib's headers were not found, so the command will refuse .gz and .npz files. "
                  "To read them, install zlib1g-dev or zlib-devel and build again.")
endif()

add_executable(truesum_cli)
target_link_libraries(truesum_cli PRIVATE truesum_cli_objects truesum_objects)
set_target_properties(truesum_cli PROPERTIES OUTPUT_NAME truesum
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
