/* The two loops that add a tile to lanes: across a run of outputs, or along a run of terms. */
#pragma once

#include "cpu/leaves/interval.h"

enum {
    ABREAST = 4,           /* independent vectors, which hide the latency of an add */
    SHORT_RUN = 32 * LANES /* of terms, for which starting and ending a loop is a large cost */
};

/* A loop's constants. */
typedef struct {
    truesum_type type;
    tsum_term_kind kind;
    tsum_arithmetic arithmetic;
} loop_kind;

/* One group of a tile. */
typedef struct {
    const char *x;
    const char *y;
    const tsum_tile *tile;
} group_of_runs;

SPECIALISED group_of_runs group_at(const tsum_tile *tile, int group, loop_kind loop) {
    const tsum_operand *x = &tile->of[TSUM_X];
    const tsum_operand *y = &tile->of[loop.kind == TSUM_PRODUCT ? TSUM_Y : TSUM_X];
    return (group_of_runs){x->data + x->groups[group], y->data + y->groups[group], tile};
}

/* Adds `vectors` vectors of `count` terms each, from `column` of a run. */
SPECIALISED void add_vectors(interval *totals, group_of_runs group, int run, int column,
                             int vectors, int count, loop_kind loop) {
    const ptrdiff_t size = tsum_type_size(loop.type);
    const truesum_type type = loop.arithmetic == TSUM_MODULAR ? TRUESUM_F64 : loop.type;
    const tsum_operand *of = group.tile->of;
    const char *x = group.x + of[TSUM_X].runs[run] + column * size;
    const char *y = loop.kind == TSUM_PRODUCT ? group.y + of[TSUM_Y].runs[run] + column * size : x;
    prefetch_far((uintptr_t)x + of[TSUM_X].ahead, vectors * LANES * size);
    if (loop.kind == TSUM_PRODUCT)
        prefetch_far((uintptr_t)y + of[TSUM_Y].ahead, vectors * LANES * size);
    UNROLLED for (int v = 0; v < vectors; v++) {
        vf64 term = load_floats(x + v * LANES * size, count, type);
        if (loop.kind == TSUM_VALUE)
            add_value(&totals[v], term, loop.arithmetic);
        else
            add_product(&totals[v], term, load_floats(y + v * LANES * size, count, type), type,
                        loop.arithmetic);
    }
}

/* Sums one vector down all the runs: the columns from `column`, up to `width`. */
SPECIALISED interval sum_down(group_of_runs group, int column, int width, loop_kind loop) {
    const int count = (int)tsum_min(width - column, LANES);
    interval even = zero_interval();
    int run = 0;
    if (loop.arithmetic == TSUM_TAIL_ALONE && group.tile->runs > ABREAST) {
        interval odd = zero_interval(); /* an add is too little work to hide its own latency */
        for (; run + 2 <= group.tile->runs; run += 2) {
            add_vectors(&even, group, run, column, 1, count, loop);
            add_vectors(&odd, group, run + 1, column, 1, count, loop);
        }
        even = merged(even, odd, loop.arithmetic);
    }
    for (; run < group.tile->runs; run++) add_vectors(&even, group, run, column, 1, count, loop);
    return even;
}

SPECIALISED void add_columns(tsum_lanes *lanes, const tsum_tile *tile, int origin, int pitch,
                             bool fresh, loop_kind loop) {
    for (int index = 0; index < tile->groups; index++) {
        group_of_runs group = group_at(tile, index, loop);
        int first = origin + index * pitch;
        int column = 0;
        for (; column + ABREAST * LANES <= tile->width; column += ABREAST * LANES) {
            interval totals[ABREAST];
            UNROLLED for (int v = 0; v < ABREAST; v++) totals[v] = zero_interval();
            for (int run = 0; run < tile->runs; run++)
                add_vectors(totals, group, run, column, ABREAST, LANES, loop);
            UNROLLED for (int v = 0; v < ABREAST; v++) {
                add_to_lanes(lanes, first + column + v * LANES, totals[v], loop.arithmetic, fresh);
            }
        }
        for (; column < tile->width; column += LANES)
            add_to_lanes(lanes, first + column, sum_down(group, column, tile->width, loop),
                         loop.arithmetic, fresh);
    }
}

/* A group's total, still spread over the lanes of a vector. */
SPECIALISED interval sum_group(group_of_runs group, int width, loop_kind loop) {
    const int stepped = width & -(ABREAST * LANES);
    interval totals[ABREAST];
    UNROLLED for (int v = 0; v < ABREAST; v++) totals[v] = zero_interval();
    if (stepped) {
        for (int run = 0; run < group.tile->runs; run++)
            for (int column = 0; column < stepped; column += ABREAST * LANES)
                add_vectors(totals, group, run, column, ABREAST, LANES, loop);
        totals[0] = merged(merged(totals[0], totals[1], loop.arithmetic),
                           merged(totals[2], totals[3], loop.arithmetic), loop.arithmetic);
    }
    for (int column = stepped; column < width; column += LANES)
        totals[0] = merged(totals[0], sum_down(group, column, width, loop), loop.arithmetic);
    return totals[0];
}

/* Lane i of the result is the total of all the lanes of spread[i]. */
SPECIALISED interval add_up_lanes(interval spread[LANES], tsum_arithmetic arithmetic) {
    UNROLLED for (int round = 1; round <= LANE_BITS; round++) {
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            if (i >= LANES >> round) continue;
            interval a = spread[2 * i];
            interval b = spread[2 * i + 1];
            spread[i] = merged(
                (interval){evens(a.head, b.head), evens(a.above, b.above), evens(a.below, b.below)},
                (interval){odds(a.head, b.head), odds(a.above, b.above), odds(a.below, b.below)},
                arithmetic);
        }
    }
    return spread[0];
}

