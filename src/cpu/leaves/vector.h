/* Vector types, and the operations that each instruction set's file must define.
 * That file sets LANE_BITS, the log2 of the doubles in a vector, and HAS_FMA first. */
#ifndef TSUM_CPU_LEAVES_VECTOR_H
#define TSUM_CPU_LEAVES_VECTOR_H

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

/* Each reads LANES elements. */
SPECIALISED vf64 load_f16(const char *x);
SPECIALISED vf64 load_bf16(const char *x);
SPECIALISED vf64 load_f32(const char *x);

/* Reads an even number of bytes, at most a vector, and pads them with zeros. */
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

/* a * b - c, rounded once if HAS_FMA. */
SPECIALISED vf64 multiply_subtract(vf64 a, vf64 b, vf64 c);

/* a - b, on the multipliers if they stand beside the adders. */
SPECIALISED vf32 minus_f32(vf32 a, vf32 b);

SPECIALISED vf64 splat(double value) { return value - (vf64){0}; }
SPECIALISED vf64 magnitude(vf64 a) { return (vf64)((vi64)a & INT64_MAX); }

/* `where` comes from a comparison. */
SPECIALISED vf64 choose(vi64 where, vf64 yes, vf64 no) {
    return (vf64)((where & (vi64)yes) | (~where & (vi64)no));
}

SPECIALISED bool any(vi64 where) {
    int64_t found = 0;
    for (int i = 0; i < LANES; i++) found |= where[i];
    return found != 0;
}

SPECIALISED vf64 load(const void *from) {
    vf64 value;
    memcpy(&value, from, sizeof value);
    return value;
}

SPECIALISED void store(void *to, vf64 value) { memcpy(to, &value, sizeof value); }

SPECIALISED vf64 load_floats(const char *x, truesum_type type) {
    if (type == TRUESUM_F64) return load(x);
    if (type == TRUESUM_F32) return load_f32(x);
    return type == TRUESUM_F16 ? load_f16(x) : load_bf16(x);
}

/* Reads fewer than LANES elements, and pads them with zeros. */
SPECIALISED vf64 load_some_floats(const char *x, int count, truesum_type type) {
    vf64 padded = load_bytes(x, count * tsum_type_size(type));
    return load_floats((const char *)&padded, type);
}

/* For instruction sets with no masked load. */
SPECIALISED vf64 load_bytes_in_pairs(const char *x, int bytes) {
    vu16 pairs = {0};
    UNROLLED for (int i = 0; i < VECTOR_BYTES / 2; i++) {
        uint16_t pair = 0;
        if (2 * i < bytes) memcpy(&pair, x + 2 * i, sizeof pair);
        pairs[i] = pair;
    }
    return (vf64)pairs;
}

/* The address need not be valid, so it is no pointer. */
SPECIALISED void prefetch(uintptr_t address) { __builtin_prefetch((const void *)address); }

SPECIALISED void prefetch_bytes(uintptr_t address, int bytes) {
    UNROLLED for (int at = 0; at < bytes; at += TSUM_CACHE_LINE) {
        prefetch(address + (uintptr_t)at);
    }
}

SPECIALISED double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << FRACTION_BITS;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* a - b, on the multipliers, which some processors have beside their adders. */
SPECIALISED vf64 minus(vf64 a, vf64 b) {
    return HAS_FMA ? multiply_subtract(a, splat(1), b) : a - b;
}

SPECIALISED vf64 plus(vf64 a, vf64 b) {
    return HAS_FMA ? multiply_subtract(a, splat(1), -b) : a + b;
}

typedef struct {
    vf64 rounded;
    vf64 error;
} exact_pair;

/* Knuth's TwoSum. After an overflow the error is not finite. */
SPECIALISED exact_pair two_sum(vf64 a, vf64 b) {
    vf64 sum = a + b;
    vf64 b_share = sum - a;
    vf64 a_share = minus(sum, b_share);
    return (exact_pair){sum, minus(a, a_share) + minus(b, b_share)};
}

/* Veltkamp's split: the leading 26 bits, which leave no more than 26. */
SPECIALISED vf64 upper_half(vf64 a) {
    vf64 scaled = a * (power_of_two((DBL_MANT_DIG + 1) / 2) + 1);
    return scaled - (scaled - a);
}

/* A product of at least this size has no bit below the least subnormal. */
enum { MIN_PRODUCT_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG + 2 * DBL_MANT_DIG };

/* Exact from 2^MIN_PRODUCT_EXPONENT up. After an overflow the error is not finite. */
SPECIALISED exact_pair two_product(vf64 a, vf64 b) {
    vf64 product = a * b;
    if (HAS_FMA) return (exact_pair){product, multiply_subtract(a, b, product)};
    vf64 a_high = upper_half(a);
    vf64 b_high = upper_half(b);
    vf64 a_low = a - a_high;
    vf64 b_low = b - b_high;
    return (exact_pair){product, a_high * b_high - product + a_high * b_low + a_low * b_high +
                                     a_low * b_low};
}

/* Runs a statement with `constant` equal to `type`, once compiled for each float type. */
#define TYPE_CASE(value, constant, statement)                                                      \
    case value: {                                                                                  \
        const truesum_type constant = value;                                                       \
        statement;                                                                                 \
    } break

#define WITH_FLOAT_TYPE(type, constant, statement)                                                 \
    switch (type) {                                                                                \
        TYPE_CASE(TRUESUM_F16, constant, statement);                                               \
        TYPE_CASE(TRUESUM_BF16, constant, statement);                                              \
        TYPE_CASE(TRUESUM_F32, constant, statement);                                               \
    default: TYPE_CASE(TRUESUM_F64, constant, statement);                                          \
    }

#endif
