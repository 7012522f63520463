// One block for each output, with no scratch: small inputs, and rows of middling length.
// It bounds the sum, and only if that cannot tell the result does it read the run again, exactly.
#pragma once

#include "cuda/device/estimate.cuh"
#include "cuda/walks/flat.cuh"

namespace tsum {

template <class T> TSUM_DEVICE Run<T> row_of_block(const tsum_one_block_params &params) {
    // The mask changes nothing, but lets the compiler drop the code for a head.
    uintptr_t x =
        uintptr_t(params.x + blockIdx.x * params.x_stride) & -uintptr_t(TSUM_VECTOR_BYTES);
    return Run<T>(reinterpret_cast<const char *>(x), nullptr, params.terms);
}

template <class T>
__device__ __noinline__ void sum_row_exactly(const tsum_one_block_params &params, char *out) {
    __shared__ BlockTotal<T> total;
    sum_part(total, row_of_block<T>(params), {0, 1}, {}, false,
             {nullptr, 1, params.terms, params.finish, out});
}

template <class T> TSUM_DEVICE void one_block(const tsum_one_block_params &params) {
    char *out = params.out + blockIdx.x * params.out_stride;
    if (threadIdx.x == 0) prefetch(out);
    Partial<T> partial = estimate_run(row_of_block<T>(params), threadIdx.x, blockDim.x, false);
    partial.template merge_block<TSUM_ONE_BLOCK_MAX_THREADS / TSUM_WARP>(false);
    bool is_certain = threadIdx.x != 0 || certify<T>(partial.sum, params.terms, params.finish, out);
    if (__syncthreads_or(!is_certain)) sum_row_exactly<T>(params, out);
}

} // namespace tsum
