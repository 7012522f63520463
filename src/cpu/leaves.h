/* The leaf loops, which are compiled once for each instruction set. They read dense elements in
 * native order at any alignment, and need the default floating-point mode. */
#pragma once

#include "core/job.h"
#include "cpu/total.h"

enum {
    TSUM_BLOCK_BITS = 11,
    TSUM_BLOCK = 1 << TSUM_BLOCK_BITS, /* the most elements that are added exactly at once */
    TSUM_MAX_FETCH = 4096,             /* the most that are copied at once */
    TSUM_PANEL = 1024,                 /* the most outputs that are summed side by side */
    TSUM_CACHE_LINE = 64,              /* also the widest vector */
    TSUM_MAX_LANES = TSUM_CACHE_LINE / sizeof(double),
    TSUM_PREFETCH_DISTANCE = 4096
};

#define TSUM_ALIGNED _Alignas(TSUM_CACHE_LINE)

/* Running totals, one to a lane, with room for a vector that starts at the last. */
typedef struct {
    /* A total lies from head - below to head + above. */
    TSUM_ALIGNED double head[TSUM_PANEL + TSUM_MAX_LANES];
    double above[TSUM_PANEL + TSUM_MAX_LANES];
    double below[TSUM_PANEL + TSUM_MAX_LANES];
    int64_t whole[TSUM_PANEL + TSUM_MAX_LANES]; /* a total that wraps, or else a count of terms */
} tsum_lanes;

enum { TSUM_MAX_LEVELS = 8 };

/* Running totals, one to a lane, each the sum of its levels unless something was lost. */
typedef struct {
    TSUM_ALIGNED double levels[TSUM_MAX_LEVELS][TSUM_PANEL + TSUM_MAX_LANES];
    double lost[TSUM_PANEL + TSUM_MAX_LANES];
    int count;
} tsum_cascade;

typedef enum {
    TSUM_TAIL_ALONE,    /* a double's 53 bits, for narrower terms and results; the head is unused */
    TSUM_HEAD_AND_TAIL, /* twice as many */
    TSUM_MODULAR,       /* integers that wrap at 2^64 */
    TSUM_CASCADE,       /* for expansions of three parts or more, in a tsum_cascade */
    TSUM_ARITHMETICS
} tsum_arithmetic;

/* In place of the result of a lane that needs a closer look. No float result has these bits. */
#define TSUM_UNCERTAIN UINT64_MAX

enum { TSUM_INPUTS = TSUM_OUT }; /* the operands that are read come first */

/* Element i of run r of group g is at data + groups[g] + runs[r] + i * stride. */
typedef struct {
    const char *data;
    const int64_t *groups;
    const int64_t *runs;
    int64_t stride;
    uintptr_t ahead; /* how far ahead of each element to prefetch */
} tsum_operand;

/* Groups of runs of elements. The runs of a group are summed together. */
typedef struct {
    int groups;
    int runs;
    int width;
    const int *widths; /* NULL, or the width of each group, which then has one run */
    int elements;      /* in all */
    tsum_operand of[TSUM_INPUTS];
    int gap; /* the bytes that a copy leaves after each group */
} tsum_tile;

/* How a tile goes into lanes. */
typedef struct {
    truesum_type type; /* a float, or for modular arithmetic a 64-bit integer */
    tsum_term_kind kind;
    tsum_arithmetic arithmetic;
    int pitch;  /* column i of group g goes to lane g * pitch + i; if 0, all of it goes to lane g */
    bool fresh; /* the lanes hold nothing yet */
    int origin; /* with a pitch, the lane that stands for lane 0 */
} tsum_addition;

/* Terms as doubles: high[i], plus low[i] if they have two parts. */
typedef struct {
    TSUM_ALIGNED double high[TSUM_MAX_FETCH];
    double low[TSUM_MAX_FETCH];
} tsum_parts;

typedef enum {
    TSUM_ONE_PART,
    TSUM_TWO_PARTS,
    TSUM_UNSPLIT /* two parts, but a float64 product does not fit: its low part is not finite */
} tsum_split;

