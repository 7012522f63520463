#include "cuda/geometry.h"

#include "cuda/device/params.h"
#include "cuda/tuning.h"

static _Thread_local const tsum_geometry *forced;

void tsum_force_geometry(const tsum_geometry *geometry) { forced = geometry; }

/* An H100's memory feeds an SM 13 bytes a clock, and an H200's 18. */
static bool memory_outruns_short_blocks(const tsum_card *card) {
    enum { MAX_BYTES_PER_CLOCK = 15 };
    int64_t bytes_per_ms = 2 * (int64_t)card->memory_khz * card->bus_bits / 8;
    return bytes_per_ms > (int64_t)MAX_BYTES_PER_CLOCK * card->sm_count * card->sm_khz;
}

tsum_geometry tsum_default_geometry(const tsum_card *card, int64_t bytes) {
    enum { THREADS = 512, BLOCKS_PER_SM = 2, LONG_BATCHES = 16 };
    /* Evict-first loads spare the dirty lines in L2, but slow a read of many times its size. */
    bool evict_first = bytes <= 16 * (int64_t)card->l2_bytes;
    /* Blocks of one batch are 7% faster than one wave on an H100, and 10% slower on an H200. */
    if (!memory_outruns_short_blocks(card))
        return (tsum_geometry){evict_first ? THREADS : 2 * THREADS, evict_first ? 1 : 2,
                               evict_first};
    int64_t one_wave = (int64_t)card->sm_count * BLOCKS_PER_SM * THREADS * TSUM_BATCH_BYTES;
    int64_t batches = evict_first ? tsum_ceil_div(tsum_max(bytes, 1), one_wave) : LONG_BATCHES;
    return (tsum_geometry){THREADS, (int)batches, evict_first};
}

tsum_geometry tsum_choose_geometry(const tsum_card *card, int64_t bytes) {
    if (forced) return *forced;
    tsum_geometry tuned = tsum_tuned_choice(card, bytes).geometry;
    return tuned.threads ? tuned : tsum_default_geometry(card, bytes);
}