/* Short rows go a vector's worth at a time, so that they share the cost of the loops. */
SPECIALISED interval sum_groups_abreast(const tsum_tile *tile, int first, loop_kind loop) {
    interval spread[LANES];
    group_of_runs groups[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) {
        spread[i] = zero_interval();
        groups[i] = group_at(tile, first + i, loop);
    }
    for (int run = 0; run < tile->runs; run++) {
        int column = 0;
        for (; column + LANES <= tile->width; column += LANES)
            UNROLLED for (int i = 0; i < LANES; i++)
                add_vectors(&spread[i], groups[i], run, column, 1, LANES, loop);
        if (column == tile->width) continue;
        UNROLLED for (int i = 0; i < LANES; i++)
            add_vectors(&spread[i], groups[i], run, column, 1, tile->width & (LANES - 1), loop);
    }
    return add_up_lanes(spread, loop.arithmetic);
}

SPECIALISED void add_rows(tsum_lanes *lanes, const tsum_tile *tile, bool fresh, loop_kind loop) {
    int first = 0;
    for (; tile->width < SHORT_RUN && !tile->widths && first + LANES <= tile->groups;
         first += LANES)
        add_to_lanes(lanes, first, sum_groups_abreast(tile, first, loop), loop.arithmetic, fresh);
    for (; first < tile->groups; first += LANES) {
        interval spread[LANES];
        for (int i = 0; i < LANES; i++) {
            int group = first + i;
            spread[i] = group >= tile->groups
                            ? zero_interval()
                            : sum_group(group_at(tile, group, loop),
                                        tile->widths ? tile->widths[group] : tile->width, loop);
        }
        add_to_lanes(lanes, first, add_up_lanes(spread, loop.arithmetic), loop.arithmetic, fresh);
    }
}

SPECIALISED void add_tile_by(tsum_lanes *lanes, const tsum_tile *given, const tsum_addition *how,
                             loop_kind loop) {
    tsum_tile tile = *given; /* a copy that no store to the lanes can change */
    if (how->kind == TSUM_SQUARE) tile.of[TSUM_Y] = tile.of[TSUM_X];
    if (how->pitch)
        add_columns(lanes, &tile, how->origin, how->pitch, how->fresh, loop);
    else
        add_rows(lanes, &tile, how->fresh, loop);
}

/* The loops that are compiled. Where there is none for squares, they are products of x with x. */
/* clang-format off */
#define LOOPS_OF_NARROW(LOOP, type)                                                                \
    LOOP(type, VALUE, TAIL_ALONE) LOOP(type, PRODUCT, TAIL_ALONE) LOOP(type, SQUARE, TAIL_ALONE) \
    LOOP(type, VALUE, HEAD_AND_TAIL) LOOP(type, PRODUCT, HEAD_AND_TAIL)
#define LOOPS(LOOP)                                                                                \
    LOOPS_OF_NARROW(LOOP, F16)       LOOPS_OF_NARROW(LOOP, BF16)     LOOPS_OF_NARROW(LOOP, F32)    \
    LOOP(F64, VALUE, TAIL_ALONE)     LOOP(F64, PRODUCT, TAIL_ALONE)                                \
    LOOP(F64, VALUE, HEAD_AND_TAIL)  LOOP(F64, PRODUCT, HEAD_AND_TAIL)                             \
    LOOP(F64, SQUARE, HEAD_AND_TAIL) LOOP(I64, VALUE, MODULAR)     LOOP(I64, PRODUCT, MODULAR)
/* clang-format on */

/* Each is a function of its own, as one that held them all would be slow to compile. */
#define DEFINE_LOOP(type, kind, arithmetic)                                                        \
    static void add_##type##_##kind##_##arithmetic(tsum_lanes *lanes, const tsum_tile *tile,       \
                                                   const tsum_addition *how) {                     \
        add_tile_by(lanes, tile, how,                                                              \
                    (loop_kind){TRUESUM_##type, TSUM_##kind, TSUM_##arithmetic});                  \
    }
LOOPS(DEFINE_LOOP)

typedef void tile_loop(tsum_lanes *lanes, const tsum_tile *tile, const tsum_addition *how);

static void add_tile(tsum_lanes *lanes, const tsum_tile *tile, const tsum_addition *how) {
#define LIST_LOOP(type, kind, arithmetic)                                                          \
    [TRUESUM_##type][TSUM_##arithmetic][TSUM_##kind] = add_##type##_##kind##_##arithmetic,
    static tile_loop *const loops[TSUM_TYPE_END][TSUM_ARITHMETICS][TSUM_TERM_KINDS] = {
        LOOPS(LIST_LOOP)};
    tile_loop *const *by_kind =
        loops[how->arithmetic == TSUM_MODULAR ? TRUESUM_I64 : how->type][how->arithmetic];
    (by_kind[how->kind] ? by_kind[how->kind] : by_kind[TSUM_PRODUCT])(lanes, tile, how);
}

static void merge(tsum_lanes *lanes, const tsum_lanes *share, int groups, int folds, int width,
                  tsum_arithmetic arithmetic) {
    for (int group = 0; group < groups; group++) {
        for (int column = 0; column < width; column += LANES) {
            int count = (int)tsum_min(width - column, LANES);
            interval total = zero_interval();
            for (int fold = group * folds; fold < (group + 1) * folds; fold++)
                total = merged(total, load_lanes(share, fold * width + column, count, arithmetic),
                               arithmetic);
            add_to_lanes(lanes, group * width + column, total, arithmetic, false);
        }
    }
}
