find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# The package's one copy of the library. The names hold the version, since the Pythons that share a
# prefix also share its bin/truesum.
add_library(truesum_private SHARED)
target_link_libraries(truesum_private PRIVATE truesum_objects)
set_target_properties(truesum_private PROPERTIES OUTPUT_NAME truesum-private-${PROJECT_VERSION})
export_only(truesum_private tsum_*)
target_link_options(truesum_private PRIVATE -Wl,-Bsymbolic)

# The command stands apart, so that importing the package does not need zlib.
add_library(truesum_command MODULE $<TARGET_PROPERTY:truesum_cli_objects,SOURCES>)
target_link_libraries(truesum_command PRIVATE truesum_zlib)
set_target_properties(truesum_command PROPERTIES PREFIX "" OUTPUT_NAME command-${PROJECT_VERSION})
export_only(truesum_command tsum_command_main)
target_link_options(truesum_command PRIVATE -Wl,--defsym=tsum_command_main=main)

add_executable(truesum_launcher launcher.c)
target_compile_definitions(truesum_launcher PRIVATE LIBRARY="$<TARGET_FILE_NAME:truesum_command>")
target_link_libraries(truesum_launcher PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(truesum_launcher PROPERTIES OUTPUT_NAME truesum)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
python_add_library(_native MODULE ${sources})
export_only(_native PyInit__native)
# With the stable ABI, one build serves Python 3.11 and later. A free-threaded Python has none.
if(Python_SOABI MATCHES "^cpython-[0-9]+t")
  set_target_properties(_native PROPERTIES SUFFIX .${Python_SOABI}.so)
else()
  target_compile_definitions(_native PRIVATE Py_LIMITED_API=0x030B0000)
  set_target_properties(_native PROPERTIES SUFFIX .abi3.so)
endif()

# These two call the public functions by private names. Otherwise a libtruesum.so in the same
# process would take those calls, and leave the internal ones to ours.
set(headers ${PROJECT_SOURCE_DIR}/include/truesum.h ${PROJECT_SOURCE_DIR}/include/truesum_classic.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
foreach(header IN LISTS headers)
  file(STRINGS ${header} declarations REGEX "^TRUESUM_API ")
  string(REGEX MATCHALL "truesum_[a-z0-9_]+\\(" names "${declarations}")
  string(REPLACE "(" "" names "${names}")
  foreach(name IN LISTS names)
    target_link_options(truesum_private PRIVATE -Wl,--defsym=tsum_${name}=${name})
    list(APPEND private_names ${name}=tsum_${name})
  endforeach()
endforeach()
foreach(module _native truesum_command)
  target_compile_definitions(${module} PRIVATE ${private_names})
  target_include_directories(${module} PRIVATE $<TARGET_PROPERTY:truesum_objects,INCLUDE_DIRECTORIES>)
  target_link_libraries(${module} PRIVATE truesum_private m)
  set_target_properties(${module} PROPERTIES INSTALL_RPATH $ORIGIN)
endforeach()

install(TARGETS _native truesum_command truesum_private LIBRARY DESTINATION truesum COMPONENT python)
install(DIRECTORY ../include/truesum_detail DESTINATION truesum/include COMPONENT python)
install(FILES ../include/truesum_device.cuh DESTINATION truesum/include COMPONENT python)
