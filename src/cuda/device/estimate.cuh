// An interval on a dense run, by a group of threads.
#pragma once

#include "cuda/device/batch.cuh"
#include "cuda/device/partial.cuh"

namespace tsum {

// The share of thread `member` of `members`.
template <class T>
TSUM_DEVICE Partial<T> estimate_run(const Run<T> &run, int member, int members,
                                    const Filter &filter) {
    Partial<T> partial;
#pragma unroll 1
    for (Cursor<T> next(run, member); next.left > 0; next.advance(members * Batch<T>::VECTORS)) {
        Batch<T> batch = next.template load<false>(members);
        partial.skipped += filter.apply(batch, run, next, members);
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
        if (filter.skip_nan && term.has_nan())
            partial.skipped++;
        else
            partial.sum.add(term);
    }
    return partial;
}

} // namespace tsum
