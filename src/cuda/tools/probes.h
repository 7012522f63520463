/* What the measuring kernels and their launcher share. Compiles as C and as CUDA. */
#pragma once

#include <stdint.h>

typedef struct {
    void *memory;    /* aligned to 16 bytes */
    int64_t vectors; /* of 16 bytes */
    unsigned *sink;  /* may be overwritten */
    int binades;     /* over which a fill spreads its values, at most 64 */
} tsum_probe;
