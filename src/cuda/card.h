/* What the choice of a kernel needs to know of a GPU. */
#ifndef TSUM_CUDA_CARD_H
#define TSUM_CUDA_CARD_H

#include "exact/types.h"

typedef struct {
    char name[96];
    int major;
    int minor;
    int sm_count;
    int l2_bytes;
    int sm_khz;
    int memory_khz;
    int bus_bits;
    bool slow_fp64; /* or TRUESUM_CUDA_PATH=integer asks to treat it so */
} tsum_card;

#endif
