// A total that many threads add to at once. Compiles as C++ and as CUDA.
//
// Row r is a 64-bit integer of weight 2^(UNIT + r * ROW_BITS). A term moves a row by at most 2^31,
// so 2^32 terms fit with no carrying, and an add need not wait for the row's old value.
#pragma once

#include "round.h"
#include "rows.cuh"
#include "terms.cuh"

namespace truesum::detail {

TSUM_INLINE void add_atomically(int64_t *word, int64_t addend) {
    if (addend == 0) return;
#ifdef __CUDA_ARCH__
    if (__isShared(word))
        add_in_shared<2, 1>(reinterpret_cast<uint32_t *>(word), 1, addend);
    else
        atomicAdd(reinterpret_cast<unsigned long long *>(word), (unsigned long long)addend);
#else
    __atomic_fetch_add(word, addend, __ATOMIC_RELAXED);
#endif
}

template <class T> TSUM_INLINE T round_scan(tsum_scan &scan, unsigned specials) {
    tsum_format format = Float<T>::format();
    if (specials) return from_bits<T>(tsum_special_bits(tsum_deciding_special(specials), format));
    tsum_halves total = tsum_scan_halves(&scan);
    return from_bits<T>(total.high ? tsum_encode_halves(total, format) : 0);
}

template <class T> class Cell {
  public:
    TSUM_METHOD void add(T value) {
        if constexpr (F::IS_DOUBLE) {
            add_double<T>(*this, value);
        } else {
            static_assert(F::PRECISION + F::ROW_BITS - 1 + MAX_TERMS_LOG2 < 64,
                          "a row could overflow");
            tsum_float term = split(value);
            if (term.special) return add_specials(term.special);
            unsigned position = term.exponent - F::UNIT;
            add_atomically(&rows[position / F::ROW_BITS],
                           int32_t(with_sign(term)) * (1 << position % F::ROW_BITS));
        }
    }

    // A sum may reach above the rows. The last one takes that, as it would have taken the terms.
    TSUM_METHOD void add_word(unsigned digit, int64_t word) {
        if (word == 0) return;
        unsigned row = digit * ROWS_PER_DIGIT;
        unsigned excess = row < ROWS ? 0 : row - (ROWS - 1);
        add_atomically(&rows[row - excess], int64_t(uint64_t(word) << excess * F::ROW_BITS));
    }

    TSUM_METHOD void add_specials(unsigned set) {
        if (set == 0) return;
#ifdef __CUDA_ARCH__
        atomicOr(&specials, set);
#else
        __atomic_fetch_or(&specials, set, __ATOMIC_RELAXED);
#endif
    }

    TSUM_METHOD T round() const {
        tsum_scan scan = tsum_scan_start(F::FIRST_DIGIT);
        int64_t spill = 0;
        for (int digit = 0; digit < DIGITS; digit++) tsum_scan_push(&scan, word(digit, spill));
        return round_scan<T>(scan, specials);
    }

    // The digits are carried on the way, so the cell counts as one normalised accumulator.
    TSUM_METHOD void add_to_accumulator(int64_t *acc, int64_t count) const {
        int64_t spill = 0;
        int64_t carry = 0;
        for (int digit = 0; digit < DIGITS || carry; digit++)
            add_atomically(acc + F::FIRST_DIGIT + digit,
                           tsum_carry_step(word(digit, spill), &carry));
        add_atomically(acc + TSUM_COUNT_WORD, count);
        add_atomically(acc + TSUM_NAN_WORD, (specials & TSUM_NAN) != 0);
        add_atomically(acc + TSUM_PLUS_INF_WORD, (specials & TSUM_PLUS_INF) != 0);
        add_atomically(acc + TSUM_MINUS_INF_WORD, (specials & TSUM_MINUS_INF) != 0);
    }

  private:
    using F = Float<T>;
    static constexpr int ROWS_PER_DIGIT = TSUM_DIGIT_BITS / F::ROW_BITS;
    // Up to the row of the largest term's last bit. A double also reaches the two above it.
    static constexpr int ROWS =
        (F::BIAS + 1 - F::PRECISION - F::UNIT) / F::ROW_BITS + (F::IS_DOUBLE ? 3 : 1);
    static constexpr int DIGITS = (ROWS - 1) / ROWS_PER_DIGIT + 2; // the last takes the spill

    // With an odd number of words, neighbouring cells start in different banks of shared memory.
    int64_t rows[ROWS + ROWS % 2];
    unsigned specials;

    TSUM_METHOD int64_t word(int digit, int64_t &spill) const {
        auto read = [this](int row) { return row < ROWS ? rows[row] : 0; };
        return word_of_rows<F::ROW_BITS>(read, digit * ROWS_PER_DIGIT, spill);
    }
};

} // namespace truesum::detail
