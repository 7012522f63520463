// An output of the gather walk, and the rows that the sort has given it.
#pragma once

#include "cuda/device/start.cuh"

namespace tsum {

// Splits a number that may be beyond a divisor's reach.
TSUM_DEVICE uint32_t wide_quotient(int64_t number, const tsum_divisor &by) {
    return number <= INT32_MAX ? tsum_quotient(uint32_t(number), by) : uint32_t(number / by.value);
}

struct GatherPlace {
    uint32_t bucket;
    uint32_t column; // within the width

    TSUM_DEVICE int64_t offset(const tsum_keyed_job &job, int operand) const {
        return offset_in(job.buckets, operand, bucket) + offset_in(job.width, operand, column);
    }
};

// Up to MAX rows: those at `first` in the order, and then every 2^step_bits up to `end`.
template <int MAX> struct RowBatch {
    struct Addresses {
        const RowBatch &batch;
        const char *base;
        int64_t stride;

        TSUM_DEVICE const char *next(int i) const { return opaque(base + batch.rows[i] * stride); }
    };

    uint32_t rows[MAX];
    int count;

    TSUM_DEVICE RowBatch(const uint32_t *order, uint32_t first, int step_bits, uint32_t end)
        : count(min(int((end - first - 1) >> step_bits) + 1, MAX)) {
#pragma unroll
        for (int i = 0; i < MAX; i++) rows[i] = order[min(first + (i << step_bits), end - 1)];
    }

    TSUM_DEVICE Addresses addresses(const char *base, int64_t stride) const {
        return {*this, opaque(base), stride};
    }
};

} // namespace tsum
