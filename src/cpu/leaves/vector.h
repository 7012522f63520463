/* Vector types, and the operations that each instruction set's file must define.
 * That file sets LANE_BITS, the log2 of the doubles in a vector, and HAS_FMA first. */
#pragma once

#include <math.h>
#include <string.h>

#include "cpu/leaves.h"

/* A function marked so is a template: its callers pass constants, and each gets its own loop. */
#define SPECIALISED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { LANES = 1 << LANE_BITS, VECTOR_BYTES = LANES * sizeof(double) };
enum { FRACTION_BITS = DBL_MANT_DIG - 1, DOUBLE_BIAS = DBL_MAX_EXP - 1 };

typedef double vf64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float vf32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES)));

typedef struct {
    vf64 larger;
    vf64 smaller;
} ordered_pair;

/* Each reads LANES elements. */
SPECIALISED vf64 load_f16(const char *x);
SPECIALISED vf64 load_bf16(const char *x);
SPECIALISED vf64 load_f32(const char *x);

/* Reads less than a vector of bytes, and pads them with zeros. */
SPECIALISED vf64 load_bytes(const char *x, int bytes);

/* The even-numbered lanes of a and then of b, or the odd-numbered ones. */
SPECIALISED vf64 evens(vf64 a, vf64 b);
SPECIALISED vf64 odds(vf64 a, vf64 b);

/* Reads 2 * LANES elements. */
SPECIALISED vf32 load_f16_as_f32(const char *x);

SPECIALISED vu16 max_u16(vu16 a, vu16 b);
SPECIALISED vu16 min_u16(vu16 a, vu16 b);
SPECIALISED vu32 max_u32(vu32 a, vu32 b);
SPECIALISED vu32 min_u32(vu32 a, vu32 b);
SPECIALISED vf64 square_root(vf64 a);
SPECIALISED ordered_pair by_magnitude(vf64 a, vf64 b);

/* Each lane rounded to a float32, as an integer. */
SPECIALISED vi64 to_f32_bits(vf64 a);

/* Whether any bit is set. */
SPECIALISED bool any(vi64 bits);

/* a * b - c, rounded once if HAS_FMA. */
SPECIALISED vf64 multiply_subtract(vf64 a, vf64 b, vf64 c);

/* a - b, on the multipliers if they stand beside the adders. */
SPECIALISED vf32 minus_f32(vf32 a, vf32 b);

SPECIALISED vf64 splat(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (vf64)((vu64){0} + bits);
}

SPECIALISED vf64 magnitude(vf64 a) { return (vf64)((vi64)a & INT64_MAX); }

/* `where` comes from a comparison. */
SPECIALISED vf64 choose(vi64 where, vf64 yes, vf64 no) {
    return (vf64)((where & (vi64)yes) | (~where & (vi64)no));
}

/* Each even lane of a, or each odd one, followed by the same lane of b. GCC finds the one
 * instruction only from its builtin, which Clang lacks. */
SPECIALISED vf64 paired(vf64 a, vf64 b, int odd) {
    vi64 from;
    UNROLLED for (int i = 0; i < LANES; i++) from[i] = i - i % 2 + odd + i % 2 * LANES;
#ifdef __clang__
    vf64 pairs;
    UNROLLED for (int i = 0; i < LANES; i++) pairs[i] = (i % 2 ? b : a)[from[i] % LANES];
    return pairs;
#else
    return __builtin_shuffle(a, b, from);
#endif
}

SPECIALISED vf64 load(const void *from) {
    vf64 value;
    memcpy(&value, from, sizeof value);
    return value;
}

SPECIALISED void store(void *to, vf64 value) { memcpy(to, &value, sizeof value); }

/* Reads `count` elements, at most LANES, and pads them with zeros. */
SPECIALISED vf64 load_floats(const char *x, int count, truesum_type type) {
    vf64 padded;
    if (count < LANES) {
        padded = load_bytes(x, count * tsum_type_size(type));
        x = (const char *)&padded;
    }
    if (type == TRUESUM_F64) return load(x);
    if (type == TRUESUM_F32) return load_f32(x);
    return type == TRUESUM_F16 ? load_f16(x) : load_bf16(x);
}