typedef struct {
    int parts;     /* that the widest total has */
    int uncertain; /* lanes */
} tsum_expanded;

/* A cell is one lane's total, with its parts side by side. */
typedef struct {
    tsum_arithmetic arithmetic;
    bool has_count; /* not if it wraps */
} tsum_cell_format;

static inline int tsum_cell_bytes(tsum_cell_format format) {
    if (format.arithmetic == TSUM_MODULAR) return sizeof(int64_t);
    return (format.arithmetic == TSUM_HEAD_AND_TAIL || format.has_count ? 4 : 2) * sizeof(double);
}

/* Terms that are left out take turns at so many keys past the last group's, so as not to queue. */
enum { TSUM_SPARE_KEYS = 4 };

/* Where each of some terms goes. */
typedef struct {
    char *table;
    const uint64_t *cells;
    const uint8_t *keep; /* what each adds to its cell's count */
    bool is_cached;      /* or else the cells are prefetched */
    struct {
        uintptr_t address;
        int size; /* of an element; as many are prefetched as terms are added */
    } next[2];    /* elements and keys */
} tsum_scattering;

/* Every term is a multiple of 2^low, and less than 2^high in magnitude. */
typedef struct {
    int low;
    int high;
} tsum_span;

enum { TSUM_BINS = 4 * DBL_MAX_EXP / TSUM_DIGIT_BITS, TSUM_BIN_SUMS = 4 };

typedef double tsum_pieces __attribute__((vector_size(2 * sizeof(double))));

/* A value is one pair of pieces, and a product two. Neighbouring terms take turns at the sums, so
 * that equal exponents do not queue. */
typedef struct {
    tsum_pieces sums[TSUM_BIN_SUMS];
} tsum_bin;

typedef struct {
    TSUM_ALIGNED tsum_bin tables[2][TSUM_BINS + 1]; /* not whole pages apart, which would alias */
} tsum_bins;

typedef struct {
    tsum_bins *bins;  /* room for adding a wide block */
    tsum_span *guess; /* the last block's span, or an empty one; it affects only speed */
    uintptr_t ahead;  /* as many bytes as are added are prefetched from here */
} tsum_float_context;

typedef struct tsum_scan_tile tsum_scan_tile;
typedef struct tsum_running tsum_running;

