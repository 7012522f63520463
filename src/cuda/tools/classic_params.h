/* What the classic kernels and their launcher share. Compiles as C and as CUDA. */
#pragma once

#include <stdint.h>

enum {
    TSUM_CLASSIC_THREADS = 256,
    TSUM_LAST_BLOCK_THREADS = 512,
    TSUM_TWO_PASS_THREADS = 128,
    TSUM_CLASSIC_TILE = 4 * TSUM_CLASSIC_THREADS, /* the values in one float4 for each thread */
    TSUM_UNROLLED_TILES = 25
};

/* The head of the scratch. The partial sums follow it. */
typedef struct {
    double total;
    unsigned ticket;
} tsum_classic_state;

typedef struct {
    const float *x;
    int64_t n;
    float *out;
    tsum_classic_state *state;
    int partials; /* how many the first of two passes leaves, or 0 if it finishes alone */
} tsum_classic_task;
