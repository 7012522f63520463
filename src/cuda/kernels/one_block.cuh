// One block for each output, with no scratch: small inputs, and rows of middling length.
// It brackets the sum, and only if that cannot tell the result does it read the run again, exactly.
#pragma once

#include "cuda/kernels/estimate.cuh"
#include "cuda/kernels/flat.cuh"

namespace tsum {

template <class T>
__device__ __noinline__ void sum_whole_run(Place place, int64_t terms, tsum_finish finish) {
    __shared__ BlockTotal<T> total;
    Run<T> run(place.x, place.y, terms);
    sum_part(total, run, 0, {run.vectors, false, false}, false,
             {nullptr, 1, terms, finish, place.out});
}

// The number of warps is a power of two. The job rounds, and skips nothing.
template <class T> TSUM_DEVICE void one_block(const tsum_fast_job &job) {
    __shared__ double of_warp[3][TSUM_WARP];
    Place place = place_of_block(job, blockIdx.x);
    Estimate<T> sum =
        estimate_run(Run<T>(place.x, place.y, job.terms), threadIdx.x, blockDim.x, false).sum;
    sum.merge_lanes(TSUM_WARP);
    if (lane() == 0) {
        of_warp[0][warp()] = sum.low;
        of_warp[1][warp()] = sum.high;
        if constexpr (T::IS_F64) of_warp[2][warp()] = sum.head[0];
    }
    __syncthreads();

    uint64_t bits = 0;
    if (warp() == 0) {
        int source = lane() & (warps() - 1);
        sum.low = of_warp[0][source];
        sum.high = of_warp[1][source];
        if constexpr (T::IS_F64) sum.head[0] = of_warp[2][source];
        sum.merge_lanes(warps());
        if (lane() == 0) bits = certify(sum, job.terms, job.finish);
        if (lane() == 0 && bits != TSUM_UNCERTAIN) store_float(place.out, bits, job.finish.type);
    }
    if (__syncthreads_or(bits == TSUM_UNCERTAIN)) sum_whole_run<T>(place, job.terms, job.finish);
}

} // namespace tsum
