// The exact tier: integer bins in shared memory.
//
// Row r weighs 2^(r * ROW_BITS) units. Each lane has a column of its own, so there are no bank
// conflicts, and the warps of a team share the columns through atomics. A term is cut into pieces
// of 16 bits, which leaves a bin room for 2^15 of them.
#pragma once

#include <type_traits>

#include "cuda/device/term.cuh"

namespace tsum {

constexpr int PIECE_BITS = 16;
constexpr int BIN_CAPACITY = 1 << (31 - PIECE_BITS);

// Each thread carries its column once it has added its warp's share of this many terms. So between
// two carries of one bin come this many pieces, plus each warp's last step and its own carries.
constexpr int TERMS_PER_CARRY = BIN_CAPACITY / 2;
constexpr int MAX_TERMS_PER_STEP = 64;
static_assert(TERMS_PER_CARRY + TSUM_FLAT_MAX_THREADS / TSUM_WARP * (MAX_TERMS_PER_STEP + 4) <
                  BIN_CAPACITY,
              "a bin could overflow");

TSUM_DEVICE void clear_bins(int *rows, int count, int thread, int threads) {
#pragma unroll 1
    for (int i = thread; i < count / 4; i += threads)
        reinterpret_cast<int4 *>(rows)[i] = make_int4(0, 0, 0, 0);
}

template <class T> class Bins {
  public:
    static constexpr int ROWS_PER_WORD = TSUM_DIGIT_BITS / T::ROW_BITS;
    static constexpr int ROWS = T::WORDS * ROWS_PER_WORD;
    static constexpr int COUNT = ROWS * TSUM_WARP;

    TSUM_DEVICE explicit Bins(int *rows) : column(rows + lane()) {}

    // `type` says which integers they are. What a non-finite term adds to the bins is never used.
    TSUM_DEVICE void add(Factors<T> factors, truesum_type type = T::TYPE) {
        if constexpr (T::IS_NARROW && T::KIND == TSUM_VALUE) {
            add_float(narrow_value(factors.x, T::TYPE));
        } else {
            tsum_term term = take_apart(factors.x, type);
            if constexpr (T::KIND != TSUM_VALUE)
                term = tsum_product_term(term, take_apart(factors.y, type));
            if constexpr (T::IS_F64 && T::KIND == TSUM_VALUE)
                add_to_probe(T::value(factors.x));
            else
                seen |= term.special;
            if constexpr (T::IS_INTEGER) {
                add_magnitude<64>(uint64_t(term.magnitude), 0, term.negative);
                if constexpr (T::KIND != TSUM_VALUE)
                    add_magnitude<64>(uint64_t(term.magnitude >> 64), 64, term.negative);
            } else {
                add_magnitude<TERM_BITS>(term.magnitude, term.exponent, term.negative);
            }
        }
    }

    // The non-finite terms among this thread's.
    TSUM_DEVICE unsigned specials() const {
        if (isfinite(probe)) return seen;
        return isnan(probe) ? TSUM_NAN : probe > 0 ? TSUM_PLUS_INF : TSUM_MINUS_INF;
    }

    // A finite sum of terms.
    TSUM_DEVICE void add_partial(double sum) {
        tsum_term term = tsum_float_term(__double_as_longlong(sum), tsum_format_of(TRUESUM_F64));
        if (uint64_t(term.magnitude) == 0) return;
        int below_unit = max(UNIT - term.exponent, 0); // those bits are zeros
        add_magnitude<DBL_MANT_DIG>(uint64_t(term.magnitude) >> below_unit,
                                    term.exponent + below_unit, term.negative);
    }

    TSUM_DEVICE void add_partial(int64_t sum, int exponent) {
        add_magnitude<64>(uint64_t(sum < 0 ? -sum : sum), exponent, sum < 0);
    }

    // Call after each step of `terms` terms.
    TSUM_DEVICE void make_room(int terms, int team_warps) {
        uncarried += terms * team_warps;
        if (uncarried < TERMS_PER_CARRY) return;
        carry(column);
        uncarried = 0;
        highest_row = ROWS;
    }

    // This lane's share of a word: below 2^31 * 2^25 in magnitude.
    TSUM_DEVICE int64_t word(int index) const {
        int64_t sum = 0;
#pragma unroll
        for (int r = 0; r < ROWS_PER_WORD; r++)
            sum += int64_t(word_rows(index)[r * TSUM_WARP]) * (1 << r * T::ROW_BITS);
        return sum;
    }

    // The word is below 2^47 in magnitude.
    TSUM_DEVICE void set_word(int index, int64_t word) {
#pragma unroll
        for (int r = 1; r < ROWS_PER_WORD; r++) word_rows(index)[r * TSUM_WARP] = 0;
        word_rows(index)[0] = int(word) & PIECE_MASK;
        word_rows(index)[PIECE_STEP] = int(word >> PIECE_BITS);
    }

    // The words that this thread's terms have reached.
    TSUM_DEVICE int first_word() const { return lowest_row / ROWS_PER_WORD; }
    TSUM_DEVICE int end_word() const {
        return highest_row < 0 ? 0 : min(highest_row / ROWS_PER_WORD + 1, T::WORDS);
    }

  private:
    static constexpr int UNIT = T::FIRST_DIGIT * TSUM_DIGIT_BITS + TSUM_UNIT_EXPONENT;
    static constexpr int PRECISION = tsum_format_of(T::TYPE).precision;
    static constexpr int TERM_BITS = PRECISION * (T::KIND == TSUM_VALUE ? 1 : 2);
    static constexpr int PIECE_MASK = (1 << PIECE_BITS) - 1;
    static constexpr int ROWS_PER_PIECE = PIECE_BITS / T::ROW_BITS;
    static constexpr int PIECE_STEP = ROWS_PER_PIECE * TSUM_WARP;

    using Real = std::conditional_t<T::IS_F64, double, float>;

    int *column;
    int uncarried = 0;
    unsigned seen = 0;
    Real probe = 0;
    // The rows that this thread's terms have reached. A walk that never asks pays nothing for them.
    int lowest_row = ROWS;
    int highest_row = -1;

    static __host__ __device__ constexpr int pieces(int bits) {
        return (bits + T::ROW_BITS - 1 + PIECE_BITS - 1) / PIECE_BITS;
    }

    TSUM_DEVICE int *word_rows(int index) const {
        return column + index * ROWS_PER_WORD * TSUM_WARP;
    }

    // One instruction tracks the non-finite values: so scaled, no others can make the sum so.
    TSUM_DEVICE void add_to_probe(Real value) { probe = fma(value, Real(0x1p-100F), probe); }

    TSUM_DEVICE void record_rows(int row, int count) {
        lowest_row = min(lowest_row, row);
        highest_row = max(highest_row, row + (count - 1) * ROWS_PER_PIECE);
    }

    static TSUM_DEVICE tsum_term take_apart(typename T::Bits bits, truesum_type type) {
        if constexpr (T::IS_INTEGER) return tsum_integer_term(bits, type);
        return tsum_float_term(bits, tsum_format_of(T::TYPE));
    }

    // Scaled by its row's weight, a float is an integer below 2^(24 + 7): two pieces.
    TSUM_DEVICE void add_float(float value) {
        static_assert(T::ROW_BITS == 8 && UNIT == -150, "rows are the top five exponent bits");
        Scaled<T::ROW_BITS> term(value);
        int scaled = __float2int_rz(term.value);
        int *bin = column + term.row * TSUM_WARP;
        if constexpr (T::TYPE != TRUESUM_BF16) atomicAdd(bin, scaled & PIECE_MASK);
        atomicAdd(bin + PIECE_STEP, scaled >> PIECE_BITS);
        add_to_probe(value);
        if (scaled) record_rows(int(term.row), 2);
    }

    template <int BITS>
    TSUM_DEVICE void add_magnitude(tsum_u128 magnitude, int exponent, bool negative) {
        static_assert(pieces(BITS) * PIECE_BITS <= 128, "the shift would lose bits");
        unsigned position = exponent - UNIT;
        int *bin = column + position / T::ROW_BITS * TSUM_WARP;
        int sign = negative ? -1 : 1;
#pragma unroll
        for (int p = 0; p < pieces(BITS); p++) {
            uint32_t limb = uint32_t(magnitude >> (p / 2 * 32));
            uint32_t limb_below = p < 2 ? 0 : uint32_t(magnitude >> ((p / 2 - 1) * 32));
            uint32_t shifted = __funnelshift_l(limb_below, limb, position % T::ROW_BITS);
            int piece = int(p % 2 ? shifted >> PIECE_BITS : shifted & PIECE_MASK);
            atomicAdd(bin + p * PIECE_STEP, sign * piece);
        }
        if (magnitude) record_rows(int(position / T::ROW_BITS), pieces(BITS));
    }

    // Needs no barrier: each bin is taken whole, and all of it is put back.
    static __device__ __noinline__ void carry(int *column) {
#pragma unroll 1
        for (int *bin = column; bin < column + COUNT - PIECE_STEP; bin += TSUM_WARP) {
            int taken = atomicExch(bin, 0);
            int low = int16_t(taken);
            atomicAdd(bin, low);
            atomicAdd(bin + PIECE_STEP, (taken >> PIECE_BITS) + (low < 0));
        }
    }
};

} // namespace tsum
