// An interval on a dense run, by a group of threads.
#pragma once

#include "cuda/device/batch.cuh"
#include "cuda/device/certify.cuh"
#include "cuda/device/passes.cuh"

namespace tsum {

// One output's terms so far. If it skips NaNs, it has fewer than 2^32 terms.
template <class T> struct Partial {
    Estimate<T> sum;
    uint32_t skipped = 0;

    TSUM_DEVICE void merge_lanes(int lanes, bool skip_nan) {
        sum.merge_lanes(lanes);
        if (!skip_nan) return;
        for (int distance = 1; distance < lanes; distance *= 2)
            skipped += exchange(skipped, distance);
    }

    // Into thread 0. The whole block, of up to MAX_WARPS warps, calls this once.
    template <int MAX_WARPS> TSUM_DEVICE void merge_block(bool skip_nan) {
        __shared__ double ends[3][MAX_WARPS];
        __shared__ uint32_t skips[MAX_WARPS];
        merge_lanes(TSUM_WARP, skip_nan);
        if (lane() == 0) {
            ends[0][warp()] = sum.low;
            ends[1][warp()] = sum.high;
            if constexpr (T::IS_F64) ends[2][warp()] = sum.lead[0];
            if (skip_nan) skips[warp()] = skipped;
        }
        __syncthreads();
        if (warp() != 0) return;
        *this = {};
        if (lane() < warps()) {
            sum = {{T::IS_F64 ? ends[2][lane()] : 0}, ends[0][lane()], ends[1][lane()]};
            if (skip_nan) skipped = skips[lane()];
        }
        merge_lanes(MAX_WARPS, skip_nan);
    }

    TSUM_DEVICE void finish(int64_t terms, const tsum_finish &how, char *out,
                            tsum_flags *flags) const {
        if (!certify<T>(sum, terms - skipped, how, out)) raise_flag(flags->has_uncertain);
    }
};

// The share of thread `member` of `members`.
template <class T>
TSUM_DEVICE Partial<T> estimate_run(const Run<T> &run, int member, int members, bool skip_nan) {
    Partial<T> partial;
#pragma unroll 1
    for (Cursor<T> next(run, member); next.left > 0; next.advance(members * Batch<T>::VECTORS)) {
        Batch<T> batch = next.template load<false>(members);
        if (skip_nan) partial.skipped += __popc(batch.drop_nans());
#pragma unroll
        for (int v = 0; v < Batch<T>::VECTORS; v++) {
            // Short rows would spend most of their time on zeros.
            if (v == Batch<T>::VECTORS / 2 && v * members >= next.left) break;
#pragma unroll
            for (int i = 0; i < Batch<T>::VECTOR_TERMS; i++)
                partial.sum.add(batch[v * Batch<T>::VECTOR_TERMS + i]);
        }
    }
    if (__builtin_expect(run.head_and_tail == 0, 1)) return partial;
#pragma unroll 1
    for (int i = member; i < run.head_and_tail; i += members) {
        Factors<T> term = run.end_term(i);
        if (skip_nan && term.has_nan())
            partial.skipped++;
        else
            partial.sum.add(term);
    }
    return partial;
}

} // namespace tsum
