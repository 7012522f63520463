// A block's exact total, and how the blocks that share an output combine theirs with no fence.
//
// Each block adds (digit << TSUM_ARRIVAL_BITS) + 1 to every global word, so each word counts its
// own arrivals. The block that completes word 0 finishes. Every other block has by then begun its
// adds, so waiting for the remaining words cannot deadlock.
#pragma once

#include "cuda/device/bins.cuh"
#include "cuda/device/certify.cuh"
#include "cuda/device/finish.cuh"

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
    TSUM_DEVICE void prepare(const Destination &to, unsigned part) {
        // Otherwise the last block's tail would wait for these to come from memory. Prefetches of
        // one line queue up with its atomics, so only the first wave or so makes them.
        constexpr unsigned PREFETCHING_PARTS = 512;
        if (part < PREFETCHING_PARTS) {
            if (to.parts > 1 && threadIdx.x < ALL_WORDS) prefetch(to.shared_words + threadIdx.x);
            if (threadIdx.x == 0) prefetch(to.out);
        }
        clear_bins(rows, Bins<T>::COUNT, threadIdx.x, blockDim.x);
        if (threadIdx.x == 0) words[SKIPPED] = words[SPECIALS] = 0;
    }

    // The whole block calls this, each thread with what it skipped.
    TSUM_DEVICE void deliver(const Bins<T> &bins, int64_t skipped, const Destination &to) {
        if (__builtin_expect((skipped | bins.specials()) != 0, 0))
            add_tallies(skipped, bins.specials());
        __syncthreads();
#pragma unroll 1
        for (int i = warp(); i < T::WORDS; i += warps()) {
            int64_t word = warp_sum(bins.word(i));
            if (lane() == 0) words[i] = word;
        }
        __syncthreads();
        if (warp() != 0) return;
        int64_t mine[PER_LANE];
#pragma unroll
        for (int k = 0; k < PER_LANE; k++) mine[k] = contribution(k * TSUM_WARP + lane());
        if (to.parts == 1 || combine(mine, to)) finish(mine, to);
    }

  private:
    static constexpr int FIELD = TSUM_MAX_PARTS;
    // Lane l of the finishing warp holds words l, l + 32 and so on.
    static constexpr int PER_LANE = (ALL_WORDS + TSUM_WARP - 1) / TSUM_WARP;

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
        int64_t word = i < ALL_WORDS ? words[i] : 0;
        int64_t below = i > 0 && i < T::WORDS ? words[i - 1] : 0;
        return (i < T::WORDS ? tsum_low_digit(word) : word) + tsum_carry_out(below);
    }

    // Scratch that was not zero would never complete. Hanging would hide that, so it traps.
    static __device__ __noinline__ uint64_t await(const uint64_t *word, uint64_t seen, int parts) {
        constexpr int MAX_POLLS = 1 << 26;
#pragma unroll 1
        for (int polls = 0; int(seen & FIELD) != parts; polls++) {
            if (polls == MAX_POLLS) __trap();
            seen = *static_cast<const volatile uint64_t *>(word);
        }
        return seen;
    }

    // True in the one block that then holds the total of all.
    static TSUM_DEVICE bool combine(int64_t (&mine)[PER_LANE], const Destination &to) {
        uint64_t *shared = to.shared_words + lane();
        uint64_t seen[PER_LANE];
#pragma unroll
        for (int k = 0; k < PER_LANE; k++) {
            seen[k] = (uint64_t(mine[k]) << TSUM_ARRIVAL_BITS) + 1;
            if (k * TSUM_WARP + lane() < ALL_WORDS)
                seen[k] += atomic_add(shared + k * TSUM_WARP, seen[k]);
        }
        if (__shfl_sync(ALL_LANES, int(seen[0] & FIELD), 0) < to.parts) return false;
#pragma unroll
        for (int k = 0; k < PER_LANE; k++) {
            if (k * TSUM_WARP + lane() >= ALL_WORDS) continue;
            if (__builtin_expect(int(seen[k] & FIELD) != to.parts, 0))
                seen[k] = await(shared + k * TSUM_WARP, seen[k], to.parts);
            shared[k * TSUM_WARP] = 0;
            mine[k] = int64_t(seen[k]) >> TSUM_ARRIVAL_BITS;
        }
        return true;
    }

    static TSUM_DEVICE int64_t tally_word(const int64_t (&mine)[PER_LANE], int index) {
        return __shfl_sync(ALL_LANES, mine[index / TSUM_WARP], index % TSUM_WARP);
    }

    // Exact, as a word is below 2^47, or else not finite.
    static TSUM_DEVICE double weighted(int64_t word, int index) {
        constexpr int BIAS = DBL_MAX_EXP - 1;
        int field = tsum_digit_exponent(T::FIRST_DIGIT + index) + BIAS;
        double value = double(word) * __hiloint2double(int(unsigned(field) << 20), 0);
        if (T::IS_F64 && (field < 1 || field > 2 * BIAS)) value = word ? NAN : 0;
        return index < T::WORDS ? value : 0;
    }

    // The last block's tail is all latency, and an interval across the lanes is the shortest way.
    static TSUM_DEVICE bool finish_by_interval(const int64_t (&mine)[PER_LANE],
                                               const Destination &to) {
        Estimate<T> sum;
        sum.low = sum.high = T::IS_F64 ? 0 : weighted(mine[0], lane());
#pragma unroll
        for (int k = T::IS_F64 ? 0 : 1; k < PER_LANE; k++)
            sum.add_value(weighted(mine[k], k * TSUM_WARP + lane()));
        sum.merge_lanes(T::WORDS <= TSUM_WARP / 2 ? TSUM_WARP / 2 : TSUM_WARP);
        int64_t count = to.terms - tally_word(mine, SKIPPED);
        bool is_finite = tally_word(mine, SPECIALS) == 0;
        bool is_done = lane() == 0 && is_finite && tsum_finish_rounds(to.finish) &&
                       certify<T>(sum, count, to.finish, to.out);
        return __any_sync(ALL_LANES, is_done);
    }

    TSUM_DEVICE void finish(const int64_t (&mine)[PER_LANE], const Destination &to) {
        if constexpr (!T::IS_INTEGER)
            if (__builtin_expect(finish_by_interval(mine, to), 1)) return;
        __syncwarp();
#pragma unroll
        for (int k = 0; k < PER_LANE; k++)
            if (k * TSUM_WARP + lane() < ALL_WORDS) words[k * TSUM_WARP + lane()] = mine[k];
        __syncwarp();
        int64_t count = to.terms - words[SKIPPED];
        tsum_tally tally = {count, T::KIND == TSUM_SQUARE ? count : 0, collect(words[SPECIALS])};
        finish_words(words, T::FIRST_DIGIT, T::WORDS, tally, to.finish, to.out);
    }
};

} // namespace tsum
