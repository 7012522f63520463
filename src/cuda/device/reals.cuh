// A few elements of a type that only the job knows, as floats or doubles. The branches on the type
// lie outside the loops, so that all the loads are in flight together.
#pragma once

#include <type_traits>

#include "cuda/device/elements.cuh"

namespace tsum {

// tsum_type_size, in fewer instructions, for a real type.
TSUM_DEVICE int real_size(truesum_type type) {
    constexpr uint64_t SIZES = [] {
        uint64_t sizes = 0;
        for (int t = TRUESUM_BOOL; t <= TRUESUM_F64; t++)
            sizes |= uint64_t(tsum_type_size(truesum_type(t))) << 4 * t;
        return sizes;
    }();
    return SIZES >> 4 * type & 15;
}

// Likewise tsum_is_signed_integer.
TSUM_DEVICE bool is_signed_integer(truesum_type type) {
    constexpr unsigned SIGNED = [] {
        unsigned set = 0;
        for (int t = TRUESUM_BOOL; t <= TRUESUM_F64; t++)
            set |= unsigned(tsum_is_signed_integer(truesum_type(t))) << t;
        return set;
    }();
    return SIGNED >> type & 1;
}

// Element i lies at address(i), if it is in the set `present`. The others stay as they are.
template <class Bits, int COUNT, class Address>
TSUM_DEVICE void load_present(Bits (&bits)[COUNT], int size, bool aligned, unsigned present,
                              Address address) {
    auto load_each = [&](auto load) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (present >> i & 1) bits[i] = Bits(load(address(i)));
    };
    if (!aligned)
        load_each([&](const char *at) { return load_bytewise(at, size); });
    else if (size == 4)
        load_each([](const char *at) { return load_as<unsigned, false>(at); });
    else if (sizeof(Bits) == 8 && size == 8)
        load_each([](const char *at) { return load_as<unsigned long long, false>(at); });
    else if (size == 2)
        load_each([](const char *at) { return load_as<unsigned short, false>(at); });
    else
        load_each([](const char *at) { return load_as<unsigned char, false>(at); });
}

// Extends the sign of an integer, and makes a bool 0 or 1.
template <class Bits> TSUM_DEVICE Bits whole_number(Bits bits, truesum_type type) {
    int spare = 8 * (int(sizeof(Bits)) - real_size(type));
    if (is_signed_integer(type)) return std::make_signed_t<Bits>(bits << spare) >> spare;
    return type == TRUESUM_BOOL ? bits != 0 : bits;
}

// Real is float only for the types that fit one. An element that is not present is 0.
template <class Real, int COUNT> struct Reals {
    using Bits = typename BitsOf<sizeof(Real) == 8>::Type;

    Real value[COUNT];
    int rest[COUNT] = {}; // what a 64-bit integer has beyond its value, of the same sign

    template <class Address>
    TSUM_DEVICE Reals(truesum_type type, bool aligned, unsigned present, Address address) {
        Bits bits[COUNT] = {};
        load_present(bits, real_size(type), aligned, present, address);
        take(bits, type);
    }

    TSUM_DEVICE Reals(truesum_type type, const Bits (&bits)[COUNT]) { take(bits, type); }

    TSUM_DEVICE unsigned nans() const {
        return those([](Real x) { return isnan(x); });
    }
    TSUM_DEVICE unsigned negatives() const {
        return those([](Real x) { return x < 0; });
    }

    TSUM_DEVICE void fill(unsigned set, Real with) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (set >> i & 1) value[i] = with, rest[i] = 0;
    }

    TSUM_DEVICE void negate(unsigned set) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (set >> i & 1) value[i] = -value[i], rest[i] = -rest[i];
    }

    // An integer that is no double becomes an infinity, which leaves an interval uncertain.
    TSUM_DEVICE Real exact_or_infinite(int i) const { return rest[i] ? INFINITY : value[i]; }

  private:
    template <class Test> TSUM_DEVICE unsigned those(Test test) const {
        unsigned set = 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++) set |= unsigned(test(value[i])) << i;
        return set;
    }

    TSUM_DEVICE void take(const Bits (&bits)[COUNT], truesum_type type) {
        auto convert = [&](auto value_of) {
#pragma unroll
            for (int i = 0; i < COUNT; i++) value[i] = Real(value_of(bits[i]));
        };
        if (type == TRUESUM_F32)
            convert([](Bits b) { return narrow_value(uint32_t(b), TRUESUM_F32); });
        else if (sizeof(Real) == 8 && type == TRUESUM_F64)
            convert([](Bits b) { return __longlong_as_double(b); });
        else if (type == TRUESUM_BF16)
            convert([](Bits b) { return narrow_value(uint32_t(b), TRUESUM_BF16); });
        else if (type == TRUESUM_F16)
            convert([](Bits b) { return narrow_value(uint32_t(b), TRUESUM_F16); });
        else if constexpr (sizeof(Real) == 4)
            convert([&](Bits b) { return int(whole_number(b, type)); });
        else
            take_integers(bits, type);
    }

    TSUM_DEVICE void take_integers(const Bits (&bits)[COUNT], truesum_type type) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            uint64_t whole = whole_number(bits[i], type);
            bool negative = type != TRUESUM_U64 && int64_t(whole) < 0;
            uint64_t size = negative ? -whole : whole;
            double leading = __ull2double_rz(size);
            int trailing = int(size - __double2ull_rz(leading));
            value[i] = negative ? -leading : leading;
            rest[i] = negative ? -trailing : trailing;
        }
    }
};

} // namespace tsum
