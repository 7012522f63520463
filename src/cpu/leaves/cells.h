/* Keys, and the tables of cells that they index. */
#pragma once

#include "cpu/leaves/split.h"

/* ---- Keys ---- */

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

/* ---- Adding ---- */

typedef double pair __attribute__((vector_size(16)));
typedef int64_t pair_bits __attribute__((vector_size(16)));

/* An interval, as in interval.h. A cell of 16 bytes is the tail alone. */
typedef struct {
    pair tail; /* above and below */
    double head;
    int64_t count;
} cell;

SPECIALISED pair with_negative(double x) {
    return (pair)((pair_bits)(pair){x, x} ^ (pair_bits){0, INT64_MIN});
}

/* Fast2Sum, as in add_to_head, with both signs side by side. */
SPECIALISED void add_to_cell_head(cell *total, double x) {
    const pair_bits size = {INT64_MAX, INT64_MAX};
    pair head = {total->head, total->head};
    pair term = {x, x};
    pair sum = head + term;
    pair_bits swap = ((pair_bits)head ^ (pair_bits)term) &
                     ((pair)((pair_bits)head & size) < (pair)((pair_bits)term & size));
    pair taken = sum - (pair)((pair_bits)head ^ swap);
    pair smaller = (pair)((pair_bits)term ^ swap);
    total->head = sum[0];
    total->tail += (pair)((pair_bits)smaller ^ (pair_bits){0, INT64_MIN}) -
                   (pair)((pair_bits)taken ^ (pair_bits){0, INT64_MIN});
}

SPECIALISED void add_to_cell(char *at, uint64_t bits, int64_t weight, tsum_cell_format format) {
    double x;
    memcpy(&x, &bits, sizeof x);
    if (format.arithmetic == TSUM_MODULAR) *(uint64_t *)at += bits;
    if (format.arithmetic == TSUM_TAIL_ALONE) *(pair *)at += with_negative(x);
    if (format.arithmetic == TSUM_HEAD_AND_TAIL) add_to_cell_head((cell *)at, x);
    if (format.has_count) ((cell *)at)->count += weight;
}

enum { CELL_STEP = 8, CELLS_AHEAD = 32 };

SPECIALISED void add_to_cells_as(char *table, tsum_scattering how, const char *terms, int count,
                                 const uint8_t *weights, tsum_cell_format format, bool is_far) {
    const uint64_t size = (uint64_t)tsum_cell_bytes(format);
    const uint64_t *offsets = how.keys;
    int i = 0;
    for (; i + CELL_STEP <= count; i += CELL_STEP) {
        prefetch(how.next[0] + (uintptr_t)i * (uintptr_t)how.next_size[0]);
        prefetch(how.next[1] + (uintptr_t)i * (uintptr_t)how.next_size[1]);
        UNROLLED for (int j = 0; j < CELL_STEP; j++) {
            if (is_far) prefetch((uintptr_t)table + offsets[i + j + CELLS_AHEAD] * size);
            add_to_cell(table + offsets[i + j] * size, bits_at(terms, i + j, 8), weights[i + j],
                        format);
        }
    }
    for (; i < count; i++)
        add_to_cell(table + offsets[i] * size, bits_at(terms, i, 8), weights[i], format);
}

SPECIALISED void add_part(char *table, const tsum_scattering *how, const char *terms, int count,
                          const uint8_t *weights, tsum_cell_format format) {
    if (how->is_far)
        add_to_cells_as(table, *how, terms, count, weights, format, true);
    else
        add_to_cells_as(table, *how, terms, count, weights, format, false);
}

SPECIALISED void convert_floats(double *to, const char *x, int count, truesum_type type) {
    ptrdiff_t size = tsum_type_size(type);
    int i = 0;
    for (; i + LANES <= count; i += LANES) store(to + i, load_floats(x + i * size, LANES, type));
    if (i < count) store(to + i, load_floats(x + i * size, count - i, type));
}

