// How the blocks that take the chunks of a line hand their totals on, within one launch.
//
// A block draws a ticket for its chunk, and waits only for chunks with lower tickets. Their blocks
// are running already, so however the card schedules blocks, waiting cannot deadlock.
#pragma once

#include "cuda/device/scan_team.cuh"

namespace tsum {

// What a block is to do next: one chunk of each line of a group.
struct Turn {
    int64_t group;
    int chunk;
};

// The whole block calls it, once for each of the grid's items, with a barrier between two calls.
TSUM_DEVICE Turn take_turn(const tsum_scan_params &params, int64_t item) {
    __shared__ unsigned ticket;
    if (params.layout.chunks == 1) return {item, 0};
    if (threadIdx.x == 0) ticket = atomicAdd(params.relay.tickets, 1);
    __syncthreads();
    auto groups = unsigned(params.layout.groups);
    return {ticket % groups, int(ticket / groups)};
}

// A slot is 0 until its word is posted, so each word announces itself, and needs no fence. Words
// are stored with this bit flipped, and none is this bit alone.
constexpr uint64_t POSTED = uint64_t(1) << 63;

template <int COUNT> TSUM_DEVICE void post(uint64_t *slots, const uint64_t (&words)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) static_cast<volatile uint64_t *>(slots)[i] = words[i] ^ POSTED;
}

template <int COUNT> TSUM_DEVICE void collect(const uint64_t *slots, uint64_t (&words)[COUNT]) {
    for (bool has_all = false; !has_all;) {
        has_all = true;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            words[i] = static_cast<const volatile uint64_t *>(slots)[i] ^ POSTED;
            has_all &= words[i] != POSTED;
        }
    }
}

} // namespace tsum
