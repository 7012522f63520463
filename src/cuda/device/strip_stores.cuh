// Two ways to store a thread's consecutive vectors. A null address means that it has none.
#pragma once

#include "cuda/device/warp.cuh"

namespace tsum {

struct Alone {
    template <int COUNT> static TSUM_DEVICE void store(const uint4 (&own)[COUNT], char *to) {
        if (!to) return;
#pragma unroll
        for (int v = 0; v < COUNT; v++) __stcs(reinterpret_cast<uint4 *>(to) + v, own[v]);
    }
};

// The whole warp calls it. The vectors pass through shared memory, so that each store fills
// sectors.
struct Together {
    template <int COUNT> static TSUM_DEVICE void store(const uint4 (&own)[COUNT], char *to) {
        uint4 *room = warp_room();
        __syncwarp();
#pragma unroll
        for (int v = 0; v < COUNT; v++) room[slot<COUNT>(lane() * COUNT) ^ v] = own[v];
        __syncwarp();
        room += slot<COUNT>(lane());
#pragma unroll
        for (int turn = 0; turn < COUNT; turn++) {
            int owner = turn * (TSUM_WARP / COUNT) + lane() / COUNT;
            uint4 vector = room[turn * TSUM_WARP];
            if (uintptr_t strip = __shfl_sync(ALL_LANES, uintptr_t(to), owner))
                __stcs(reinterpret_cast<uint4 *>(strip) + lane() % COUNT, vector);
        }
    }

  private:
    static constexpr unsigned WARP_VECTORS = TSUM_WARP * TSUM_BATCH_BYTES / sizeof(uint4);

    static TSUM_DEVICE uint4 *warp_room() {
        __shared__ uint4 room[TSUM_TILE_THREADS / TSUM_WARP * WARP_VECTORS];
        return room + warp() * WARP_VECTORS;
    }

    // Eight vectors span the banks. Shuffling each thread's own keeps both orders free of
    // conflicts.
    template <int COUNT> static TSUM_DEVICE unsigned slot(unsigned vector) {
        return vector ^ (vector / 8 % COUNT);
    }
};

} // namespace tsum