typedef struct {
    const char *name;

    /* Adds floats exactly. This one takes any number of blocks. */
    void (*add_floats)(tsum_total *total, const tsum_float_context *context, const char *x,
                       int count, truesum_type type);
    /* Adds a block of float64 products exactly, whatever their span. */
    void (*add_wide_products)(tsum_total *total, const tsum_float_context *context, const char *x,
                              const char *y, int count);
    /* Adds integers exactly, or, for 64-bit ones, their products with y unless it is NULL. */
    void (*add_integers)(tsum_total *total, const char *x, const char *y, int count,
                         truesum_type type);
    /* Turns x, times y unless it is NULL, into doubles. Not for products of 64-bit integers. */
    tsum_split (*split)(tsum_parts *parts, const char *x, const char *y, int count,
                        truesum_type type);
    /* Turns integers, or their products, into 64-bit ones that wrap, in the high parts. */
    void (*wrap)(tsum_parts *parts, const char *x, const char *y, int count, truesum_type type);

    /* Turns integers into `wide`, which is float64 or int64: x into the high parts, and y, unless
     * it is NULL, into the low ones. A 64-bit x takes two doubles, and no y. */
    tsum_split (*widen)(tsum_parts *parts, const char *x, const char *y, int count,
                        truesum_type type, truesum_type wide);
    /* Fails if a 64-bit integer is no double; that one becomes NaN. */
    bool (*to_doubles)(double *to, const char *x, int count, truesum_type type);

    /* These four need rounding upward. The first takes dense runs. The second adds each `folds`
     * successive runs of `width` lanes in the share to one run of the lanes. The third turns totals
     * into means or roots; a `count` of -1 means that the lanes have their own. The fourth turns
     * two totals into their ratio, with a head. */
    void (*add_tile)(tsum_lanes *lanes, const tsum_tile *tile, const tsum_addition *how);
    void (*merge)(tsum_lanes *lanes, const tsum_lanes *share, int groups, int folds, int width,
                  tsum_arithmetic arithmetic);
    void (*bound_results)(tsum_lanes *lanes, int width, tsum_finish finish, int64_t count,
                          tsum_arithmetic arithmetic);
    void (*bound_ratios)(tsum_lanes lanes[2], int width, const tsum_job *job, int64_t count,
                         tsum_arithmetic arithmetic);
    /* Fills whole vectors of `results`, and returns how many are TSUM_UNCERTAIN. */
    int (*certify)(uint64_t *results, const tsum_lanes *lanes, int width, tsum_finish finish,
                   bool may_overflow);
    /* Leaves each exact total's first part in `head`, and its second in `above`. The results of the
     * other lanes become TSUM_UNCERTAIN. */
    tsum_expanded (*expand)(uint64_t *results, tsum_lanes *lanes, int width, bool negate,
                            bool may_overflow, tsum_arithmetic arithmetic);
    /* The terms lie as a copy of the tile would, and each column is a lane. */
    void (*add_to_cascade)(tsum_cascade *cascade, int first_level, const double *terms,
                           const tsum_tile *tile);
    /* As `expand`, with the parts in the levels. */
    tsum_expanded (*expand_cascade)(uint64_t *results, tsum_cascade *cascade, int width,
                                    bool negate, bool may_overflow);

    /* Copies an operand's elements, of any stride, one run after another. */
    void (*gather)(char *to, const tsum_tile *tile, int operand, int size);
    /* Stores the low bytes of each result, in groups of one run each. */
    void (*scatter)(const tsum_operand *out, int groups, int width, const uint64_t *results,
                    int size);
    void (*swap_bytes)(char *x, int count, int size);
    /* Copies floats, in whole vectors, with their signs cleared or reversed. */
    void (*set_signs)(char *to, const char *from, int count, int size, tsum_sign sign);
    /* Sets keep[i] to 0 or 1 by the mask, or to 1 if that is NULL. */
    void (*read_mask)(uint8_t *keep, const char *mask, int count, bool inverted);
    void (*drop_nans)(uint8_t *keep, const char *x, int count, truesum_type type);
    /* Copies the elements to keep and zeroes the others. Returns how many it kept. */
    int (*select)(char *to, const char *from, const uint8_t *keep, int count, int size);

    /* Widens keys. One that is bad, or not to keep, becomes a spare key. `keep` may be NULL, for
     * all. Fails if a bad one is to keep. */
    bool (*read_keys)(uint64_t *to, const char *keys, const uint8_t *keep, int count,
                      const tsum_groups *groups);
    /* Turns each key into its cell, in a table that has `width` of them for each. */
    void (*locate_cells)(uint64_t *keys, const int *columns, int count, int width);
    /* Needs rounding upward. */
    void (*add_to_cells)(const tsum_scattering *how, const double *terms, int count,
                         tsum_cell_format format);
    void (*read_cells)(tsum_lanes *lanes, const char *cells, int count, tsum_cell_format format);
    /* Adds its start to a result that wraps. Any other is replaced by its start if it is uncertain,
     * or if `counts` is not NULL and its own is 0. */
    void (*apply_starts)(uint64_t *results, const char *starts, const int64_t *counts, int count,
                         tsum_finish finish);

    /* Gives the result after each term, and returns how many are TSUM_UNCERTAIN. */
    int (*scan)(uint64_t *results, const tsum_scan_tile *tile);
    /* Adds doubles to an exact total, and fills whole vectors with the result after each. */
    void (*round_running)(uint64_t *results, tsum_running *total, const uint64_t *terms, int count,
                          truesum_type type);
    /* Of 8-byte elements, which lie row after row. */
    void (*transpose)(char *to, const char *from, int rows, int columns);

    double (*plain_sum)(const char *x, int64_t count, truesum_type type);
} tsum_leaves;

extern const tsum_leaves tsum_leaves_portable, tsum_leaves_avx2, tsum_leaves_avx512,
    tsum_leaves_neon;

/* The leaves in use. */
const tsum_leaves *tsum_cpu_leaves(void);
