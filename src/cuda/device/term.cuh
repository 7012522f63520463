// The term: an element type, and whether it is summed as x, x * x or x * y.
#pragma once

#include <type_traits>

#include "cuda/device/warp.cuh"

namespace tsum {

// Keeps the compiler from rebuilding an address, at length, for each load that uses it.
TSUM_DEVICE const char *opaque(const char *address) {
    asm("" : "+l"(address));
    return address;
}

template <class Value, bool EVICT_FIRST> TSUM_DEVICE Value load_as(const char *address) {
    auto *at = reinterpret_cast<const Value *>(address);
    return EVICT_FIRST ? __ldcs(at) : __ldg(at);
}

// An element's bits, zero-extended.
template <bool IS_64> struct BitsOf { using Type = uint32_t; };
template <> struct BitsOf<true> { using Type = uint64_t; };

// The same, as it lies in memory.
template <int SIZE>
using Unsigned = std::conditional_t<(SIZE > 2), typename BitsOf<SIZE == 8>::Type,
                                    std::conditional_t<SIZE == 2, uint16_t, uint8_t>>;

TSUM_DEVICE float narrow_value(uint32_t bits, truesum_type type) {
    if (type == TRUESUM_F16) return ptx::widen_half((unsigned short)bits);
    return __uint_as_float(type == TRUESUM_BF16 ? bits << 16 : bits);
}

// A float as a whole number of its row's units. Row r weighs 2^(r * ROW_BITS - 150), so the row is
// the top of the exponent's field, and the number is below 2^(24 + ROW_BITS - 1).
template <int ROW_BITS> struct Scaled {
    uint32_t row;
    float value;

    TSUM_DEVICE explicit Scaled(float term) {
        constexpr uint32_t ROW = ROW_BITS << (FLT_MANT_DIG - 1);
        constexpr uint32_t TWO_TO_127 = 0x7F000000;
        uint32_t row_field = __float_as_uint(term) & INT32_MAX & -ROW;
        row = row_field / ROW;
        value = term * __uint_as_float(TWO_TO_127 - row_field) * 0x1p23F;
    }
};

template <truesum_type ELEMENT, tsum_term_kind TERM_KIND> struct Term {
    static constexpr truesum_type TYPE = ELEMENT;
    static constexpr tsum_term_kind KIND = TERM_KIND;
    static constexpr bool IS_INTEGER = tsum_is_integer(TYPE);
    static constexpr bool IS_F64 = TYPE == TRUESUM_F64;
    // Each such term is exactly one double, far from overflow and underflow.
    static constexpr bool IS_NARROW = !IS_INTEGER && !IS_F64;
    static constexpr bool HAS_Y = KIND == TSUM_PRODUCT;
    static constexpr int SIZE = tsum_type_size(TYPE);
    static constexpr int FIRST_DIGIT = tsum_range_of(TYPE, KIND).first_digit;
    static constexpr int WORDS = tsum_range_of(TYPE, KIND).words;
    static constexpr int ROW_BITS = tsum_range_of(TYPE, KIND).row_bits;

    using Bits = typename BitsOf<SIZE == 8>::Type;

    template <class Real = double> static TSUM_DEVICE Real value(Bits bits) {
        if constexpr (IS_F64)
            return __longlong_as_double((long long)bits);
        else
            return narrow_value(bits, TYPE);
    }

    static TSUM_DEVICE bool is_nan(Bits bits) {
        if constexpr (IS_INTEGER) return false;
        if constexpr (IS_F64) return isnan(value(bits));
        return isnan(narrow_value(uint32_t(bits), TYPE));
    }

    template <bool EVICT_FIRST = false> static TSUM_DEVICE Bits load(const char *at) {
        if constexpr (SIZE == 1) return load_as<unsigned char, EVICT_FIRST>(at);
        if constexpr (SIZE == 2) return load_as<unsigned short, EVICT_FIRST>(at);
        if constexpr (SIZE == 4) return load_as<unsigned, EVICT_FIRST>(at);
        return Bits(load_as<unsigned long long, EVICT_FIRST>(at));
    }
};

// The factors of one term. y repeats x unless the term is a product.
template <class T> struct Factors {
    typename T::Bits x, y;

    static TSUM_DEVICE Factors load(const char *x, const char *y, int64_t index) {
        typename T::Bits first = T::load(x + index * T::SIZE);
        return {first, T::HAS_Y ? T::load(y + index * T::SIZE) : first};
    }

    TSUM_DEVICE bool has_nan() const { return T::is_nan(x) || T::is_nan(y); }
};

} // namespace tsum
