// One block for each output, with no scratch: small inputs, and rows of middling length.
// It bounds the sum, and only if that cannot tell the result does it read the run again, exactly.
#pragma once

#include "cuda/device/estimate.cuh"
#include "cuda/walks/flat.cuh"

namespace tsum {

template <class T> TSUM_DEVICE Run<T> row_of_block(const tsum_one_block_params &params) {
    // Clearing these bits changes nothing, but lets the compiler drop the code for a head.
    uintptr_t x =
        uintptr_t(params.x + blockIdx.x * params.x_stride) & -uintptr_t(TSUM_VECTOR_BYTES);
    return Run<T>(reinterpret_cast<const char *>(x), nullptr, params.terms);
}

TSUM_DEVICE Filter filter_of_block(const tsum_one_block_params &params) {
    return {params.skip_nan, params.mask + int64_t(blockIdx.x) * params.mask_stride,
            params.mask_inverted};
}

template <class T>
__device__ __noinline__ void sum_row_exactly(const tsum_one_block_params &params, char *out) {
    __shared__ BlockTotal<T> total;
    sum_part(total, row_of_block<T>(params), {0, 1}, {}, filter_of_block(params),
             {nullptr, 1, params.terms, params.finish, out});
}

template <class T, bool FILTERS> TSUM_DEVICE void sum_row(const tsum_one_block_params &params) {
    char *out = params.out + int64_t(blockIdx.x) * params.out_stride;
    if (threadIdx.x == 0) prefetch(out);
    Filter filter = FILTERS ? filter_of_block(params) : Filter();
    Partial<T> partial = estimate_run(row_of_block<T>(params), threadIdx.x, blockDim.x, filter);
    partial.template merge_block<TSUM_ONE_BLOCK_MAX_THREADS / TSUM_WARP>(FILTERS);
    bool is_certain = threadIdx.x != 0 ||
                      certify<T>(partial.sum, params.terms - partial.skipped, params.finish, out);
    if (__syncthreads_or(!is_certain)) sum_row_exactly<T>(params, out);
}

// Out of line, since the time of a small sum is mostly that of fetching its code.
template <class T>
__device__ __noinline__ void sum_filtered_row(const tsum_one_block_params &params) {
    sum_row<T, true>(params);
}

template <class T> TSUM_DEVICE void one_block(const tsum_one_block_params &params) {
    if (params.has_filter) return sum_filtered_row<T>(params);
    sum_row<T, false>(params);
}

} // namespace tsum
