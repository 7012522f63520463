# The component "library" is what C programs need, "fortran" is the Fortran module, and "command" is
# the command. A wheel holds "command" and "python".
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/truesum)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)

install(TARGETS truesum_shared truesum_static EXPORT truesum)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT truesum NAMESPACE truesum:: FILE truesum-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(truesum-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/truesum-config.cmake ${PROJECT_BINARY_DIR}/truesum-config-version.cmake
        DESTINATION ${package_dir})

# Paths are relative to the file, so the prefix can be chosen at install time, or moved.
foreach(dir PREFIX FULL_INCLUDEDIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_${dir} BASE_DIRECTORY
             ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_to_${dir})
endforeach()
configure_file(cmake/truesum.pc.in truesum.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/truesum.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
if(SKBUILD)
  # As a wheel's script, a native program lands in bin/, and no Python starts before it.
  install(TARGETS truesum_launcher DESTINATION ${SKBUILD_SCRIPTS_DIR})
  set(man_dir ${SKBUILD_DATA_DIR}/share/man)
else()
  install(TARGETS truesum_cli)
  set(man_dir ${CMAKE_INSTALL_MANDIR})
endif()
install(FILES docs/truesum.1 DESTINATION ${man_dir}/man1)
