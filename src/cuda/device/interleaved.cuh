// A thread's intervals on several outputs, whose terms take turns in each batch.
#pragma once

#include "cuda/device/batch.cuh"
#include "cuda/device/certify.cuh"

namespace tsum {

template <class T, int OUTPUTS> struct Interleaved {
    Estimate<T> sums[OUTPUTS];
    uint32_t skipped[OUTPUTS] = {}; // an output that skips NaNs has fewer than 2^32 terms

    // Every SPACING-th element of the batch is a term; the others are padding.
    template <int SPACING> TSUM_DEVICE void add(Batch<T> batch, bool skip_nan) {
        if (skip_nan) {
            constexpr uint32_t FIRST_OUTPUT = uint32_t(~0U / ((1ULL << SPACING * OUTPUTS) - 1));
            uint32_t dropped = batch.drop_nans();
#pragma unroll
            for (int o = 0; o < OUTPUTS; o++)
                skipped[o] += __popc(dropped & FIRST_OUTPUT << o * SPACING);
        }
#pragma unroll
        for (int i = 0; i < Batch<T>::TERMS / SPACING; i++)
            sums[i % OUTPUTS].add(batch[i * SPACING]);
    }

    TSUM_DEVICE bool certify_output(int output, const tsum_fast_job &job, char *out) const {
        return certify<T>(sums[output], job.terms - skipped[output], job.finish, out);
    }

    // In memory the fields lie `pitch` doubles apart, so that neighbouring threads' coalesce.
    static constexpr int FIELDS = T::IS_F64 ? 4 : 3;
    static_assert(FIELDS == tsum_partial_fields(T::TYPE), "the launcher allots another size");

    TSUM_DEVICE void store(double *to, int pitch, bool skip_nan) const {
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++, to += FIELDS * pitch) {
            to[0] = sums[o].low;
            to[pitch] = sums[o].high;
            if (skip_nan) to[2 * pitch] = __longlong_as_double(skipped[o]);
            if constexpr (T::IS_F64) to[3 * pitch] = sums[o].lead[0];
        }
    }

    TSUM_DEVICE void merge_stored(const double *from, int pitch, bool skip_nan) {
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++, from += FIELDS * pitch) {
            Estimate<T> other;
            other.low = from[0];
            other.high = from[pitch];
            if (skip_nan) skipped[o] += uint32_t(__double_as_longlong(from[2 * pitch]));
            if constexpr (T::IS_F64) other.lead[0] = from[3 * pitch];
            sums[o].merge(other);
        }
    }
};

} // namespace tsum
