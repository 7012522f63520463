# Gives truesum::truesum, the shared library, and truesum::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/truesum-targets.cmake)
