// The threads of a block that share one line of a scan.
#pragma once

#include "cuda/device/interval.cuh"
#include "cuda/device/scan.h"

namespace tsum {

// A sum modulo 2^64.
struct Wrapped {
    uint64_t value = 0;

    TSUM_DEVICE void merge(const Wrapped &other) { value += other.value; }
};

TSUM_DEVICE Wrapped from_lane(Wrapped sum, int source) {
    return {__shfl_sync(ALL_LANES, sum.value, source)};
}

TSUM_DEVICE Interval<1> from_lane(const Interval<1> &sum, int source) {
    auto part = [=](double own) { return __shfl_sync(ALL_LANES, own, source); };
    return {{part(sum.lead[0])}, part(sum.low), part(sum.high)};
}

template <class Sum> struct Scanned {
    Sum before; // of the members before this one
    Sum total;
};

struct Team {
    int spacing_bits;
    int depth_bits;

    TSUM_DEVICE int size() const { return 1 << depth_bits; }
    TSUM_DEVICE int member() const { return threadIdx.x >> spacing_bits & (size() - 1); }

    TSUM_DEVICE int64_t line_in(int64_t group) const {
        int outer = threadIdx.x >> (spacing_bits + depth_bits);
        return group * (blockDim.x >> depth_bits) +
               (outer << spacing_bits | (threadIdx.x & (spacing() - 1)));
    }

    // The members that are in this warp.
    TSUM_DEVICE Team in_warp() const {
        return {spacing_bits, min(depth_bits, TSUM_WARP_BITS - spacing_bits)};
    }

    // The whole block calls it, or if the team lies in a warp, that warp.
    template <class Sum> TSUM_DEVICE Scanned<Sum> scan(Sum through) const {
        int threads = spacing() << depth_bits;
        int lanes = min(threads, TSUM_WARP);
        int place = lane() & (lanes - 1);
        for (int distance = spacing(); distance < lanes; distance *= 2) {
            Sum earlier = from_lane(through, lane() - distance);
            if (place >= distance) through.merge(earlier);
        }
        Scanned<Sum> sums = {from_lane(through, lane() - spacing()),
                             from_lane(through, lane() | (lanes - spacing()))};
        if (place < spacing()) sums.before = {};
        if (threads > TSUM_WARP) join_warps(sums, threads / TSUM_WARP);
        return sums;
    }

  private:
    TSUM_DEVICE int spacing() const { return 1 << spacing_bits; }

    template <class Sum> TSUM_DEVICE void join_warps(Scanned<Sum> &sums, int count) const {
        __shared__ uint64_t room[TSUM_TILE_THREADS * sizeof(Sum) / sizeof(uint64_t)];
        Sum *totals = reinterpret_cast<Sum *>(room);
        __syncthreads();
        if (lane() < spacing()) totals[threadIdx.x] = sums.total;
        __syncthreads();
        totals += (warp() & -count) * TSUM_WARP + (lane() & (spacing() - 1));
        Sum earlier = {};
        sums.total = totals[0];
#pragma unroll 1
        for (int w = 1; w < count; w++) {
            if (w == (warp() & (count - 1))) earlier = sums.total;
            sums.total.merge(totals[w * TSUM_WARP]);
        }
        sums.before.merge(earlier);
    }
};

TSUM_DEVICE Team team_of(const tsum_scan_params &params) {
    return {params.layout.spacing_bits, params.layout.depth_bits};
}

} // namespace tsum
