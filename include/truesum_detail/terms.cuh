// The types of term, and how a double is cut into digits. Compiles as C++ and as CUDA.
#pragma once

#include "digits.h"

// Programs that use these include their headers.
struct __half;
struct __nv_bfloat16;

namespace truesum::detail {

constexpr int MAX_TERMS_LOG2 = 32; // in any total

template <class Unsigned, int SIGNIFICAND_BITS, int BITS_PER_ROW> struct FloatType {
    using Bits = Unsigned;
    static constexpr int WIDTH = 8 * sizeof(Bits);
    static constexpr int PRECISION = SIGNIFICAND_BITS;
    static constexpr int ROW_BITS = BITS_PER_ROW; // in a cell
    static constexpr bool IS_DOUBLE = WIDTH == 64;
    static constexpr int BIAS = tsum_bias({WIDTH, PRECISION});
    // The accumulator's digit that holds the least subnormal. Digits here are counted from it.
    static constexpr int FIRST_DIGIT =
        (2 - BIAS - PRECISION - TSUM_UNIT_EXPONENT) / TSUM_DIGIT_BITS;
    static constexpr int UNIT = tsum_digit_exponent(FIRST_DIGIT);

    TSUM_CONSTEXPR tsum_format format() { return {WIDTH, PRECISION}; }
};

template <class T> struct Float {
    static_assert(sizeof(T) == 0, "truesum sums float, double, __half and __nv_bfloat16");
};
template <> struct Float<float> : FloatType<uint32_t, 24, 8> {};
template <> struct Float<double> : FloatType<uint64_t, 53, 32> {};
template <> struct Float<__half> : FloatType<unsigned short, 11, 16> {};
template <> struct Float<__nv_bfloat16> : FloatType<unsigned short, 8, 16> {};

template <class T> TSUM_INLINE typename Float<T>::Bits bits_of(T value) {
    typename Float<T>::Bits bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

template <class T> TSUM_INLINE T from_bits(uint64_t bits) {
    auto narrow = typename Float<T>::Bits(bits);
    T value;
    memcpy(static_cast<void *>(&value), &narrow, sizeof value);
    return value;
}

template <class T> TSUM_INLINE tsum_float split(T value) {
    return tsum_split_float(bits_of(value), Float<T>::format());
}

TSUM_INLINE int64_t with_sign(tsum_float term) {
    return term.negative ? -int64_t(term.magnitude) : int64_t(term.magnitude);
}

// A double as three balanced digits. They are 0 if it is not finite.
struct Pieces {
    int32_t digits[3];
    unsigned first;
    unsigned special;

    TSUM_METHOD int32_t take_lowest() {
        int32_t lowest = digits[0];
        digits[0] = digits[1];
        digits[1] = digits[2];
        digits[2] = 0;
        return lowest;
    }
};

// The value is not 0, and is a sum of terms of type T, so it has no bit below their unit.
template <class T> TSUM_INLINE Pieces cut_into_digits(double value) {
    tsum_float term = split(value);
    if (term.special) return {{}, 0, term.special};
    int64_t whole = with_sign(term);
    int position = term.exponent - Float<T>::UNIT;
    if (!Float<T>::IS_DOUBLE && position < 0) {
        whole >>= -position;
        position = 0;
    }
    unsigned shift = unsigned(position) % TSUM_DIGIT_BITS;
    auto low = int32_t(uint32_t(whole) << shift);
    int64_t rest = (whole >> (TSUM_DIGIT_BITS - shift)) + (low < 0);
    return {{low, int32_t(tsum_low_digit(rest)), int32_t(tsum_carry_out(rest))},
            unsigned(position) / TSUM_DIGIT_BITS,
            0};
}

template <class T, class Total> TSUM_INLINE void add_double(Total &total, double value) {
    if (bits_of(value) << 1 == 0) return;
    Pieces pieces = cut_into_digits<T>(value);
    total.add_specials(pieces.special);
    for (unsigned i = 0; i < 3; i++) total.add_word(pieces.first + i, pieces.digits[i]);
}

} // namespace truesum::detail
