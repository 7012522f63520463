// The general walk over plain terms.
#include "cuda/device/kernel.cuh"
#include "cuda/walks/general.cuh"

namespace tsum {

template <class T> TSUM_DEVICE void general(const tsum_general_params &params) {
    walk_tiles<T>(params, Bins<T>::COUNT, [&](const Assignment<T> &mine) {
        TileTotal<T> total(mine.rows, mine.tile_bits);
        mine.template for_each_batch<BINNED_BATCH<T>>(params, [&](int count, auto addresses) {
            add_to_tile(total, params.source, params.aligned, params.teams.warps, count, addresses);
        });
        mine.finish(params, total);
    });
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(general, name, type, kind, tsum_general_params, TSUM_TILE_THREADS,                 \
                tsum_general_blocks_per_sm(false))
TSUM_GENERAL_TERMS(KERNEL)
