// The sum of the totals of a warp's threads, or of a block's, for blocks of any shape and size.
#pragma once

#include "cell.cuh"
#include "running.cuh"

namespace truesum::detail {

constexpr unsigned WARP_LANES = 32;

TSUM_DEVICE unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

TSUM_DEVICE unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// Lane 0 gets the merged parts of the first `count` lanes, of which there are at most `most`.
template <class Part> TSUM_DEVICE Part merge_first_lanes(Part part, unsigned count, unsigned most) {
    unsigned lane = thread_rank() % WARP_LANES;
#pragma unroll
    for (unsigned distance = 1; distance < WARP_LANES; distance *= 2) {
        if (distance >= most) break;
        Part other = part.of_lane(distance);
        if (lane + distance < count) part.merge(other);
    }
    return part;
}

// A team merges its threads' parts, and gives every thread the bits of their result.
// One thread's bits serve all, since bounds merged in another order could give another verdict.
struct Warp {
    template <class Part> static TSUM_DEVICE Part merge(Part part) {
        unsigned lanes = block_threads() - thread_rank() / WARP_LANES * WARP_LANES;
        return merge_first_lanes(part, lanes, WARP_LANES);
    }

    template <class Part> static TSUM_DEVICE uint64_t reduce(Part part) {
        return __shfl_sync(ALL_LANES, merge(part).result(), 0);
    }
};

struct Block {
    // Each field is written only after a barrier that its last readers have passed, so calls may
    // follow each other at once.
    struct Shared {
        double parts[WARP_LANES * sizeof(Interval<1>) / sizeof(double)];
        uint64_t result;
    };

    static TSUM_DEVICE Shared &shared() {
        __shared__ Shared memory;
        return memory;
    }

    template <class Part> static TSUM_DEVICE uint64_t reduce(Part part) {
        static_assert(WARP_LANES * sizeof(Part) <= sizeof(Shared::parts), "the parts do not fit");
        auto *parts = reinterpret_cast<Part *>(shared().parts);
        unsigned rank = thread_rank();
        unsigned warps = (block_threads() + WARP_LANES - 1) / WARP_LANES;
        part = Warp::merge(part);
        if (rank % WARP_LANES == 0) parts[rank / WARP_LANES] = part;
        __syncthreads();
        if (rank < WARP_LANES) {
            uint64_t bits =
                merge_first_lanes(parts[rank < warps ? rank : 0], warps, warps).result();
            if (rank == 0) shared().result = bits;
        }
        __syncthreads();
        return shared().result;
    }
};

// The two kinds of part: an integer or a set, and bounds on a sum.
template <bool IS_SET> struct Word {
    uint64_t bits;

    TSUM_DEVICE Word of_lane(int distance) const { return {exchange(bits, distance)}; }
    TSUM_DEVICE void merge(Word other) { bits = IS_SET ? bits | other.bits : bits + other.bits; }
    TSUM_DEVICE uint64_t result() const { return bits; }
};

template <class T> struct Bracket {
    Bounds<T> sum;

    TSUM_DEVICE Bracket of_lane(int distance) const { return {sum.of_lane(distance)}; }
    TSUM_DEVICE void merge(const Bracket &other) { sum.merge(other.sum); }
    TSUM_DEVICE uint64_t result() const {
        Ends ends = {sum.low, sum.high};
        if constexpr (Float<T>::IS_DOUBLE) ends = join_lead(sum.lead[0], sum.low, sum.high, true);
        return ends.round([](double value) { return nearest_in(Float<T>::format(), value); });
    }
};

// A thread's total in words that are not carried. Those of 2^32 terms can be added up.
template <class T> struct Words {
    int64_t words[Digits<T>::COUNT] = {};
    unsigned specials = 0;

    TSUM_DEVICE void add_word(unsigned digit, int64_t word) {
        if (digit < Digits<T>::COUNT) words[digit] += word;
    }
    TSUM_DEVICE void add_specials(unsigned set) { specials |= set; }
};

template <class Team, class T> __device__ __noinline__ T sum_words(const Words<T> &mine) {
    auto specials = unsigned(Team::reduce(Word<true>{mine.specials}));
    tsum_scan scan = tsum_scan_start(Float<T>::FIRST_DIGIT);
#pragma unroll 1
    for (unsigned digit = 0; digit < Digits<T>::COUNT && !specials; digit++)
        tsum_scan_push(&scan, Team::reduce(Word<false>{uint64_t(mine.words[digit])}));
    return round_scan<T>(scan, specials);
}

// The bounds nearly always settle the result. If not, the team adds up its digits.
template <class Team, class T> TSUM_DEVICE T team_sum(const Running<T> &mine) {
    uint64_t bits = Team::reduce(Bracket<T>{mine.bounds()});
    if (__builtin_expect(bits != UNCERTAIN, 1)) return from_bits<T>(bits);
    Words<T> words;
    mine.add_to(words);
    return sum_words<Team>(words);
}

} // namespace truesum::detail
