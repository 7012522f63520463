/* The leaf loops, which are compiled once for each instruction set. They read dense elements in
 * native order at any alignment, and need the default floating-point mode. */
#ifndef TSUM_CPU_LEAVES_H
#define TSUM_CPU_LEAVES_H

#include "cpu/bins.h"

enum {
    TSUM_BLOCK_BITS = 11,
    TSUM_BLOCK = 1 << TSUM_BLOCK_BITS, /* the most elements that a leaf takes at once */
    TSUM_PANEL = 1024,                 /* the most outputs that are summed side by side */
    TSUM_CACHE_LINE = 64,              /* also the widest vector */
    TSUM_MAX_LANES = TSUM_CACHE_LINE / sizeof(double),
    TSUM_PREFETCH_DISTANCE = 4096
};

#define TSUM_ALIGNED _Alignas(TSUM_CACHE_LINE)

/* Running totals, one to a lane. Each is head + tail + d, where |d| <= 2 * lost. */
typedef struct {
    TSUM_ALIGNED double head[TSUM_PANEL];
    double tail[TSUM_PANEL];
    double lost[TSUM_PANEL];
    double count[TSUM_PANEL];
} tsum_lanes;

/* In place of the result of a lane that needs a closer look. No float result has these bits. */
#define TSUM_UNCERTAIN UINT64_MAX

/* `rows` rows of `width` elements, `pitch` bytes apart. */
typedef struct {
    const char *data;
    int64_t pitch;
    int rows;
    int width;
    uintptr_t ahead; /* how far ahead of each element to prefetch */
} tsum_tile;

/* Terms as doubles: high[i], plus low[i] if they have two parts. */
typedef struct {
    TSUM_ALIGNED double high[TSUM_BLOCK];
    double low[TSUM_BLOCK];
} tsum_parts;

typedef enum {
    TSUM_ONE_PART,
    TSUM_TWO_PARTS,
    TSUM_UNSPLIT /* two parts, but a float64 product does not fit: its low part is not finite */
} tsum_split;

/* Every term is a multiple of 2^low, and less than 2^high in magnitude. */
typedef struct {
    int low;
    int high;
} tsum_span;

typedef struct {
    tsum_bins *bins;  /* take terms that are too wide, until they are drained into the total */
    tsum_span *guess; /* the last block's span, or an empty one; it affects only speed */
    uintptr_t ahead;  /* as many bytes as are added are prefetched from here */
} tsum_float_context;

typedef struct {
    const char *name;

    /* Adds floats exactly. This one takes any number of blocks. */
    void (*add_floats)(tsum_total *total, const tsum_float_context *context, const char *x,
                       int count, truesum_type type);
    /* Adds integers exactly, or, for 64-bit ones, their products with y unless it is NULL. */
    void (*add_integers)(tsum_total *total, const char *x, const char *y, int count,
                         truesum_type type);
    /* Turns x * y into doubles, or x alone if it holds integers and y is NULL. Not for products of
     * 64-bit integers. */
    tsum_split (*split)(tsum_parts *parts, const char *x, const char *y, int count,
                        truesum_type type);

    /* Adds each column of a tile of floats to its lane. */
    void (*add_columns)(tsum_lanes *lanes, const tsum_tile *tile, truesum_type type);
    /* Adds each row to a lane, from lane `first`, and spoils the rest of the last vector's. */
    void (*add_rows)(tsum_lanes *lanes, int first, const tsum_tile *tile, truesum_type type);
    /* Gives each lane's result, for a finish that rounds. Fills whole vectors of `bits`. */
    void (*certify)(const tsum_lanes *lanes, int width, tsum_finish finish, uint64_t *bits);

    void (*swap_bytes)(char *x, int count, int size);
    /* Sets keep[i] to 0 or 1 by the mask, or to 1 if that is NULL. */
    void (*read_mask)(uint8_t *keep, const char *mask, int count, bool inverted);
    void (*drop_nans)(uint8_t *keep, const char *x, int count, truesum_type type);
    /* Copies the elements to keep and zeroes the others. Returns how many it kept. */
    int (*select)(char *to, const char *from, const uint8_t *keep, int count, int size);

    double (*plain_sum)(const char *x, int64_t count, truesum_type type);
} tsum_leaves;

extern const tsum_leaves tsum_leaves_portable, tsum_leaves_avx2, tsum_leaves_avx512,
    tsum_leaves_neon;

/* The leaves in use. */
const tsum_leaves *tsum_cpu_leaves(void);

#endif
