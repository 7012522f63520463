#include "cuda/device/kernel.cuh"
#include "cuda/walks/flat.cuh"

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(flat, name, type, kind, tsum_flat_params, TSUM_FLAT_MAX_THREADS)
TSUM_FLAT_TERMS(KERNEL)
