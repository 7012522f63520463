/* What the launchers and the exact kernels share. Compiles as C and as CUDA. */
#pragma once

#include "core/job.h"

#define TSUM_OVERLAP_ARCH 90 /* kernels built for this or later can wait for an earlier pass */

enum {
    TSUM_WARP_BITS = 5,
    TSUM_WARP = 1 << TSUM_WARP_BITS,
    TSUM_VECTOR_BYTES = 16,
    TSUM_BATCH_BYTES = 64, /* what a thread loads at once, from x and y together */
    TSUM_FLAT_MAX_THREADS = 1024,
    TSUM_TILE_BITS = 8,
    TSUM_TILE_THREADS = 1 << TSUM_TILE_BITS, /* in a block of the walks with many outputs */
    /* The blocks that share a total count their arrivals in the low bits of each of its words. */
    TSUM_ARRIVAL_BITS = 15,
    TSUM_MAX_PARTS = (1 << TSUM_ARRIVAL_BITS) - 1,
    TSUM_TALLY_WORDS = 2, /* beside a total's digits: a count, and the non-finite terms */
    TSUM_FAST_AXES = 4,
    TSUM_GENERAL_AXES = 32
};

TSUM_CONSTEXPR truesum_type tsum_unsigned_type(int size) {
    return size == 1 ? TRUESUM_U8 : size == 2 ? TRUESUM_U16 : size == 4 ? TRUESUM_U32 : TRUESUM_U64;
}

/* The digits that up to 2^63 terms of one kind can reach, and how finely bins divide them. */
typedef struct {
    int first_digit;
    int words;
    int row_bits;
} tsum_range;

TSUM_CONSTEXPR tsum_range tsum_range_of(truesum_type type, tsum_term_kind kind) {
    int least = 0; /* a term is a multiple of 2^least, and below 2^most */
    int most = 64;
    bool narrow = tsum_is_float(type) && type != TRUESUM_F64;
    if (tsum_is_float(type)) {
        least = narrow ? FLT_MIN_EXP - FLT_MANT_DIG : DBL_MIN_EXP - DBL_MANT_DIG;
        most = narrow ? FLT_MAX_EXP : DBL_MAX_EXP;
    }
    int factors = kind == TSUM_VALUE ? 1 : 2;
    int first = (factors * least - TSUM_UNIT_EXPONENT) / TSUM_DIGIT_BITS;
    int last = (factors * most + 64 - TSUM_UNIT_EXPONENT) / TSUM_DIGIT_BITS;
    tsum_range range = {first, last + 1 - first, narrow && kind == TSUM_VALUE ? 8 : 16};
    return range;
}

TSUM_CONSTEXPR int tsum_bin_rows(tsum_range range) {
    return range.words * TSUM_DIGIT_BITS / range.row_bits;
}

/* How one launch of a call tells the later ones what is left to do. It heads the scratch. */
typedef struct {
    unsigned has_uncertain;     /* some outputs hold TSUM_UNCERTAIN, and need the exact walk */
    unsigned has_long_segments; /* the general walk has listed some */
    unsigned has_bad_offsets;
    unsigned readers; /* blocks of the last launch that have finished with the above */
} tsum_flags;

/* A negative NaN in every float type, which no result is. */
#define TSUM_UNCERTAIN UINT64_MAX

/* A job with one summed axis, whose elements are aligned and have no mask. */
typedef struct {
    tsum_source source;
    tsum_finish finish;
    int kept_rank;
    char *out;
    int64_t terms;
    int64_t outputs;
    tsum_axis kept[TSUM_FAST_AXES];
} tsum_fast_job;

typedef struct {
    bool evict_first;
    bool bins_only; /* for cards with slow FP64 */
} tsum_flat_mode;

/* Block (p, o) sums part p of output o. */
typedef struct {
    tsum_flat_mode mode;
    uint64_t *totals; /* the counted words of each output, unless each has one part */
    tsum_fast_job job;
} tsum_flat_params;

enum { TSUM_ONE_BLOCK_MAX_THREADS = 512 };

/* Block r sums row r, which is aligned to a vector. Small, as a launch takes longer the more it
 * passes, and each 64 bytes are a cache miss. */
typedef struct {
    const char *x;
    char *out;
    int64_t x_stride;
    int out_stride;
    unsigned terms;
    tsum_finish finish;
    bool has_filter; /* only then is the rest read */
    bool skip_nan;
    bool mask_inverted;
    int mask_stride;
    const char *mask;
} tsum_one_block_params;

enum { TSUM_LIST_POINTERS = 192 }; /* as many as fit the 4 KiB that a kernel may be passed */

typedef struct {
    tsum_flat_mode mode;
    uint64_t *totals;
    char *out; /* NULL if each array has a total and an output of its own, and so no y */
    int64_t terms;
    tsum_finish finish;
    int arrays;
    bool skip_nan;
    const char *data[TSUM_LIST_POINTERS]; /* a y or an output lies half the table after its x */
    int64_t length[TSUM_LIST_POINTERS];
    int first_block[TSUM_LIST_POINTERS + 1];
} tsum_list_params;

/* So that several blocks can share a long segment, the summed axis is cut into equal chunks, and a
 * segment that is longer than a chunk is summed chunk by chunk. At most two long segments reach
 * into a chunk: one that began in an earlier chunk, and one that begins in it. */
typedef struct {
    int64_t length;
    int64_t count;
    int64_t *long_segments; /* for each chunk, the indices of those two plus 1; 0 means none */
} tsum_chunks;

enum { TSUM_MAX_SPAN = TSUM_TILE_THREADS / 2 };

