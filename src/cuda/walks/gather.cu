// The gather walk's pass over short buckets of float values. A thread bounds the sums of a few
// neighbouring outputs, and redoes in integers any that the bounds leave uncertain.
#include "cuda/device/batch.cuh"
#include "cuda/device/kernel.cuh"
#include "cuda/device/quick.cuh"
#include "cuda/device/rows.cuh"

namespace tsum {

// The bucket is short and this is rare, so plain words in the thread's own memory will do.
static __device__ __noinline__ void sum_output_exactly(const tsum_gather_params &params,
                                                       GatherPlace place, Start start, char *out) {
    const tsum_keyed_job &job = params.job;
    const tsum_source &source = job.source;
    constexpr tsum_range WIDEST = tsum_range_of(TRUESUM_F64, TSUM_VALUE);
    tsum_range range = tsum_range_of(source.type, TSUM_VALUE);
    int64_t words[WIDEST.words]; // from the range's first digit on
#pragma unroll 1
    for (int i = 0; i < range.words; i++) words[i] = 0;

    tsum_bucket bucket = params.buckets[place.bucket];
    const char *x = source.x + place.offset(job, TSUM_X);
    const char *mask = source.mask + place.offset(job, TSUM_MASK);
    tsum_format format = tsum_format_of(source.type);
    tsum_tally tally = {};
    int first = range.first_digit + range.words;
    int end = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < bucket.rows; i++) {
        uint32_t row = params.order[bucket.begin + i];
        tsum_term term = tsum_float_term(
            tsum_load_bits(x + row * params.row_stride[TSUM_X], format.width / 8), format);
        if (source.mask && (mask[row * params.row_stride[TSUM_MASK]] != 0) == source.mask_inverted)
            continue;
        if (source.skip_nan && term.special == TSUM_NAN) continue;
        tally.count++;
        tally.specials |= term.special;
        if (term.magnitude == 0) continue;
        int digit = (term.exponent - TSUM_UNIT_EXPONENT) / TSUM_DIGIT_BITS;
        first = min(first, digit);
        end = max(end, digit + TSUM_TERM_DIGITS);
        term.exponent -= range.first_digit * TSUM_DIGIT_BITS;
        tsum_add_term(words, term);
    }
    auto word = [&](int digit) { return words[digit - range.first_digit]; };
    finish_from_start(start, first, max(first, end), word, tally, job.finish, out);
}

// Out of line and called last, so that the usual path keeps nothing in memory for its sake.
template <class T>
__device__ __noinline__ void finish_outputs(const tsum_gather_params &params, GatherPlace place,
                                            const Partial<T> *partials, int outputs,
                                            uint32_t rows) {
    const tsum_keyed_job &job = params.job;
#pragma unroll 1
    for (int o = 0; o < outputs; o++, place.column++) {
        char *out = job.out + place.offset(job, TSUM_OUT);
        Start start = Start::load(job, job.start ? place.offset(job, TSUM_START) : 0);
        if (job.flags->has_bad_keys)
            spoil_output(out, job.finish);
        else if (!certify_from_start<T>(start, partials[o].sum, rows - partials[o].skipped,
                                        job.finish, out))
            sum_output_exactly(params, place, start, out);
    }
}

