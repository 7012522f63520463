// A bracket on a dense run, by a group of threads.
#pragma once

#include "cuda/kernels/batch.cuh"
#include "cuda/kernels/certify.cuh"

namespace tsum {

// One output's terms so far.
template <class T> struct Partial {
    Estimate<T> sum;
    int64_t skipped = 0;

    TSUM_DEVICE void merge(const Partial &other) {
        sum.merge(other.sum);
        skipped += other.skipped;
    }

    TSUM_DEVICE void merge_lanes(int lanes, bool skip_nan) {
        sum.merge_lanes(lanes);
        if (!skip_nan) return;
        for (int distance = 1; distance < lanes; distance *= 2)
            skipped += exchange(skipped, distance);
    }

    TSUM_DEVICE uint64_t verdict(int64_t terms, const tsum_finish &finish) const {
        return certify(sum, terms - skipped, finish);
    }
};

// The share of thread `member` of `members`.
template <class T>
TSUM_DEVICE Partial<T> estimate_run(const Run<T> &run, int member, int members, bool skip_nan) {
    Partial<T> partial;
#pragma unroll 1
    for (Cursor<T> next(run, member, run.vectors); next.left > 0;
         next.advance(members * Batch<T>::VECTORS)) {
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
#pragma unroll 1
    for (int i = member; i < run.loose; i += members) {
        Factors<T> term = run.loose_term(i);
        if (skip_nan && term.has_nan())
            partial.skipped++;
        else
            partial.sum.add(term);
    }
    return partial;
}

} // namespace tsum
