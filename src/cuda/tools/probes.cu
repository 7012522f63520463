// Kernels for measuring: a delay, a fill and the read floor.
#include "cuda/tools/probes.h"

namespace {

// The store is all but never made. It is there so that the loads cannot be dropped.
template <int VECTORS, bool EVICT_FIRST> __device__ void only_load(const tsum_probe &probe) {
    const uint4 *vectors = static_cast<const uint4 *>(probe.memory);
    unsigned mixed = 0;
    uint4 loaded[VECTORS] = {};
#pragma unroll
    for (int k = 0; k < VECTORS; k++)
        if (int64_t i = (int64_t(blockIdx.x) * VECTORS + k) * blockDim.x + threadIdx.x;
            i < probe.vectors)
            loaded[k] = EVICT_FIRST ? __ldcs(vectors + i) : __ldg(vectors + i);
#pragma unroll
    for (const uint4 &vector : loaded) mixed ^= vector.x ^ vector.y ^ vector.z ^ vector.w;
    if (mixed == 0x9E3779B9) *probe.sink = mixed;
}

// A positive float with a scrambled significand, in one of `binades` binades from 1 up.
__device__ unsigned scrambled_float(unsigned index, unsigned binades) {
    constexpr unsigned GOLDEN_RATIO = 0x9E3779B9, ONE = 0x3F800000, BINADE = 1 << 23;
    unsigned hash = index * GOLDEN_RATIO;
    return ONE + __umulhi((hash ^ hash >> 15) * GOLDEN_RATIO, binades * BINADE);
}

} // namespace

extern "C" {

__global__ void probe_spin(int64_t cycles) {
    for (int64_t start = clock64(); clock64() - start < cycles;) {}
}

__global__ void probe_fill(tsum_probe probe) {
    int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    auto value = [&](int lane) { return scrambled_float(4 * i + lane, probe.binades); };
    if (i < probe.vectors)
        static_cast<uint4 *>(probe.memory)[i] = {value(0), value(1), value(2), value(3)};
}

// By the vectors that a thread loads.
__global__ void probe_read_1(tsum_probe probe) { only_load<1, true>(probe); }
__global__ void probe_read_2(tsum_probe probe) { only_load<2, true>(probe); }
__global__ void probe_read_4(tsum_probe probe) { only_load<4, true>(probe); }
__global__ void probe_read_4_plain(tsum_probe probe) { only_load<4, false>(probe); }
}
