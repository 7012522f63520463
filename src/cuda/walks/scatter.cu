// The scatter walk. A term is a whole number of its plane's units, so it is added to its bucket by
// an integer atomic, and no order can change the sum. A *cell* is one bucket's word in one plane.
// Each block keeps the cells that it meets first in a table in shared memory. Those are all of them
// if the buckets are few, and the busiest if the keys are skewed.
#include <type_traits>

#include "cuda/device/kernel.cuh"
#include "cuda/device/keys.cuh"
#include "truesum_detail/rows.cuh"

namespace tsum {

template <class Real>
__device__ __noinline__ void add_special(const tsum_scatter_params &params, uint32_t bucket,
                                         Real value) {
    if (isnan(value) && params.job.source.skip_nan) return;
    unsigned special = isnan(value) ? TSUM_NAN : value > 0 ? TSUM_PLUS_INF : TSUM_MINUS_INF;
    auto bit = (unsigned long long)special << TSUM_SPECIALS_SHIFT;
    auto *tally = reinterpret_cast<unsigned long long *>(params.tallies + bucket);
    if (!(__ldcg(tally) & bit)) atomicOr(tally, bit); // looks first, as all may be NaNs
}

// One thread's way to the cells.
template <class T> class Cells {
  public:
    // The whole block calls this, and then flush.
    TSUM_DEVICE explicit Cells(const tsum_scatter_params &params)
        : params(params), counts(params.has_counts || params.job.flags->needs_counts) {
        int words = HEAD + (SUM + WORDS + counts) * params.slots.value;
        for (int i = threadIdx.x; i < words; i += blockDim.x) table()[i] = 0;
        __syncthreads();
    }

    TSUM_DEVICE void add(uint32_t bucket, typename T::Bits bits) {
        if constexpr (!T::IS_INTEGER) {
            auto value = T::template value<std::conditional_t<T::IS_F64, double, float>>(bits);
            if (__builtin_expect(!isfinite(value), 0)) return add_special(params, bucket, value);
        }
        Terms term = place_term(bucket, bits);
        if (term.sum == 0 && !counts) return;
        if (is_unusual(term) != params.takes_unusual) return leave_to_other_pass(term);
        // Sorted keys come in runs, whose atomics would queue, so one cell is held back.
        if (term.cell == held.cell) {
            term.sum += held.sum;
            term.count += held.count;
        } else if (held.count) {
            add_to_table(held);
        }
        held = term;
    }

    TSUM_DEVICE void flush() {
        if (held.count) add_to_table(held);
        __syncthreads();
#pragma unroll 1
        for (uint32_t slot = threadIdx.x; slot < params.slots.value; slot += blockDim.x) {
            if (!field(TAG, slot)) continue;
            Sum sum = int32_t(field(SUM + WORDS - 1, slot));
#pragma unroll
            for (int w = WORDS - 2; w >= 0; w--) sum = sum * WORD + field(SUM + w, slot);
            add_to_memory({sum, field(TAG, slot) - 1, counts ? field(SUM + WORDS, slot) : 0});
        }
        report_planes();
    }

  private:
    static constexpr int TO_HIGH_PIECE = tsum_planes_to_high_piece(T::TYPE);
    static constexpr bool HAS_TWO_PIECES = TO_HIGH_PIECE != 0;
    static constexpr int WORDS = tsum_slot_words(T::TYPE);
    static constexpr int64_t WORD = int64_t(1) << 32;
    static constexpr int TERM_BITS =
        T::IS_INTEGER ? 64 - tsum_digit_exponent(T::FIRST_DIGIT) % TSUM_PLANE_BITS
                      : tsum_format_of(T::TYPE).precision + TSUM_PLANE_BITS - 1;
    static_assert(TERM_BITS - 32 * HAS_TWO_PIECES <= TSUM_PIECE_BITS, "a plane could overflow");
    static_assert(TERM_BITS + 63 - TSUM_PIECE_BITS < 32 * WORDS, "a slot could overflow");

    // The table starts with the block's reach. A slot has a tag, a sum, and perhaps a count.
    enum { HEAD = TSUM_TABLE_HEAD_WORDS, TAG = 0, SUM = 1 };

    using Sum = std::conditional_t<HAS_TWO_PIECES, __int128, int64_t>;

    struct Terms {
        Sum sum;
        uint32_t cell;
        uint32_t count;
    };

    const tsum_scatter_params &params;
    bool counts;
    Terms held = {};
    int lowest_cell = INT32_MAX; // that this thread's terms need in memory
    int highest_cell = -1;

    static TSUM_DEVICE uint32_t *table() {
        extern __shared__ int4 team_memory[];
        return reinterpret_cast<uint32_t *>(team_memory);
    }

    TSUM_DEVICE uint32_t &field(int index, uint32_t slot) const {
        return table()[HEAD + index * params.slots.value + slot];
    }

    TSUM_DEVICE Terms place_term(uint32_t bucket, typename T::Bits bits) const {
        if constexpr (T::IS_NARROW) {
            Scaled<TSUM_PLANE_BITS> scaled(__uint_as_float(bits));
            return {__float2ll_rz(scaled.value), scaled.row * params.buckets.value + bucket, 1};
        } else {
            tsum_term term = T::IS_INTEGER ? tsum_integer_term(bits, params.job.source.type)
                                           : tsum_float_term(bits, tsum_format_of(T::TYPE));
            unsigned position = term.exponent - tsum_digit_exponent(T::FIRST_DIGIT);
            Sum size = Sum(uint64_t(term.magnitude)) << position % TSUM_PLANE_BITS;
            return {term.negative ? -size : size,
                    position / TSUM_PLANE_BITS * params.buckets.value + bucket, 1};
        }
    }

    TSUM_DEVICE void reach(int lowest, int highest) {
        lowest_cell = min(lowest_cell, lowest);
        highest_cell = max(highest_cell, highest);
    }

    // A zero is only counted, and touches no plane.
    TSUM_DEVICE bool is_unusual(const Terms &term) const {
        uint32_t buckets = params.buckets.value;
        return term.sum != 0 && term.cell - params.first_usual * buckets >=
                                    (params.end_usual - params.first_usual) * buckets;
    }

    TSUM_DEVICE void leave_to_other_pass(const Terms &term) {
        if (params.takes_unusual) return;
        raise_flag(params.job.flags->has_unusual_terms);
        reach(term.cell, term.cell + TO_HIGH_PIECE * params.buckets.value);
    }

    TSUM_DEVICE void add_to_table(const Terms &terms) {
        uint32_t slot = terms.cell - tsum_quotient(terms.cell, params.slots) * params.slots.value;
        uint32_t tag = *static_cast<volatile uint32_t *>(&field(TAG, slot));
        if (tag != terms.cell + 1) {
            if (tag == 0) tag = atomicCAS(&field(TAG, slot), 0, terms.cell + 1);
            if (tag != 0 && tag != terms.cell + 1) return add_to_memory(terms);
        }
        add_in_shared<WORDS, 2>(&field(SUM, slot), params.slots.value, terms.sum);
        if (counts) atomicAdd(&field(SUM + WORDS, slot), terms.count);
    }

    TSUM_DEVICE void add_to_cell(uint32_t cell, int64_t piece) {
        if (piece == 0) return;
        atomic_add(reinterpret_cast<uint64_t *>(params.planes) + cell, piece);
        reach(cell, cell);
    }

    TSUM_DEVICE void add_to_memory(const Terms &terms) {
        uint32_t buckets = params.buckets.value;
        // With a signed low piece, a small integer of either sign has no high one.
        int64_t low = HAS_TWO_PIECES ? int32_t(terms.sum) : int64_t(terms.sum);
        add_to_cell(terms.cell, low);
        if constexpr (HAS_TWO_PIECES)
            add_to_cell(terms.cell + TO_HIGH_PIECE * buckets, (terms.sum - low) >> 32);
        uint32_t bucket = terms.cell - tsum_quotient(terms.cell, params.buckets) * buckets;
        if (counts) atomic_add(params.tallies + bucket, terms.count);
    }

    // Ordinary data reaches only two or three planes, and the finish reads no others.
    TSUM_DEVICE void report_planes() const {
        int lowest = warp_min(lowest_cell);
        int highest = warp_max(highest_cell);
        if (lane() == 0 && highest >= 0) {
            atomicMax(table(), params.plane_count - tsum_quotient(lowest, params.buckets));
            atomicMax(table() + 1, tsum_quotient(highest, params.buckets) + 1);
        }
        __syncthreads();
        if (threadIdx.x != 0) return;
        atomicMax(&params.job.flags->planes_from_top, table()[0]);
        atomicMax(&params.job.flags->end_plane, table()[1]);
    }
};

template <class T> TSUM_DEVICE void scatter(const tsum_scatter_params &params) {
    constexpr int BATCH = T::IS_NARROW ? 8 : 4;
    const tsum_keyed_job &job = params.job;
    allow_next_pass();
    if (params.takes_unusual) {
        await_earlier_pass();
        if (!job.flags->has_unusual_terms) return;
    }
    Cells<T> cells(params);
    // A block's keys are neighbours, so that sorted ones name few buckets.
    uint32_t begin = blockIdx.x * params.block_keys;
    uint32_t end = min(begin + params.block_keys, job.key_space.count);
#pragma unroll 1
    for (uint32_t first = begin + threadIdx.x; first < end; first += BATCH * TSUM_SCATTER_THREADS) {
        KeyBatch<BATCH, TSUM_SCATTER_THREADS> batch(job, first, end);
        typename T::Bits x[BATCH] = {};
        uint32_t buckets[BATCH];
        load_elements<T, true>(x, batch.addresses(job.source.x, TSUM_X), batch.count,
                               element_size<T>(job.source), job.is_aligned);
        unsigned kept = batch.find_buckets(buckets);
        widen_elements<T>(x, job.source);
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (kept >> i & 1) cells.add(buckets[i], x[i]);
    }
    cells.flush();
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(scatter, name, type, kind, tsum_scatter_params, TSUM_SCATTER_THREADS, 1)
TSUM_GENERAL_VALUES(KERNEL)
