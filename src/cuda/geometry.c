#include "cuda/geometry.h"

#include "cuda/tuning.h"

static _Thread_local const tsum_geometry *forced;

void tsum_force_geometry(const tsum_geometry *geometry) { forced = geometry; }

tsum_geometry tsum_default_geometry(const tsum_card *card, int64_t bytes) {
    enum { THREADS = 512, BATCH_BYTES = 64, MOST_BATCHES = 4, BLOCKS_PER_SM = 2 };
    int64_t one_wave = (int64_t)card->sm_count * BLOCKS_PER_SM * THREADS * BATCH_BYTES;
    /* Evict-first loads spare the dirty lines in L2, but slow a read of many times its size. */
    return (tsum_geometry){THREADS, (int)tsum_min(tsum_ceil_div(bytes + 1, one_wave), MOST_BATCHES),
                           bytes <= 10 * (int64_t)card->l2_bytes};
}

tsum_geometry tsum_choose_geometry(const tsum_card *card, int64_t bytes) {
    if (forced) return *forced;
    tsum_geometry tuned = tsum_tuned_choice(card, bytes).geometry;
    return tuned.threads ? tuned : tsum_default_geometry(card, bytes);
}
