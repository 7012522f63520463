file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
add_executable(truesum_cli ${cli_sources})
target_link_libraries(truesum_cli PRIVATE truesum_objects m)
set_target_properties(truesum_cli PROPERTIES OUTPUT_NAME truesum
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
