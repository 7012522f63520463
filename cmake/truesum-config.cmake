# Gives truesum::truesum, the shared library, truesum::static and, if it was built, truesum::fortran.
include(CMakeFindDependencyMacro)
# FindThreads needs one of these languages, which a Fortran project may not have. Only
# truesum::static uses it.
if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
  find_dependency(Threads)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/truesum-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/truesum-fortran-targets.cmake OPTIONAL)