typedef struct {
    tsum_fast_job job; /* that of the whole axis */
    tsum_flags *flags;
    int group_bits; /* 2^group_bits lanes share a short segment */
    tsum_segments segments;
    tsum_chunks chunks;
    int span;         /* the chunks that a block of the long pass takes */
    uint64_t *totals; /* for each chunk, that of the long segment that starts in it */
} tsum_segments_params;

typedef enum {
    TSUM_PASS_ALL,           /* every output, but for long segments, which it lists */
    TSUM_PASS_LONG_SEGMENTS, /* those */
    TSUM_PASS_LAST           /* whatever the flags ask for; it then clears them */
} tsum_pass;

typedef struct {
    int64_t outputs;
    int64_t terms;
    int kept_rank;
    int summed_rank;
    tsum_axis axes[TSUM_GENERAL_AXES]; /* the kept ones, then the summed ones */
} tsum_general_plan;

/* Of TSUM_TILE_THREADS each. A formula needs more registers. */
TSUM_CONSTEXPR int tsum_general_blocks_per_sm(bool has_formula) { return has_formula ? 2 : 3; }

/* A team of warps sums one slice of a tile of 2^tile_bits outputs at a time. */
typedef struct {
    tsum_pass pass;
    int tile_bits;
    int warps;      /* in a team: 1, or the whole block */
    bool bins_only; /* for cards with slow FP64 */
    int64_t slices;
    int64_t slice_terms;
} tsum_teams;

typedef struct {
    tsum_flags *flags;
    tsum_teams teams;
    bool aligned;
    uint64_t *totals; /* for each tile that teams share: a ticket, then its outputs' words */
    tsum_source source;
    tsum_finish finish;
    char *out;
    tsum_segments segments;
    tsum_chunks chunks;
    tsum_general_plan plan;
    tsum_formula formula;
} tsum_general_params;

TSUM_CONSTEXPR int tsum_tile_total_words(tsum_range range, int tile_bits) {
    return 1 + ((range.words + TSUM_TALLY_WORDS) << tile_bits);
}

/* Whether each element of the type is exactly a float32. */
TSUM_CONSTEXPR bool tsum_fits_float(truesum_type type) {
    return type == TRUESUM_F32 || tsum_type_size(type) <= 2;
}

/* The kernel sees the integers as uint64, and the floats below float64 as float32. */
TSUM_CONSTEXPR truesum_type tsum_general_type(truesum_type type) {
    return tsum_is_integer(type) ? TRUESUM_U64 : type == TRUESUM_F64 ? TRUESUM_F64 : TRUESUM_F32;
}

TSUM_CONSTEXPR tsum_term_kind tsum_general_kind(tsum_term_kind kind) {
    return kind == TSUM_VALUE ? TSUM_VALUE : TSUM_PRODUCT;
}

typedef struct {
    const char *inputs[2]; /* x, and for a ratio y */
    char *out;
    tsum_finish finish;
    tsum_formula formula;
    tsum_general_plan plan;
} tsum_merge_params;

/* The terms that have kernels of their own: F(name, type, kind). */
#define TSUM_FLOAT_VALUES(F)                                                                       \
    F(f16, TRUESUM_F16, TSUM_VALUE)                                                                \
    F(bf16, TRUESUM_BF16, TSUM_VALUE)                                                              \
    F(f32, TRUESUM_F32, TSUM_VALUE)                                                                \
    F(f64, TRUESUM_F64, TSUM_VALUE)
#define TSUM_FLOAT_TERMS(F)                                                                        \
    TSUM_FLOAT_VALUES(F)                                                                           \
    F(f16_squares, TRUESUM_F16, TSUM_SQUARE)                                                       \
    F(bf16_squares, TRUESUM_BF16, TSUM_SQUARE)                                                     \
    F(f32_squares, TRUESUM_F32, TSUM_SQUARE)                                                       \
    F(f64_squares, TRUESUM_F64, TSUM_SQUARE)                                                       \
    F(f16_products, TRUESUM_F16, TSUM_PRODUCT)                                                     \
    F(bf16_products, TRUESUM_BF16, TSUM_PRODUCT)                                                   \
    F(f32_products, TRUESUM_F32, TSUM_PRODUCT)                                                     \
    F(f64_products, TRUESUM_F64, TSUM_PRODUCT)
#define TSUM_TILED_TERMS(F)                                                                        \
    TSUM_FLOAT_TERMS(F)                                                                            \
    F(u8, TRUESUM_U8, TSUM_VALUE)                                                                  \
    F(u16, TRUESUM_U16, TSUM_VALUE)                                                                \
    F(u32, TRUESUM_U32, TSUM_VALUE)                                                                \
    F(u64, TRUESUM_U64, TSUM_VALUE)
#define TSUM_FLAT_TERMS(F)                                                                         \
    TSUM_TILED_TERMS(F)                                                                            \
    F(bools, TRUESUM_BOOL, TSUM_VALUE)                                                             \
    F(i8, TRUESUM_I8, TSUM_VALUE)                                                                  \
    F(i16, TRUESUM_I16, TSUM_VALUE)                                                                \
    F(i32, TRUESUM_I32, TSUM_VALUE)                                                                \
    F(i64, TRUESUM_I64, TSUM_VALUE)
#define TSUM_GENERAL_VALUES(F)                                                                     \
    F(integers, TRUESUM_U64, TSUM_VALUE)                                                           \
    F(narrow, TRUESUM_F32, TSUM_VALUE)                                                             \
    F(f64, TRUESUM_F64, TSUM_VALUE)
#define TSUM_GENERAL_TERMS(F)                                                                      \
    TSUM_GENERAL_VALUES(F)                                                                         \
    F(integer_products, TRUESUM_U64, TSUM_PRODUCT)                                                 \
    F(narrow_products, TRUESUM_F32, TSUM_PRODUCT)                                                  \
    F(f64_products, TRUESUM_F64, TSUM_PRODUCT)
