/* Tables of cells. A cell is an interval as in interval.h, and adding to it needs rounding upward.
 */
#pragma once

#include "cpu/leaves/integers.h"

typedef double pair __attribute__((vector_size(2 * sizeof(double))));
typedef int64_t pair_bits __attribute__((vector_size(sizeof(pair))));

/* A cell of 16 bytes is this one's tail. */
typedef struct {
    pair tail; /* above and below */
    double head;
    int64_t count;
} cell;

SPECIALISED pair negate_second(pair_bits a) { return (pair)(a ^ (pair_bits){0, INT64_MIN}); }
SPECIALISED pair magnitudes(pair_bits a) { return (pair)(a & INT64_MAX); }

/* The steps of add_to_head, with both ends of the tail in one vector. */
SPECIALISED void add_to_cell_head(cell *total, pair_bits term) {
    pair_bits head = (pair_bits)(pair){total->head, total->head};
    pair_bits swap = (head ^ term) & (magnitudes(head) < magnitudes(term));
    pair sum = (pair)head + (pair)term;
    pair taken = sum - (pair)(head ^ swap);
    total->head = sum[0];
    total->tail += negate_second(term ^ swap) - negate_second((pair_bits)taken);
}

SPECIALISED void add_to_cell(const tsum_scattering *how, const double *terms, int index,
                             tsum_cell_format format) {
    void *at = how->table + how->cells[index] * (uint64_t)tsum_cell_bytes(format);
    int64_t bits = (int64_t)bits_at((const char *)terms, index, sizeof bits);
    if (format.arithmetic == TSUM_MODULAR) *(uint64_t *)at += (uint64_t)bits;
    if (format.arithmetic == TSUM_TAIL_ALONE) *(pair *)at += negate_second((pair_bits){bits, bits});
    if (format.arithmetic == TSUM_HEAD_AND_TAIL) add_to_cell_head(at, (pair_bits){bits, bits});
    if (format.has_count) ((cell *)at)->count += how->keep[index];
}

SPECIALISED void add_to_cells_as(tsum_scattering how, const double *terms, int count,
                                 tsum_cell_format format) {
    enum { STEP_TERMS = TSUM_CACHE_LINE / sizeof(double), CELLS_AHEAD = 32 };
    const uint64_t size = (uint64_t)tsum_cell_bytes(format);
    const int prefetched = how.is_cached ? 0 : count - CELLS_AHEAD - STEP_TERMS;
    int i = 0;
    for (int j = 0; j < CELLS_AHEAD && j < prefetched; j++)
        prefetch((uintptr_t)how.table + how.cells[j] * size);
    for (; i + STEP_TERMS <= count; i += STEP_TERMS) {
        UNROLLED for (int k = 0; k < 2; k++) {
            prefetch(how.next[k].address + (uintptr_t)(i * how.next[k].size));
        }
        if (i < prefetched) {
            UNROLLED for (int j = CELLS_AHEAD; j < CELLS_AHEAD + STEP_TERMS; j++) {
                prefetch((uintptr_t)how.table + how.cells[i + j] * size);
            }
        }
        UNROLLED for (int j = 0; j < STEP_TERMS; j++) add_to_cell(&how, terms, i + j, format);
    }
    for (; i < count; i++) add_to_cell(&how, terms, i, format);
}

static void add_to_cells(const tsum_scattering *how, const double *terms, int count,
                         tsum_cell_format format) {
    if (format.arithmetic == TSUM_MODULAR)
        add_to_cells_as(*how, terms, count, (tsum_cell_format){TSUM_MODULAR, false});
    else if (format.arithmetic == TSUM_TAIL_ALONE && !format.has_count)
        add_to_cells_as(*how, terms, count, (tsum_cell_format){TSUM_TAIL_ALONE, false});
    else if (format.arithmetic == TSUM_TAIL_ALONE)
        add_to_cells_as(*how, terms, count, (tsum_cell_format){TSUM_TAIL_ALONE, true});
    else if (!format.has_count)
        add_to_cells_as(*how, terms, count, (tsum_cell_format){TSUM_HEAD_AND_TAIL, false});
    else
        add_to_cells_as(*how, terms, count, (tsum_cell_format){TSUM_HEAD_AND_TAIL, true});
}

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
