# The public libraries, libtruesum.so and libtruesum.a. They show only the names in include/.

# A shared object that exports only the names that match the pattern.
function(export_only target pattern)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${pattern}; local: *; };\n")
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script})
  # Pool threads and graph destructors run our code at any time, so it is never unloaded.
  target_link_options(${target} PRIVATE -Wl,--version-script=${script} -Wl,-z,nodelete)
endfunction()

add_library(truesum_shared SHARED $<TARGET_OBJECTS:truesum_objects>)
export_only(truesum_shared truesum_*)
set_target_properties(truesum_shared PROPERTIES EXPORT_NAME truesum VERSION ${PROJECT_VERSION}
                                                SOVERSION 0)

# An archive has no list of exports. Once its objects are joined, the other names can be made local.
add_custom_command(
  OUTPUT truesum.o
  COMMAND ${CMAKE_LINKER} -r -o truesum.o $<TARGET_OBJECTS:truesum_objects>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=truesum_* truesum.o
  DEPENDS truesum_objects $<TARGET_OBJECTS:truesum_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(truesum_static STATIC truesum.o)
set_target_properties(truesum_static PROPERTIES EXPORT_NAME static LINKER_LANGUAGE C)

foreach(library truesum_shared truesum_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME truesum)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
add_library(truesum::truesum ALIAS truesum_shared)
add_library(truesum::static ALIAS truesum_static)
