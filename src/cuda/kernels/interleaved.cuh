// Adds a batch in which the terms of several outputs take turns.
#pragma once

#include "cuda/kernels/estimate.cuh"

namespace tsum {

// Every SPACING-th element of the batch is a term; the others are padding.
template <int SPACING, class T, int OUTPUTS>
TSUM_DEVICE void add_interleaved(Partial<T> (&partials)[OUTPUTS], Batch<T> batch, bool skip_nan) {
    if (skip_nan) {
        constexpr uint32_t FIRST_OUTPUT = uint32_t(~0U / ((1ULL << SPACING * OUTPUTS) - 1));
        uint32_t dropped = batch.drop_nans();
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++)
            partials[o].skipped += __popc(dropped & FIRST_OUTPUT << o * SPACING);
    }
#pragma unroll
    for (int i = 0; i < Batch<T>::TERMS / SPACING; i++)
        partials[i % OUTPUTS].sum.add(batch[i * SPACING]);
}

} // namespace tsum
