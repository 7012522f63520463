#include "cuda/geometry.h"

#include "cuda/tuning.h"

static _Thread_local const tsum_geometry *forced;

void tsum_force_geometry(const tsum_geometry *geometry) { forced = geometry; }

tsum_geometry tsum_default_geometry(const tsum_card *card, int64_t bytes) {
    enum { THREADS = 512, BATCH_BYTES = 64, BLOCKS_PER_SM = 2 };
    /* Evict-first loads spare the dirty lines in L2, but slow a read of many times its size. */
    if (bytes > 10 * (int64_t)card->l2_bytes) return (tsum_geometry){2 * THREADS, 2, false};
    /* Short blocks keep memory evenly busy to the end, unless one wave of longer ones does it all.
     */
    int64_t one_wave = (int64_t)card->sm_count * BLOCKS_PER_SM * THREADS * BATCH_BYTES;
    return (tsum_geometry){THREADS, bytes > one_wave && bytes <= 2 * one_wave ? 2 : 1, true};
}

tsum_geometry tsum_choose_geometry(const tsum_card *card, int64_t bytes) {
    if (forced) return *forced;
    tsum_geometry tuned = tsum_tuned_choice(card, bytes).geometry;
    return tuned.threads ? tuned : tsum_default_geometry(card, bytes);
}
