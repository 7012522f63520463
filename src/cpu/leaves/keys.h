/* The keys and starts of keyed sums. These are plain loops, which the compiler vectorises. */
#pragma once

#include "cpu/leaves/integers.h"

SPECIALISED uint64_t key_at(const char *keys, int index, truesum_type type) {
    return tsum_type_size(type) == 8 ? bits_at(keys, index, 8)
                                     : (uint64_t)integer_at(keys, index, type);
}

/* With fewer than 2^63 groups, a key is bad if it or `last - key` has its top bit set. */
SPECIALISED bool read_keys_of(uint64_t *restrict to, const char *restrict keys,
                              const uint8_t *restrict keep, int count, uint64_t groups,
                              truesum_type type) {
    const uint64_t last = groups - 1;
    uint64_t bad = 0;
    if (!keep) {
        for (int i = 0; i < count; i++) {
            to[i] = key_at(keys, i, type);
            bad |= to[i] | (last - to[i]);
        }
        if (bad >> 63 == 0) return true;
        for (int i = 0; i < count; i++) to[i] = to[i] > last ? groups : to[i];
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = key_at(keys, (int)i, type);
        uint64_t is_bad = (key | (last - key)) >> 63;
        uint64_t dropped = (keep[i] & ~is_bad) - 1;
        bad |= is_bad & keep[i];
        to[i] = (key & ~dropped) | ((groups + ((uint64_t)i & (TSUM_SPARE_KEYS - 1))) & dropped);
    }
    return !bad;
}

static bool read_keys(uint64_t *to, const char *keys, const uint8_t *keep, int count,
                      const tsum_groups *groups) {
    WITH_INTEGER_TYPE(groups->type, known,
                      return read_keys_of(to, keys, keep, count, (uint64_t)groups->count, known))
}

static void locate_cells(uint64_t *restrict keys, const int *restrict columns, int count,
                         int width) {
    for (int i = 0; i < count; i++) keys[i] = keys[i] * (uint32_t)width + (uint32_t)columns[i];
}

SPECIALISED void apply_starts_of(uint64_t *restrict results, const char *restrict starts,
                                 const int64_t *restrict counts, int count, bool wraps, int size) {
    for (int i = 0; wraps && i < count; i++) results[i] += bits_at(starts, i, size);
    for (int i = 0; !wraps && i < count; i++) {
        uint64_t start = bits_at(starts, i, size);
        bool keeps_start = (results[i] == TSUM_UNCERTAIN) | (counts && counts[i] == 0);
        results[i] = keeps_start ? start : results[i];
    }
}

static void apply_starts(uint64_t *results, const char *starts, const int64_t *counts, int count,
                         tsum_finish finish) {
    WITH_SIZE(tsum_type_size(finish.type), known,
              apply_starts_of(results, starts, counts, count, finish.kind == TSUM_WRAP, known))
}
