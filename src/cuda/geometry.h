/* How the flat walk is laid over a card. No choice here can change a bit of a result. */
#ifndef TSUM_CUDA_GEOMETRY_H
#define TSUM_CUDA_GEOMETRY_H

#include "cuda/card.h"

typedef struct {
    int threads;      /* in a block: a multiple of 32, up to TSUM_FLAT_MAX_THREADS */
    int batches;      /* of 64 bytes, for each thread; raised if the grid would pass its cap */
    bool evict_first; /* the load policy */
} tsum_geometry;

tsum_geometry tsum_default_geometry(const tsum_card *card, int64_t bytes);

/* The forced geometry, or else the tuned one, or else the default. */
tsum_geometry tsum_choose_geometry(const tsum_card *card, int64_t bytes);

/* For the tuner and for tests: this thread's calls use *geometry, until NULL is given. */
void tsum_force_geometry(const tsum_geometry *geometry);

#endif
