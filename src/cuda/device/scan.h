/* What the launcher and the kernels of prefix sums share. Compiles as C and as CUDA.
 *
 * A line is one whole scan. A team of threads takes it, or one chunk of it. */
#pragma once

#include "cuda/device/params.h"

enum {
    TSUM_SCAN_BLOCKS_PER_SM = 3,
    TSUM_ZERO_ROWS = 2, /* under the exact tier's digits, so that reading them needs no test */
    /* The fast tier keeps the total of a chunk, and of what precedes each warp's part of it. */
    TSUM_CHUNK_SUMS = 1 + TSUM_TILE_THREADS / TSUM_WARP,
    TSUM_SECTOR_BYTES = 32,
    TSUM_LINE_MARKS = 1 << 16 /* lines that are equal modulo this share a mark */
};

/* A strip is the consecutive terms that a thread holds at once, in registers of this size. */
TSUM_CONSTEXPR int tsum_strip_terms(int size) { return TSUM_BATCH_BYTES / (size == 8 ? 8 : 4); }

/* From its lowest bit up, a thread's index gives: one of 2^spacing_bits neighbouring lines, its
 * place among the 2^depth_bits members of that line's team, and one of several such sets of lines.
 */
typedef struct {
    int spacing_bits;
    int depth_bits;
    int64_t groups;      /* of the lines that a block takes at once */
    int chunks;          /* of each line */
    int64_t chunk_terms; /* a whole number of strips for each member */
} tsum_scan_layout;

/* The fast tier's word to the exact one, in scratch. */
typedef struct {
    tsum_flags flags;
    unsigned char is_uncertain[TSUM_LINE_MARKS];
} tsum_scan_marks;

typedef struct {
    tsum_scan_layout layout;
    bool finds_totals; /* this pass only leaves each chunk's total, for the chunks after it */
    bool is_regular;   /* the terms are aligned, evenly spaced, and decide alone if they count */
    /* A line's strips begin up to this many terms before it, so that they fill out's sectors. */
    int skew_mask;
    tsum_range digits; /* that the exact tier keeps */
    void *totals;
    tsum_scan_marks *marks;
    tsum_source source;
    int other_part;
    tsum_finish finish;
    char *out;
    tsum_scan_prelude start; /* along the kept axes, it has y's strides */
    tsum_general_plan plan;
} tsum_scan_params;

/* F(name, type, kind). A narrow kernel reads and writes its own type, and has no start. The wide
 * one takes all else that rounds. */
#define TSUM_ROUNDED_SCANS(F)                                                                      \
    F(f16, TRUESUM_F16, TSUM_VALUE)                                                                \
    F(bf16, TRUESUM_BF16, TSUM_VALUE)                                                              \
    F(f32, TRUESUM_F32, TSUM_VALUE)                                                                \
    F(wide, TRUESUM_F64, TSUM_VALUE)
#define TSUM_SCANS(F) TSUM_ROUNDED_SCANS(F) F(integers, TRUESUM_U64, TSUM_VALUE)
