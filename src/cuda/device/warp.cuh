// Device primitives: mostly reductions across a whole warp, whose result every lane gets.
#pragma once

#include "cuda/device/params.h"
#include "truesum_detail/instructions.cuh"

namespace tsum {

using truesum::detail::exchange;

TSUM_DEVICE int lane() { return threadIdx.x % TSUM_WARP; }
TSUM_DEVICE int warp() { return threadIdx.x / TSUM_WARP; }
TSUM_DEVICE int warps() { return blockDim.x / TSUM_WARP; }

// Among the lanes that are equal modulo `spacing`, a power of two.
template <class T> TSUM_DEVICE T sum_of_lanes(T value, int spacing = 1) {
    for (int distance = spacing; distance < TSUM_WARP; distance *= 2)
        value += exchange(value, distance);
    return value;
}

TSUM_DEVICE unsigned union_of_lanes(unsigned set, int spacing = 1) {
    for (int distance = spacing; distance < TSUM_WARP; distance *= 2)
        set |= exchange(set, distance);
    return set;
}

// Each value is below 2^58 in magnitude.
TSUM_DEVICE int64_t warp_sum(int64_t value) {
#if __CUDA_ARCH__ >= 800
    constexpr int PIECE = 24;
    constexpr int MASK = (1 << PIECE) - 1;
    int64_t low = __reduce_add_sync(ALL_LANES, int(value) & MASK);
    int64_t middle = __reduce_add_sync(ALL_LANES, int(value >> PIECE) & MASK);
    int64_t high = __reduce_add_sync(ALL_LANES, int(value >> 2 * PIECE));
    return low + (middle + high * (1 << PIECE)) * (1 << PIECE);
#else
    return sum_of_lanes(value);
#endif
}

TSUM_DEVICE int warp_max(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    for (int distance = 1; distance < TSUM_WARP; distance *= 2)
        value = max(value, exchange(value, distance));
    return value;
#endif
}

TSUM_DEVICE int warp_min(int value) { return -warp_max(-value); }

TSUM_DEVICE uint64_t atomic_add(uint64_t *word, uint64_t value) {
    return atomicAdd(reinterpret_cast<unsigned long long *>(word), (unsigned long long)value);
}

TSUM_DEVICE void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

} // namespace tsum
