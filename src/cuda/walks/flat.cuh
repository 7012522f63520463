// The flat walk: the exact sum of a dense run, in one launch.
#pragma once

#include "cuda/device/block_total.cuh"
#include "cuda/device/thread_sum.cuh"

namespace tsum {

// The parts of a run take turns, a block's batch at a time, so that the card reads memory in order.
struct Part {
    unsigned index;
    unsigned count;
};

// The whole block sums one part of a run. Part 0 takes the head and the tail too.
template <class T>
TSUM_DEVICE void sum_part(BlockTotal<T> &total, const Run<T> &run, Part part,
                          const tsum_flat_mode &mode, const Filter &filter, const Destination &to) {
    // A warp's batch is one stretch of memory, so the loads' offsets are constants.
    constexpr int WARP_VECTORS = TSUM_WARP * Batch<T>::VECTORS;
    static_assert(int64_t(TSUM_MAX_PARTS) * TSUM_FLAT_MAX_THREADS * TSUM_BATCH_BYTES <= INT32_MAX,
                  "a step could overflow");
    int step = part.count * warps() * WARP_VECTORS;
    Cursor<T> next(run, (part.index * warps() + warp()) * WARP_VECTORS + lane());
    auto load_next = [&] {
        return mode.evict_first ? next.template load<true>(TSUM_WARP)
                                : next.template load<false>(TSUM_WARP);
    };

    Batch<T> batch = load_next();
    total.prepare(to, part.index);
    __syncthreads();

    ThreadSum<T> sum(total.rows);
    int64_t skipped = 0;
#pragma unroll 1
    while (true) {
        skipped += filter.apply(batch, run, next, TSUM_WARP);
        sum.add(batch, mode.bins_only);
        next.advance(step);
        if (next.left + lane() <= 0) break;
        batch = load_next();
    }
    sum.flush();

    if (__builtin_expect(part.index == 0 && int(threadIdx.x) < run.head_and_tail, 0)) {
        Factors<T> term = run.end_term(threadIdx.x);
        if (filter.skip_nan && term.has_nan())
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
    sum_part(total, Run<T>(place.x, place.y, job.terms), {blockIdx.x, gridDim.x}, params.mode,
             {job.source.skip_nan}, to);
}

} // namespace tsum
