file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
add_library(truesum_cli_objects OBJECT ${cli_sources})
target_link_libraries(truesum_cli_objects PUBLIC truesum_objects m)

add_executable(truesum_cli)
target_link_libraries(truesum_cli PRIVATE truesum_cli_objects truesum_objects)
set_target_properties(truesum_cli PROPERTIES OUTPUT_NAME truesum
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
