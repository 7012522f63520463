# Finds nvcc and chooses its targets. Sets nvcc (empty for a CPU-only build), nvcc_major,
# nvcc_flags and nvcc_targets.
set(TRUESUM_CUDA_ARCHS "local" CACHE STRING
    "GPU targets: 'all', 'local' (this machine's cards, or sm_90 if none), or a list such as 80;90")

set(nvcc "")
set(nvcc_major 0)
set(nvcc_targets "")
if(TRUESUM_CUDA)
  find_program(TRUESUM_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin
               PATHS /usr/local/cuda)
endif()
if(NOT TRUESUM_CUDA OR NOT TRUESUM_NVCC)
  message(STATUS "truesum: no nvcc in use, so this build is CPU-only")
  return()
endif()

set(nvcc ${TRUESUM_NVCC})
execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release ([0-9]+)" _ "${banner}")
set(nvcc_major ${CMAKE_MATCH_1})
execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)

set(archs ${TRUESUM_CUDA_ARCHS})
if(archs STREQUAL "all")
  # Machine code also runs on the later minor versions: sm_80 on 8.6 and 8.9, and so on.
  set(archs "")
  foreach(arch 75 80 90 100 120)
    if(known MATCHES "sm_${arch}\n")
      list(APPEND archs ${arch})
    endif()
  endforeach()
elseif(archs STREQUAL "local")
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE cards ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" archs "${cards}")
  string(REPLACE "." "" archs "${archs}")
  list(REMOVE_DUPLICATES archs)
  if(NOT archs)
    set(archs 90)
  endif()
endif()

# nvcc fuses across statements unless told not to.
set(nvcc_flags -std=c++17 --fmad=false)
foreach(arch IN LISTS archs)
  list(APPEND nvcc_flags -gencode arch=compute_${arch},code=sm_${arch})
  string(APPEND nvcc_targets "sm_${arch} ")
endforeach()
# PTX serves the cards that have no machine code here. Those past sm_90 are the ones that lack it.
list(GET archs 0 ptx)
if(90 IN_LIST archs)
  set(ptx 90)
endif()
list(APPEND nvcc_flags -gencode arch=compute_${ptx},code=compute_${ptx})
string(APPEND nvcc_targets "compute_${ptx}")
message(STATUS "truesum: GPU kernels for ${nvcc_targets}, by ${nvcc}")
