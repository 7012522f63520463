/* How the tiled walks lay threads over a job of any strides. Compiles as C and as CUDA.
 *
 * A thread reads *pieces*: a few elements along one axis, the piece axis. In `runs` that axis is
 * summed, and the thread has one output. In `columns` it is kept, and each element of a piece goes
 * to an output of its own. A piece is one vector where memory allows, and else single loads.
 * The outputs of one thread are a *group*, and the threads that share a group are its *members*. */
#pragma once

#include "cuda/device/params.h"

enum { TSUM_TILED_AXES = 5, TSUM_FEW_TERMS = 8 };

/* Division by multiplying, of numbers below 2^31. */
typedef struct {
    uint32_t value;
    uint32_t multiplier;
    int shift;
} tsum_divisor;

/* With 2^shift >= value, rounding the multiplier up adds less than 2^-shift <= 1 / value to a
 * quotient, which is too little to reach the next whole number. */
TSUM_INLINE tsum_divisor tsum_make_divisor(int64_t value) {
    int shift = value > 1 ? 64 - tsum_leading_zeros((uint64_t)value - 1) : 0;
    int64_t multiplier = tsum_ceil_div((int64_t)1 << (31 + shift), tsum_max(value, 1));
    tsum_divisor divisor = {(uint32_t)value, (uint32_t)multiplier, 31 + shift};
    return divisor;
}

TSUM_INLINE uint32_t tsum_quotient(uint32_t number, tsum_divisor by) {
    return (uint32_t)((uint64_t)number * by.multiplier >> by.shift);
}

typedef struct {
    tsum_divisor size;
    int64_t stride[TSUM_OPERANDS];
} tsum_counted_axis;

/* The elements in a piece. */
TSUM_CONSTEXPR int tsum_piece_elements(bool is_columns, bool is_vector, int size) {
    if (is_columns) return size == 8 ? 2 : 4;
    return is_vector ? TSUM_VECTOR_BYTES / size : 1;
}

/* The pieces that a thread loads at once. A single load takes a whole register. */
TSUM_CONSTEXPR int tsum_batch_pieces(bool is_columns, bool is_vector, int size) {
    int piece_bytes =
        tsum_piece_elements(is_columns, is_vector, size) * (is_vector || size > 4 ? size : 4);
    return TSUM_BATCH_BYTES / piece_bytes; /* NOLINT(*DivideZero): sizes are positive */
}

/* A thread may keep two sums for each output. */
typedef enum {
    TSUM_UNPAIRED,
    TSUM_DEVIATIONS,     /* of x from the output's first term, and of their squares */
    TSUM_NARROW_WEIGHTS, /* of x * y and of y, where x and y fit floats, and so does the result */
    TSUM_WIDE_WEIGHTS,   /* the same, for a y or a result of any type */
    TSUM_PAIRINGS
} tsum_pairing;

/* The pairs that have kernels: F(name, x's type, pairing). y's type is left to run time. */
#define TSUM_PAIRED_TERMS(F)                                                                       \
    F(f16_deviations, TRUESUM_F16, TSUM_DEVIATIONS)                                                \
    F(bf16_deviations, TRUESUM_BF16, TSUM_DEVIATIONS)                                              \
    F(f32_deviations, TRUESUM_F32, TSUM_DEVIATIONS)                                                \
    F(f64_deviations, TRUESUM_F64, TSUM_DEVIATIONS)                                                \
    F(f16_weighted, TRUESUM_F16, TSUM_NARROW_WEIGHTS)                                              \
    F(bf16_weighted, TRUESUM_BF16, TSUM_NARROW_WEIGHTS)                                            \
    F(f32_weighted, TRUESUM_F32, TSUM_NARROW_WEIGHTS)                                              \
    F(f16_widely_weighted, TRUESUM_F16, TSUM_WIDE_WEIGHTS)                                         \
    F(bf16_widely_weighted, TRUESUM_BF16, TSUM_WIDE_WEIGHTS)                                       \
    F(f32_widely_weighted, TRUESUM_F32, TSUM_WIDE_WEIGHTS)                                         \
    F(f64_weighted, TRUESUM_F64, TSUM_WIDE_WEIGHTS)

/* The blocks that an SM should hold. Fewer leave each thread more registers. */
TSUM_CONSTEXPR int tsum_tiled_blocks_per_sm(bool is_columns, tsum_term_kind kind,
                                            tsum_pairing pairing) {
    if (pairing) return is_columns ? 2 : pairing == TSUM_DEVIATIONS ? 4 : 3;
    return 4 - is_columns - (kind == TSUM_PRODUCT);
}

/* Whether a sum needs more precision than one double has. */
TSUM_CONSTEXPR bool tsum_has_lead(truesum_type type, tsum_pairing pairing) {
    return type == TRUESUM_F64 || pairing == TSUM_WIDE_WEIGHTS;
}

/* The float type in which results are found most quickly. */
TSUM_CONSTEXPR truesum_type tsum_usual_result(truesum_type type, tsum_pairing pairing) {
    return tsum_has_lead(type, pairing) ? TRUESUM_F64 : type;
}

/* Whether the sums carry a power of two: see scaled_pair.cuh. */
TSUM_CONSTEXPR bool tsum_is_scaled(truesum_type type, tsum_pairing pairing) {
    return type == TRUESUM_F64 && pairing == TSUM_DEVIATIONS;
}

/* The 64-bit words in which one output's sums, and its count, are passed between threads. */
TSUM_CONSTEXPR int tsum_partial_fields(truesum_type type, tsum_pairing pairing) {
    return 1 + (pairing ? 2 : 1) * (2 + tsum_has_lead(type, pairing)) +
           tsum_is_scaled(type, pairing);
}

typedef struct {
    /* From the fastest to the slowest, a block's threads are: 2^lane_bits members, `width` groups,
     * `rows` members, and `depth` groups. That follows memory where kept and summed axes alternate.
     * Block (t, s) takes tile t of the groups, and its threads are slice s of their members. */
    int lane_bits;
    tsum_divisor width;
    tsum_divisor rows;
    int depth;
    uint32_t groups;
    uint32_t pieces; /* for each group */

    bool is_vector;
    bool is_ragged;             /* runs: vectors overhang the ends of the piece axis */
    bool stores_vectors;        /* columns: a group's outputs are one aligned vector */
    bool has_usual_finish;      /* not negated, into an aligned tsum_usual_result, or 64-bit
                                   integer */
    bool settles_few;           /* columns: an uncertain sum is redone in registers */
    bool uses_floats;           /* for cards with slow FP64 */
    int folds;                  /* columns: this many lines of the piece axis are read as one */
    int piece_axis;             /* columns: which kept axis it is */
    uint32_t piece_axis_length; /* in elements */
    int64_t element_step[TSUM_OPERANDS]; /* within a piece, in bytes */
    int64_t last_vector; /* runs: the greatest offset at which a vector lies within x */

    int kept_rank;
    int summed_rank;
    tsum_divisor segment_groups;
    /* Piece p lies at the sum, over these, of (p / size) * stride: one division for each axis. */
    tsum_counted_axis summed[TSUM_TILED_AXES];
    tsum_counted_axis kept[TSUM_TILED_AXES];
} tsum_tiling;

typedef struct {
    tsum_source source;
    tsum_finish finish;
    uint32_t terms;
    char *out;
    tsum_flags *flags;
    uint64_t *work; /* with several slices: a ticket for each tile, and then their partial sums */
    tsum_segments segments;
    tsum_tiling tiling;
    tsum_chunks chunks;
    tsum_formula formula;
} tsum_tiled_params;