/* For instruction sets with no masked load: two words at most, each from a piece of 4, 2 and 1. */
SPECIALISED vu64 load_two_words(const char *x, int bytes) {
    uint64_t first = 0;
    uint64_t rest = 0;
    int at = bytes & 8;
    if (at) memcpy(&first, x, 8);
    UNROLLED for (int piece = 4; piece > 0; piece /= 2) {
        uint64_t bits = 0;
        if (bytes & piece) memcpy(&bits, x + at, (size_t)piece);
        rest |= bits << 8 * (at & 7);
        at += bytes & piece;
    }
    return bytes & 8 ? (vu64){first, rest} : (vu64){rest};
}

/* The address need not be valid, so it is no pointer. */
SPECIALISED void prefetch(uintptr_t address) { __builtin_prefetch((const void *)address); }

SPECIALISED void prefetch_bytes(uintptr_t address, int bytes) {
    UNROLLED for (int at = 0; at < bytes; at += TSUM_CACHE_LINE) {
        prefetch(address + (uintptr_t)at);
    }
}

/* Into the second-level cache, for data that is a whole tile away. */
SPECIALISED void prefetch_far(uintptr_t address, int bytes) {
    UNROLLED for (int at = 0; at < bytes; at += TSUM_CACHE_LINE) {
        __builtin_prefetch((const void *)(address + (uintptr_t)at), 0, 2);
    }
}

SPECIALISED double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << FRACTION_BITS;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* The doubles within 2^(unit + 51) of this are the multiples of 2^unit. */
SPECIALISED vf64 anchor_for(int unit) { return splat(1.5 * power_of_two(unit + FRACTION_BITS)); }

/* a - b, on the multipliers, which some processors have beside their adders. */
SPECIALISED vf64 minus(vf64 a, vf64 b) {
    return HAS_FMA ? multiply_subtract(a, splat(1), b) : a - b;
}

SPECIALISED vf64 plus(vf64 a, vf64 b) {
    return HAS_FMA ? multiply_subtract(a, splat(1), -b) : a + b;
}

typedef struct {
    vf64 rounded;
    vf64 error; /* exact, or NaN if anything overflowed */
} exact_sum;

/* Knuth's TwoSum. It needs rounding to nearest. */
SPECIALISED exact_sum add_exactly(vf64 a, vf64 b) {
    vf64 rounded = a + b;
    vf64 from_b = rounded - a;
    return (exact_sum){rounded, (a - (rounded - from_b)) + (b - from_b)};
}

/* For instruction sets that cannot order by magnitude. */
SPECIALISED ordered_pair swap_if_smaller(vf64 a, vf64 b) {
    vi64 swap = ((vi64)a ^ (vi64)b) & (magnitude(a) < magnitude(b));
    return (ordered_pair){(vf64)((vi64)a ^ swap), (vf64)((vi64)b ^ swap)};
}

/* Veltkamp's split: the leading 26 bits, which leave no more than 26. Rounding upward, it is still
 * so close to `a` that their difference is exact. */
SPECIALISED vf64 upper_half(vf64 a) {
    vf64 scaled = a * (power_of_two((DBL_MANT_DIG + 1) / 2) + 1);
    return scaled - (scaled - a);
}

/* a * b - c. It is exact if c is the rounded product, and at least the true value if rounding is
 * upward. */
SPECIALISED vf64 product_excess(vf64 a, vf64 b, vf64 c) {
    if (HAS_FMA) return multiply_subtract(a, b, c);
    vf64 a_high = upper_half(a);
    vf64 b_high = upper_half(b);
    vf64 a_low = a - a_high;
    vf64 b_low = b - b_high;
    return a_high * b_high - c + a_high * b_low + a_low * b_high + a_low * b_low;
}

/* Runs a statement with `constant` equal to `type`, once compiled for each float type. */
#define TYPE_CASE(value, constant, statement)                                                      \
    case value: {                                                                                  \
        const int32_t constant = value;                                                            \
        statement;                                                                                 \
    } break

#define WITH_FLOAT_TYPE(type, constant, statement)                                                 \
    switch (type) {                                                                                \
        TYPE_CASE(TRUESUM_F16, constant, statement);                                               \
        TYPE_CASE(TRUESUM_BF16, constant, statement);                                              \
        TYPE_CASE(TRUESUM_F32, constant, statement);                                               \
    default: TYPE_CASE(TRUESUM_F64, constant, statement);                                          \
    }
