// Reading keys that nobody has checked, and finding their buckets.
#pragma once

#include "cuda/device/elements.cuh"
#include "cuda/device/keyed.h"
#include "cuda/device/passes.cuh"

namespace tsum {

TSUM_DEVICE int64_t offset_in(const tsum_space &space, int operand, uint32_t position) {
    int64_t offset = position * space.axes[0].stride[operand];
#pragma unroll 1
    for (int a = 1; a < space.rank; a++)
        offset += tsum_quotient(position, space.axes[a].below) * space.axes[a].stride[operand];
    return offset;
}

// Up to MAX of a thread's keys, a block's width apart.
template <int MAX, int THREADS> class KeyBatch {
  public:
    struct Addresses {
        const char *of[MAX];
        TSUM_DEVICE const char *next(int i) const { return of[i]; }
    };

    int count;

    TSUM_DEVICE KeyBatch(const tsum_keyed_job &job, uint32_t first, uint32_t end)
        : count(first < end ? min((end - first - 1) / THREADS + 1, uint32_t(MAX)) : 0), job(job),
          first(first) {}

    TSUM_DEVICE uint32_t position(int i) const { return first + i * THREADS; }

    TSUM_DEVICE Addresses addresses(const char *data, int operand) const {
        Addresses at;
#pragma unroll
        for (const char *&address : at.of) address = data;
        add_offsets(at.of, operand);
        return at;
    }

    // Returns the set of the keys that count. A bad one never does, and raises the flag.
    TSUM_DEVICE unsigned find_buckets(uint32_t (&buckets)[MAX]) const {
        uint64_t keys[MAX] = {};
        load_elements<Term<TRUESUM_U64, TSUM_VALUE>, true>(
            keys, addresses(job.keys, TSUM_KEYS), count, job.key_size, job.has_aligned_keys);
        unsigned kept = (1U << count) - 1;
        if (job.masks_keys)
            kept = unmasked<MAX>(job.source, addresses(job.source.mask, TSUM_MASK), count);
        unsigned bad = 0;
#pragma unroll
        for (int i = 0; i < MAX; i++) {
            bad |= unsigned(keys[i] >= job.key_limit) << i;
            buckets[i] = uint32_t(keys[i]) * job.buckets_per_key;
        }
        add_offsets(buckets, TSUM_BUCKET);
#pragma unroll 1
        for (unsigned left = bad & kept; left; left &= left - 1)
            report_bad_key(job, position(__ffs(int(left)) - 1));
        return kept & ~bad;
    }

  private:
    const tsum_keyed_job &job;
    uint32_t first;

    template <class Place> TSUM_DEVICE void add_offsets(Place (&places)[MAX], int operand) const {
        const tsum_space &space = job.key_space;
#pragma unroll
        for (int i = 0; i < MAX; i++) places[i] += position(i) * space.axes[0].stride[operand];
#pragma unroll 1
        for (int a = 1; a < space.rank; a++) {
#pragma unroll
            for (int i = 0; i < MAX; i++)
                places[i] +=
                    tsum_quotient(position(i), space.axes[a].below) * space.axes[a].stride[operand];
        }
    }

    // Unless the mask leaves out the whole of its row.
    static TSUM_DEVICE void report_bad_key(const tsum_keyed_job &job, uint32_t position) {
        const tsum_source &source = job.source;
        const char *row = source.mask + offset_in(job.key_space, TSUM_MASK, position);
#pragma unroll 1
        for (uint32_t w = 0; w < job.width.count; w++)
            if (!source.mask ||
                (row[offset_in(job.width, TSUM_MASK, w)] != 0) != source.mask_inverted)
                return raise_flag(job.flags->has_bad_keys);
    }
};

} // namespace tsum
