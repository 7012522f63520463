find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

python_add_library(
  _native MODULE
  native/array.c
  native/calls.c
  native/device.c
  native/iterable.c
  native/module.c
  native/run.c
  native/shortcut.c
  native/tools.c
  native/totals.c
  native/view.c)
# The stable ABI, so that one build serves Python 3.11 and later.
target_compile_definitions(_native PRIVATE Py_LIMITED_API=0x030B0000)
set_target_properties(_native PROPERTIES SUFFIX .abi3.so)
target_link_libraries(_native PRIVATE truesum_objects m)
# Pool threads and graph destructors run our code at any time, so it is never unloaded.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_link_options(_native PRIVATE -Wl,-z,nodelete -Wl,--version-script=${exports})
set_target_properties(_native PROPERTIES LINK_DEPENDS ${exports})
install(TARGETS _native LIBRARY DESTINATION truesum COMPONENT python)
