#include "cuda/kernels/flat.cuh"
#include "cuda/kernels/kernel.cuh"

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(flat, name, type, kind, tsum_flat_params, TSUM_FLAT_MOST_THREADS)
TSUM_FLAT_TERMS(KERNEL)
