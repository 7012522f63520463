/* What the walks over groups and their launcher share. Compiles as C and as CUDA.
 *
 * The kept axes are split in two. Along some the keys may differ, and a *bucket* is a group at one
 * position along those. The others are a bucket's *width*: it has an output at each position there,
 * and each of its keys brings a row of terms, one for each output. */
#pragma once

#include "cuda/device/tiling.h"

enum { TSUM_SPACE_AXES = 8 };

/* Positions, numbered from 0 through some axes. For each operand, position p lies at the sum, over
 * the axes, of (p / below) * stride. */
typedef struct {
    uint32_t count; /* below 2^31 */
    int rank;
    struct {
        tsum_divisor below;
        int64_t stride[TSUM_ALL_OPERANDS];
    } axes[TSUM_SPACE_AXES];
} tsum_space;

/* In the space of keys, these give a key's bucket if it is 0, and its place on the summed axis. */
enum { TSUM_BUCKET = TSUM_OUT, TSUM_ROW = TSUM_START };

/* How one launch tells the later ones what it found. It heads the scratch, and starts as zeros. */
typedef struct {
    unsigned has_bad_keys;
    unsigned needs_counts;      /* scatter: some start would change if 0 were added to it */
    unsigned planes_from_top;   /* scatter: the lowest plane in use, counted down from their end */
    unsigned end_plane;         /* and the one after the highest */
    unsigned has_unusual_terms; /* scatter: a second pass is needed */
    unsigned placed;            /* gather: the rows that have been given room in the order */
    unsigned parts;             /* and the parts of long buckets that have been listed */
} tsum_keyed_flags;

typedef struct {
    tsum_keyed_flags *flags;
    tsum_source source;
    tsum_finish finish;
    bool is_aligned; /* x and y */
    bool has_aligned_keys;
    bool masks_keys; /* there is a mask, and it is the same all along the width */
    int key_size;
    uint32_t buckets_per_key; /* from one key's bucket to the next one's */
    uint64_t key_limit;       /* a key is good if its bits, zero-extended, are below this */
    const char *keys;
    const char *start;
    char *out;
    tsum_space key_space;
    tsum_space buckets;
    tsum_space width;
} tsum_keyed_job;

/* ---- The scatter walk: every output is a bucket, and terms are added to it by atomics ---- */

enum {
    TSUM_SCATTER_THREADS = 1024,
    TSUM_PLANE_BITS = 16, /* plane p holds a 64-bit word for each bucket, of weight 2^(16 p) */
    /* A term adds less than 2^this to a word: a float32, shifted to its plane's weight. */
    TSUM_PIECE_BITS = FLT_MANT_DIG + TSUM_PLANE_BITS - 1,
    TSUM_ROUND_TERMS = 1 << (63 - TSUM_PIECE_BITS), /* of a bucket, between two carries */
    TSUM_TABLE_HEAD_WORDS = 2,                      /* before the slots of a block's table */
    TSUM_CARRY_PLANES = 3,   /* above the terms' own; the highest has room for 2^47 terms */
    TSUM_SPECIALS_SHIFT = 61 /* a bucket's tally is its count, and above it the non-finite terms */
};

/* A term wider than float32 is added as two pieces: its low 32 bits, and the rest higher up. */
TSUM_CONSTEXPR int tsum_planes_to_high_piece(truesum_type type) {
    return tsum_general_type(type) == TRUESUM_F32 ? 0 : 32 / TSUM_PLANE_BITS;
}

/* The digit at which plane 0 starts. */
TSUM_CONSTEXPR int tsum_first_plane_digit(truesum_type type) {
    return tsum_range_of(type, TSUM_VALUE).first_digit;
}

/* The 32-bit words in which a block holds the sum of one plane's terms for one bucket. */
TSUM_CONSTEXPR int tsum_slot_words(truesum_type type) {
    return tsum_planes_to_high_piece(type) ? 3 : 2;
}

typedef struct {
    uint64_t *tallies;
    int64_t *planes;
    int plane_count;
    bool has_counts;  /* if not, the flags may still ask for them */
    bool was_carried; /* so that the carry planes are in use */
    /* Clearing every plane can take longer than the sum. Then only the usual ones are cleared at
     * first, and terms that start in others, if there are any, wait for a second pass. */
    int first_usual;
    int end_usual;
    bool takes_unusual; /* this launch is that pass */
    uint32_t block_keys;
    tsum_divisor slots; /* in a block's table */
    tsum_divisor buckets;
    tsum_keyed_job job;
} tsum_scatter_params;

/* ---- The gather walk: rows are sorted by bucket, and each bucket then reads its own ---- */

enum {
    TSUM_SORT_THREADS = 512,
    TSUM_SORT_BATCH = 4, /* the keys that a thread counts */
    TSUM_GATHER_BLOCKS_PER_SM = 4,
    TSUM_EXACT_GATHER_BLOCKS_PER_SM = 3
};

typedef struct __attribute__((aligned(8))) {
    uint32_t begin; /* in the order */
    uint32_t rows;
} tsum_bucket;

/* A key, or a part of a long bucket, as the n-th of its bucket's. */
typedef struct __attribute__((aligned(8))) {
    uint32_t bucket;
    uint32_t rank;
} tsum_member;

typedef struct {
    tsum_bucket *buckets;
    uint32_t *order;    /* the rows, bucket by bucket */
    tsum_member *ranks; /* for each key */
    tsum_member *parts;
    uint64_t *totals;    /* through which a bucket's parts combine, if it has several */
    uint32_t short_rows; /* a bucket with more is long, and is left to the pass over parts */
    uint32_t part_rows;
    bool takes_parts; /* this launch is that pass */
    int tile_bits;    /* in which a block has 2^this outputs at a time */
    bool is_vector;
    bool has_usual_finish; /* not negated, into aligned pieces of the terms' type */
    tsum_divisor pieces;   /* in the width */
    int64_t row_stride[TSUM_OUT];
    tsum_keyed_job job;
} tsum_gather_params;