// The OUTPUTS outputs from `place` on, which are one vector of x if they are several.
template <class T, int OUTPUTS> class GatherPiece {
  public:
    TSUM_DEVICE GatherPiece(const tsum_gather_params &params, GatherPlace place)
        : params(params), job(params.job), place(place) {}

    TSUM_DEVICE void run() {
        tsum_bucket bucket = params.buckets[place.bucket];
        bool is_good = !job.flags->has_bad_keys;
        if (is_good &&
            (bucket.rows > params.short_rows || (bucket.rows == 0 && job.start == job.out)))
            return;
        const char *x = job.source.x + place.offset(job, TSUM_X);
        uint32_t end = bucket.begin + (is_good ? bucket.rows : 0);
#pragma unroll 1
        for (uint32_t first = bucket.begin; first < end; first += ROWS)
            add_rows(RowBatch<ROWS>(params.order, first, 0, end), x);
        if (__builtin_expect(is_good && params.has_usual_finish, 1) && finish_usually(bucket.rows))
            return;
        Partial<T> in_memory[OUTPUTS];
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) in_memory[o] = mine[o];
        finish_outputs(params, place, in_memory, OUTPUTS, bucket.rows);
    }

  private:
    using Bits = typename T::Bits;
    using Element = std::conditional_t<T::SIZE == 2, uint16_t, Bits>;
    static constexpr int BYTES = OUTPUTS * T::SIZE;
    // In flight at once: as many as the registers hold.
    static constexpr int ROWS = OUTPUTS == 1 ? 8 : BYTES < TSUM_VECTOR_BYTES ? 6 : 4;

    struct alignas(BYTES) Piece {
        Element of[OUTPUTS];
    };

    const tsum_gather_params &params;
    const tsum_keyed_job &job;
    GatherPlace place;
    Partial<T> mine[OUTPUTS];

    static TSUM_DEVICE Bits element(const uint32_t *words, int o) {
        if constexpr (T::SIZE == 8) return uint64_t(words[2 * o + 1]) << 32 | words[2 * o];
        if constexpr (T::SIZE == 4) return words[o];
        return o % 2 ? words[o / 2] >> 16 : words[o / 2] & 0xFFFF;
    }

    // As a set of bits, with ROWS for each output.
    TSUM_DEVICE uint32_t masked_out(const RowBatch<ROWS> &batch) const {
        const char *mask = job.source.mask + place.offset(job, TSUM_MASK);
        uint32_t set = 0;
#pragma unroll 1
        for (int o = 0; o < OUTPUTS; o++, mask += job.width.axes[0].stride[TSUM_MASK]) {
            auto at = batch.addresses(mask, params.row_stride[TSUM_MASK]);
            set |= (~unmasked<ROWS>(job.source, at, batch.count) & ((1U << ROWS) - 1)) << o * ROWS;
        }
        return set;
    }

    TSUM_DEVICE void add_rows(const RowBatch<ROWS> &batch, const char *x) {
        uint32_t words[ROWS][(BYTES + 3) / 4] = {};
        auto at = batch.addresses(x, params.row_stride[TSUM_X]);
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            if (r < batch.count) load_words<BYTES, true>(words[r], at.next(r));
        bool has_mask = job.source.mask && !job.masks_keys;
        if (__builtin_expect(!has_mask && !job.source.skip_nan, 1))
            return add_terms(words, batch.count, [](Bits, int) { return false; });
        uint32_t masked = has_mask ? masked_out(batch) : 0;
        add_terms(words, batch.count, [&](Bits bits, int index) {
            return (masked >> index & 1) || (job.source.skip_nan && T::is_nan(bits));
        });
    }

    template <int WORDS, class Skips>
    TSUM_DEVICE void add_terms(const uint32_t (&words)[ROWS][WORDS], int count, Skips skips) {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            if (r >= count) break;
#pragma unroll
            for (int o = 0; o < OUTPUTS; o++) {
                Bits bits = element(words[r], o);
                bool is_skipped = skips(bits, o * ROWS + r);
                mine[o].skipped += is_skipped;
                mine[o].sum.add_value(T::value(is_skipped ? 0 : bits));
            }
        }
    }

    // False, with nothing stored, unless all the outputs are certain.
    TSUM_DEVICE bool finish_usually(uint32_t rows) const {
        Piece piece = {};
        if (job.start) {
            piece = *reinterpret_cast<const Piece *>(job.start + place.offset(job, TSUM_START));
        } else if (job.finish.kind == TSUM_DIVIDE) {
#pragma unroll
            for (Element &element : piece.of)
                element = Element(tsum_nan_bits(tsum_format_of(T::TYPE)));
        }
        if (rows && !round_into(piece, rows)) return false;
        *reinterpret_cast<Piece *>(job.out + place.offset(job, TSUM_OUT)) = piece;
        return true;
    }

    // An output that has no terms stays as it is.
    TSUM_DEVICE bool round_into(Piece &piece, uint32_t rows) const {
        Partial<T> totals[OUTPUTS];
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) {
            totals[o] = mine[o];
            if (job.start) totals[o].sum.add_value(T::value(piece.of[o]));
        }
        Bits bits[OUTPUTS];
        if (round_quickly<T>(totals, rows, job.finish.kind, bits)) return false;
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++)
            if (mine[o].skipped < rows) piece.of[o] = Element(bits[o]);
        return true;
    }
};

template <class T> TSUM_DEVICE void gather(const tsum_gather_params &params) {
    constexpr int VECTOR = tsum_piece_elements(true, true, T::SIZE);
    int64_t index = int64_t(blockIdx.x) * TSUM_TILE_THREADS + threadIdx.x;
    uint32_t bucket = wide_quotient(index, params.pieces);
    uint32_t piece = uint32_t(index) - bucket * params.pieces.value;
    if (params.parts) allow_next_pass();
    await_earlier_pass();
    if (bucket >= params.job.buckets.count) return;
    if (params.is_vector)
        GatherPiece<T, VECTOR>(params, {bucket, piece * VECTOR}).run();
    else
        GatherPiece<T, 1>(params, {bucket, piece}).run();
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(gather, name, type, kind, tsum_gather_params, TSUM_TILE_THREADS,                   \
                TSUM_GATHER_BLOCKS_PER_SM)
TSUM_FLOAT_VALUES(KERNEL)
