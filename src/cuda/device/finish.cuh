// The finish, by one warp, of a total held in integer words.
#pragma once

#include "cuda/device/output.cuh"

namespace tsum {

// An accumulator's words, dealt out in order: lane l holds those from l * PER_LANE.
struct LaneWords {
    static constexpr int PER_LANE = (TRUESUM_ACC_WORDS + TSUM_WARP - 1) / TSUM_WARP;
    int64_t word[PER_LANE];

    static TSUM_DEVICE int index(int i) { return lane() * PER_LANE + i; }

    // Digits first to end come from `read`, and the others are 0.
    template <class Read> static TSUM_DEVICE LaneWords gather(int first, int end, Read read) {
        LaneWords words;
#pragma unroll
        for (int i = 0; i < PER_LANE; i++)
            words.word[i] = index(i) >= first && index(i) < end ? read(index(i)) : 0;
        return words;
    }

    // Each word of *this is below 2^62; those of `other` may be anything.
    TSUM_DEVICE void add_and_carry(const LaneWords &other) {
        int64_t carry = 0;
#pragma unroll
        for (int i = 0; i < PER_LANE; i++) {
            carry += word[i];
            word[i] = tsum_carry_step(other.word[i], &carry);
        }
        // Balanced digits seldom pass a carry on, so this mostly runs once.
        while (__any_sync(ALL_LANES, carry != 0)) {
            carry = __shfl_up_sync(ALL_LANES, carry, 1);
            if (lane() == 0) carry = 0;
#pragma unroll
            for (int i = 0; i < PER_LANE; i++) word[i] = tsum_carry_step(word[i], &carry);
        }
    }
};

TSUM_DEVICE void finish_into_acc(LaneWords total, tsum_tally tally, tsum_finish finish, char *out) {
    auto *acc = reinterpret_cast<int64_t *>(out);
    if (finish.negate) {
        tally.specials = tsum_negate_specials(tally.specials);
#pragma unroll
        for (int64_t &word : total.word) word = -word;
    }
    bool adds = finish.kind == TSUM_ADD_TO_ACC;
    LaneWords held = LaneWords::gather(0, adds ? TSUM_DIGITS : 0, [&](int i) { return acc[i]; });
    if (adds) tally = tsum_merge_tallies(tsum_read_tally(acc), tally);
    total.add_and_carry(held);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < LaneWords::PER_LANE; i++) {
        int index = LaneWords::index(i);
        if (index < TSUM_DIGITS)
            acc[index] = tally.specials ? 0 : total.word[i];
        else if (index < TRUESUM_ACC_WORDS)
            acc[index] = tsum_tally_word(tally, index);
    }
}

// words[0] is digit `first_digit`.
static __device__ __noinline__ void finish_words(const int64_t *words, int first_digit, int count,
                                                 tsum_tally tally, tsum_finish finish, char *out) {
    if (tsum_finish_is_acc(finish)) {
        auto read = [&](int digit) { return words[digit - first_digit]; };
        finish_into_acc(LaneWords::gather(first_digit, first_digit + count, read), tally, finish,
                        out);
        return;
    }
    int first = count;
    int end = 0;
    uint64_t wrapped = 0;
#pragma unroll 1
    for (int i = lane(); i < count; i += TSUM_WARP) {
        if (words[i] == 0) continue;
        first = min(first, i);
        end = i + 1;
        wrapped += tsum_wrapped_share(words[i], first_digit + i);
    }
    if (finish.kind == TSUM_WRAP) {
        wrapped = sum_of_lanes(wrapped);
        if (lane() == 0) store_integer(out, finish.negate ? -wrapped : wrapped, finish.type);
        return;
    }
    end = warp_max(end);
    first = warp_min(first);
    if (lane() != 0) return;
    tsum_scan scan = tsum_scan_start(first_digit + first);
#pragma unroll 1
    for (int i = first; i < end; i++) tsum_scan_push(&scan, words[i]);
    store_float(out, tsum_round(tsum_scan_end(&scan), tally, finish), finish.type);
}

} // namespace tsum
