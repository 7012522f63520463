// A block's exact total, and how the blocks that share an output combine theirs with no fence.
//
// Each block adds (digit << TSUM_ARRIVAL_BITS) + 1 to every global word, so each word counts its
// own arrivals. The block that completes word 0 finishes. Every other block has by then begun its
// adds, so waiting for the remaining words cannot deadlock.
#pragma once

#include "cuda/kernels/bins.cuh"
#include "cuda/kernels/certify.cuh"
#include "cuda/kernels/finish.cuh"

namespace tsum {

// A block's word is below 2^61, so its low digit plus its neighbour's carry is below 2^32.
static_assert(TSUM_DIGIT_BITS + 2 * TSUM_ARRIVAL_BITS <= 63, "the sum of digits could overflow");
static_assert(4 * TSUM_ARRIVAL_BITS <= 63, "three tallies and the arrivals must fit a word");

// Where a block's total goes.
struct Destination {
    uint64_t *shared_words; // all zeros; unused if there is one part
    int parts;
    int64_t terms; // in all the parts, skipped or not
    tsum_finish finish;
    char *out;
};

// Lives in shared memory.
template <class T> struct BlockTotal {
    static constexpr int SKIPPED = T::WORDS;
    static constexpr int SPECIALS = T::WORDS + 1;
    static constexpr int ALL_WORDS = T::WORDS + TSUM_TALLY_WORDS;

    alignas(16) int rows[Bins<T>::COUNT];
    int64_t words[ALL_WORDS];

    // A barrier must follow.
    TSUM_DEVICE void clear() {
        Bins<T>::clear(rows, threadIdx.x, blockDim.x);
        if (threadIdx.x == 0) words[SKIPPED] = words[SPECIALS] = 0;
    }

    // The whole block calls this, each thread with what it skipped.
    TSUM_DEVICE void deliver(const Bins<T> &bins, int64_t skipped, const Destination &to) {
        if (skipped | bins.specials) add_tallies(skipped, bins.specials);
        __syncthreads();
#pragma unroll 1
        for (int i = warp(); i < T::WORDS; i += warps()) {
            int64_t word = warp_sum(bins.word(i));
            if (lane() == 0) words[i] = word;
        }
        __syncthreads();
        if (warp() == 0 && (to.parts == 1 || combine(to))) finish(to);
    }

  private:
    static constexpr int FIELD = TSUM_MOST_PARTS;

    // Each kind of special has a field of its own, so that the blocks' sets can be added.
    static TSUM_DEVICE uint64_t spread(unsigned specials) {
        return (specials & TSUM_NAN ? 1 : 0) |
               uint64_t(specials & TSUM_PLUS_INF ? 1 : 0) << TSUM_ARRIVAL_BITS |
               uint64_t(specials & TSUM_MINUS_INF ? 1 : 0) << 2 * TSUM_ARRIVAL_BITS;
    }

    static TSUM_DEVICE unsigned collect(int64_t fields) {
        return (fields & FIELD ? TSUM_NAN : 0) |
               (fields >> TSUM_ARRIVAL_BITS & FIELD ? TSUM_PLUS_INF : 0) |
               (fields >> 2 * TSUM_ARRIVAL_BITS ? TSUM_MINUS_INF : 0);
    }

    __device__ __noinline__ void add_tallies(int64_t skipped, unsigned specials) {
        // In two halves, as only 32-bit shared atomics are native.
        auto *halves = reinterpret_cast<unsigned *>(words + SKIPPED);
        unsigned before = atomicAdd(halves, unsigned(skipped));
        unsigned high = unsigned((skipped + before) >> 32);
        if (high) atomicAdd(halves + 1, high);
        static_assert(2 * TSUM_ARRIVAL_BITS < 32, "a block's set must fit the low half");
        if (specials)
            atomicOr(reinterpret_cast<unsigned *>(words + SPECIALS), unsigned(spread(specials)));
    }

    TSUM_DEVICE int64_t contribution(int i) const {
        if (i >= T::WORDS) return words[i];
        return tsum_low_digit(words[i]) + (i ? tsum_carry_out(words[i - 1]) : 0);
    }

    // Scratch that was not zero would never complete. Hanging would hide that, so it traps.
    static TSUM_DEVICE uint64_t await(const uint64_t *word, uint64_t seen, int parts) {
        constexpr int MOST_POLLS = 1 << 26;
#pragma unroll 1
        for (int polls = 0; int(seen & FIELD) != parts; polls++) {
            if (polls == MOST_POLLS) __trap();
            seen = *static_cast<const volatile uint64_t *>(word);
        }
        return seen;
    }

    // True in the one block that then holds the total of all.
    TSUM_DEVICE bool combine(const Destination &to) {
        constexpr int PER_LANE = (ALL_WORDS + TSUM_WARP - 1) / TSUM_WARP;
        uint64_t seen[PER_LANE] = {};
#pragma unroll
        for (int k = 0; k < PER_LANE; k++) {
            int i = k * TSUM_WARP + lane();
            if (i >= ALL_WORDS) continue;
            uint64_t mine = (uint64_t(contribution(i)) << TSUM_ARRIVAL_BITS) + 1;
            seen[k] = atomic_add(to.shared_words + i, mine) + mine;
        }
        int arrivals = __shfl_sync(ALL_LANES, int(seen[0] & FIELD), 0);
        if (arrivals < to.parts) return false;
        __syncwarp();
#pragma unroll
        for (int k = 0; k < PER_LANE; k++) {
            int i = k * TSUM_WARP + lane();
            if (i >= ALL_WORDS) continue;
            words[i] = int64_t(await(to.shared_words + i, seen[k], to.parts)) >> TSUM_ARRIVAL_BITS;
            to.shared_words[i] = 0;
        }
        __syncwarp();
        return true;
    }

    // The last block's tail is all latency, and a bracket across the lanes is the shortest way.
    TSUM_DEVICE uint64_t estimate(int64_t count, const tsum_finish &finish) const {
        static_assert(T::WORDS <= TSUM_WARP, "each lane takes a word");
        long long word = lane() < T::WORDS ? words[lane()] : 0;
        int exponent = tsum_digit_exponent(T::FIRST_DIGIT + min(lane(), T::WORDS));
        double weight = __hiloint2double((exponent + DBL_MAX_EXP - 1) << 20, 0);
        Bracket<0> sum;
        sum.low = __ll2double_rd(word) * weight;
        sum.high = __ll2double_ru(word) * weight;
        sum.merge_lanes(T::WORDS <= TSUM_WARP / 2 ? TSUM_WARP / 2 : TSUM_WARP);
        return __shfl_sync(ALL_LANES, certify(sum, count, finish), 0);
    }

    TSUM_DEVICE void finish(const Destination &to) const {
        int64_t count = to.terms - words[SKIPPED];
        if constexpr (T::IS_NARROW) {
            if (tsum_finish_rounds(to.finish) && !words[SPECIALS]) {
                uint64_t bits = estimate(count, to.finish);
                if (bits != TSUM_UNCERTAIN) {
                    if (lane() == 0) store_float(to.out, bits, to.finish.type);
                    return;
                }
            }
        }
        tsum_tally tally = {count, T::KIND == TSUM_SQUARE ? count : 0, collect(words[SPECIALS])};
        finish_words(words, T::FIRST_DIGIT, T::WORDS, tally, to.finish, to.out);
    }
};

} // namespace tsum
