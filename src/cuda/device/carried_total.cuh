// One thread's exact running total, which is always carried, so that any prefix is quick to round.
#pragma once

#include <type_traits>

#include "cuda/device/certify.cuh"
#include "cuda/device/scan.h"

namespace tsum {

// -1 for an empty set.
TSUM_DEVICE int highest_member(uint32_t set) { return 31 - __clz(set); }

TSUM_DEVICE int highest_member(tsum_u128 set) {
    uint64_t high = uint64_t(set >> 64);
    return high ? 127 - __clzll(high) : 63 - __clzll(uint64_t(set));
}

// Its balanced digits lie in the block's dynamic shared memory, a row for each.
template <class T> struct CarriedTotal {
    unsigned specials = 0;

    TSUM_DEVICE explicit CarriedTotal(tsum_range kept)
        : first(T::IS_NARROW ? T::FIRST_DIGIT : kept.first_digit), count(kept.words) {
        extern __shared__ int carried_digits[];
        column = carried_digits + threadIdx.x + TSUM_ZERO_ROWS * row_length();
        for (int i = -TSUM_ZERO_ROWS; i < count; i++) slot(i) = 0;
    }

    // These two take an accumulator's indices.
    TSUM_DEVICE int digit(int index) const { return slot(max(index - first, -1)); }

    TSUM_DEVICE void replace_digit(int index, int value) {
        slot(index - first) = value;
        occupied |= Set(value != 0) << (index - first);
    }

    // After adding without WILL_ROUND, each digit must be replaced once before any rounding.
    template <bool WILL_ROUND> TSUM_DEVICE void add(tsum_term term) {
        specials |= term.special;
        if (term.special) return;
        unsigned position = term.exponent - tsum_digit_exponent(first);
        int lowest = position / TSUM_DIGIT_BITS, shift = position % TSUM_DIGIT_BITS;
        uint64_t magnitude = uint64_t(term.magnitude);
        auto with_sign = [&](int64_t size) { return term.negative ? -size : size; };
        unsigned changed = 0;
        int64_t rest;
        if constexpr (T::IS_NARROW) {
            rest = add_to_digit(lowest, with_sign(magnitude) * (1U << shift), changed, 1);
        } else {
            rest = add_to_digit(lowest, with_sign(uint32_t(magnitude) << shift), changed, 1);
            rest += with_sign(magnitude >> (TSUM_DIGIT_BITS - shift));
        }
#pragma unroll
        for (int i = 1; i < TERM_DIGITS; i++)
            rest = add_to_digit(lowest + i, rest, changed, 1 << i);
        // Bits are toggled, since nvcc 13.0 miscompiles the 128-bit mask ~(1 << i).
        if (WILL_ROUND) occupied ^= Set(changed) << lowest;
#pragma unroll 1
        for (int i = lowest + TERM_DIGITS; __builtin_expect(rest != 0, 0) && i < count; i++) {
            rest = add_to_digit(i, rest, changed = 0, 1);
            if (WILL_ROUND) occupied ^= Set(changed) << i;
        }
    }

    // The leading digits hold over two bits more than the type, so of the rest only the sign
    // matters, which is that of its highest digit.
    TSUM_DEVICE uint64_t round(truesum_type type) const {
        if (specials) return round_in_integers({}, specials, type);
        int top = max(highest_member(occupied), 0);
        int lowest = top + 1 - TERM_DIGITS;
        int rest = slot(highest_member(occupied & ((Set(1) << max(lowest, 0)) - 1)));
        double high = slot(top) * (T::IS_NARROW ? 0x1p32 : 0x1p64);
        double low = slot(lowest) + (rest > 0 ? 0.25 : rest < 0 ? -0.25 : 0);
        int exponent = tsum_digit_exponent(first + lowest);
        if constexpr (T::IS_NARROW) {
            return nearest_bits(add_to_odd(high, low) * power_of_two(exponent), type);
        } else {
            double middle = slot(top - 1) * 0x1p32;
            double sum = high + middle;
            low += middle - (sum - high); // which is exact
            sum = type == TRUESUM_F64 ? sum + low : add_to_odd(sum, low);
            if (abs(exponent) < DBL_MAX_EXP - 1)
                return nearest_bits(sum * power_of_two(exponent), type);
            return round_in_integers(
                {{rest, slot(lowest), slot(top - 1), slot(top)}, first + lowest - 1}, 0, type);
        }
    }

  private:
    using Set = std::conditional_t<T::IS_NARROW, uint32_t, tsum_u128>;
    static constexpr int TERM_DIGITS = T::IS_NARROW ? 2 : 3;

    struct Leading {
        int digits[4];
        int first_index;
    };

    int first, count;
    int *column;
    Set occupied = 0; // the digits that are not 0

    static TSUM_DEVICE int row_length() { return T::IS_NARROW ? TSUM_TILE_THREADS : blockDim.x; }
    TSUM_DEVICE int &slot(int i) const { return column[i * row_length()]; }

    static TSUM_DEVICE double power_of_two(int exponent) {
        return __hiloint2double((exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 33), 0);
    }

    // Returns the carry. If the digit becomes 0 or stops being so, `changed` gains `bit`.
    TSUM_DEVICE int64_t add_to_digit(int i, int64_t word, unsigned &changed, unsigned bit) {
        int old = slot(i);
        word += old;
        slot(i) = int(word);
        if ((old == 0) != (int(word) == 0)) changed |= bit;
        return int((word + (int64_t(1) << (TSUM_DIGIT_BITS - 1))) >> TSUM_DIGIT_BITS);
    }

    static __device__ __noinline__ uint64_t round_in_integers(Leading leading, unsigned specials,
                                                              truesum_type type) {
        tsum_scan scan = tsum_scan_start(leading.first_index);
        if (!specials)
            for (int digit : leading.digits) tsum_scan_push(&scan, digit);
        return tsum_round(tsum_scan_end(&scan), {0, 0, specials}, {TSUM_ROUND, type});
    }
};

} // namespace tsum
