/* What the launcher and the kernels of prefix sums share. Compiles as C and as CUDA.
 *
 * A line is one whole scan. A team of threads takes it, or one chunk of it. */
#pragma once

#include "cuda/device/params.h"

enum {
    TSUM_SCAN_BLOCKS_PER_SM = 3,
    TSUM_STAGED_BLOCKS_PER_SM = 4,
    TSUM_ZERO_ROWS = 2, /* under the exact tier's digits, so that reading them needs no test */
    /* A chunk adds up the totals of this many before it, the farthest with all that precede it. */
    TSUM_LOOK_BACK = TSUM_TILE_THREADS,
    TSUM_POSTED_WORDS = 3, /* of one such total */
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
    int64_t chunk_terms; /* a whole number of strips for each member, or of stages */
    int stage_vectors;   /* for each member, if staged: an odd number, which keeps them in different
                            banks */
} tsum_scan_layout;

/* The fast tier's word to the exact one, in scratch. */
typedef struct {
    tsum_flags flags;
    unsigned char is_uncertain[TSUM_LINE_MARKS];
} tsum_scan_marks;

/* A tier's memory, if it cuts lines into chunks: see relay.cuh. */
typedef struct {
    unsigned *tickets; /* 0 at first */
    uint64_t *slots;   /* likewise */
    uint64_t *digits;  /* the exact tier's totals, which a slot announces */
} tsum_scan_relay;

typedef struct {
    tsum_scan_layout layout;
    bool is_regular; /* the terms are aligned, evenly spaced, and decide alone if they count */
    bool is_plain;   /* and dense, of the kernel's own type, as are the prefixes */
    /* A line's strips begin up to this many terms before it, so that they fill out's sectors. */
    int skew_mask;
    tsum_range digits; /* that the exact tier keeps */
    tsum_scan_relay relay;
    tsum_scan_marks *marks;
    tsum_source source;
    int other_part;
    tsum_finish finish;
    char *out;
    tsum_scan_prelude start; /* along the kept axes, it has y's strides */
    tsum_general_plan plan;
} tsum_scan_params;

/* F(name, type, takes_any). A float type's own kernel reads and writes that type, regularly, and
 * has no start. The wide one takes all else that rounds. */
#define TSUM_ROUNDED_SCANS(F)                                                                      \
    F(f16, TRUESUM_F16, false)                                                                     \
    F(bf16, TRUESUM_BF16, false)                                                                   \
    F(f32, TRUESUM_F32, false)                                                                     \
    F(f64, TRUESUM_F64, false)                                                                     \
    F(wide, TRUESUM_F64, true)
#define TSUM_SCANS(F) TSUM_ROUNDED_SCANS(F) F(integers, TRUESUM_U64, true)