static void add_to_cells(char *table, const tsum_scattering *how, tsum_parts *parts, const char *x,
                         const char *y, int count, truesum_type type) {
    const tsum_cell_format format = how->format;
    const char *terms = (const char *)parts->high;
    tsum_split split = how->split;
    if (format.arithmetic == TSUM_MODULAR) {
        if (tsum_type_size(type) < 8) {
            widen(parts, x, y, count, type, TRUESUM_I64);
            x = terms;
            if (y) y = (const char *)parts->low;
        }
        for (int i = 0; y && i < count; i++)
            set_bits_at((char *)parts->high, i, 8, bits_at(x, i, 8) * bits_at(y, i, 8));
        if (!y) terms = x;
    } else if (!y && tsum_is_integer(type)) {
        split = widen(parts, x, NULL, count, type, TRUESUM_F64);
    } else if (!y && type == TRUESUM_F64) {
        terms = x;
    } else if (!y) {
        WITH_FLOAT_TYPE(type, known, convert_floats(parts->high, x, count, known))
    }
    uint64_t *restrict keys = how->keys;
    const int *restrict columns = how->columns;
    const uint64_t pitch = (uint32_t)how->pitch;
    for (int i = 0; i < count; i++) keys[i] = keys[i] * pitch + (uint32_t)columns[i];
    memset(keys + count, 0, CELLS_AHEAD * sizeof *keys);
    uint8_t ones[TSUM_PANEL];
    const uint8_t *weights = how->keep ? how->keep : ones;
    if (format.has_count && !how->keep) memset(ones, 1, (size_t)count);
    if (format.arithmetic == TSUM_MODULAR)
        add_part(table, how, terms, count, weights, (tsum_cell_format){TSUM_MODULAR, false});
    else if (format.arithmetic == TSUM_TAIL_ALONE && !format.has_count)
        add_part(table, how, terms, count, weights, (tsum_cell_format){TSUM_TAIL_ALONE, false});
    else if (format.arithmetic == TSUM_TAIL_ALONE)
        add_part(table, how, terms, count, weights, (tsum_cell_format){TSUM_TAIL_ALONE, true});
    else if (format.has_count)
        add_part(table, how, terms, count, weights, (tsum_cell_format){TSUM_HEAD_AND_TAIL, true});
    else
        add_part(table, how, terms, count, weights, (tsum_cell_format){TSUM_HEAD_AND_TAIL, false});
    if (split != TSUM_ONE_PART)
        add_part(table, how, (const char *)parts->low, count, weights,
                 (tsum_cell_format){TSUM_HEAD_AND_TAIL, false});
}

/* ---- Finishing ---- */

static void read_cells(tsum_lanes *restrict lanes, const char *restrict cells, int count,
                       tsum_cell_format format) {
    const double *words = (const double *)cells;
    if (format.arithmetic == TSUM_MODULAR) {
        memcpy(lanes->whole, cells, (size_t)count * sizeof *lanes->whole);
    } else if (tsum_cell_bytes(format) == sizeof(pair)) {
        for (int i = 0; i < count; i++) {
            lanes->above[i] = words[2 * i];
            lanes->below[i] = words[2 * i + 1];
        }
    } else {
        for (int i = 0; i < count; i++) {
            lanes->above[i] = words[4 * i];
            lanes->below[i] = words[4 * i + 1];
            lanes->head[i] = words[4 * i + 2];
            memcpy(&lanes->whole[i], &words[4 * i + 3], sizeof(int64_t));
        }
    }
}

SPECIALISED void apply_starts_of(uint64_t *restrict results, const char *restrict starts,
                                 const int64_t *restrict counts, int count, bool wraps, int size) {
    for (int i = 0; wraps && i < count; i++) results[i] += bits_at(starts, i, size);
    for (int i = 0; !wraps && i < count; i++) {
        uint64_t start = bits_at(starts, i, size);
        results[i] =
            (results[i] == TSUM_UNCERTAIN) | (counts && counts[i] == 0) ? start : results[i];
    }
}

static void apply_starts(uint64_t *results, const char *starts, const int64_t *counts, int count,
                         tsum_finish finish) {
    WITH_SIZE(tsum_type_size(finish.type), known,
              apply_starts_of(results, starts, counts, count, finish.kind == TSUM_WRAP, known))
}
