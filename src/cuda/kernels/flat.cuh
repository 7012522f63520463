// The flat walk: the exact sum of a dense run, in one launch.
#pragma once

#include "cuda/kernels/block_total.cuh"
#include "cuda/kernels/thread_sum.cuh"

namespace tsum {

// The whole block sums one part of a run. Part 0 takes the loose terms too.
template <class T>
TSUM_DEVICE void sum_part(BlockTotal<T> &total, const Run<T> &run, int64_t part,
                          const tsum_flat_shape &shape, bool skip_nan, const Destination &to) {
    // A warp's batch is one stretch of memory, so the loads' offsets are constants.
    constexpr int WARP_VECTORS = TSUM_WARP * Batch<T>::VECTORS;
    int step = warps() * WARP_VECTORS;
    int64_t begin = part * shape.part_vectors;
    Cursor<T> next(run, begin + (warp() * WARP_VECTORS + lane()),
                   tsum_min(begin + shape.part_vectors, run.vectors));
    auto load_next = [&] {
        return shape.evict_first ? next.template load<true>(TSUM_WARP)
                                 : next.template load<false>(TSUM_WARP);
    };

    Batch<T> loading = load_next();
    total.clear();
    __syncthreads();

    ThreadSum<T> sum(total.rows);
    int64_t skipped = 0;
#pragma unroll 1
    while (next.left > 0) {
        Batch<T> batch = loading;
        next.advance(step);
        loading = load_next();
        if constexpr (!T::IS_INTEGER)
            if (skip_nan) skipped += __popc(batch.drop_nans());
        sum.add(batch, shape.bins_only);
    }
    sum.flush();

    if (part == 0 && int(threadIdx.x) < run.loose) {
        Factors<T> term = run.loose_term(threadIdx.x);
        if (skip_nan && term.has_nan())
            skipped++;
        else
            sum.bins.add(term);
    }
    total.deliver(sum.bins, skipped, to);
}

template <class T> TSUM_DEVICE void flat(const tsum_flat_params &params) {
    __shared__ BlockTotal<T> total;
    const tsum_fast_job &job = params.job;
    Place place = place_of_block(job, blockIdx.y);
    Destination to = {params.totals + blockIdx.y * BlockTotal<T>::ALL_WORDS, int(gridDim.x),
                      job.terms, job.finish, place.out};
    sum_part(total, Run<T>(place.x, place.y, job.terms), blockIdx.x, params.shape,
             job.source.skip_nan, to);
}

} // namespace tsum
