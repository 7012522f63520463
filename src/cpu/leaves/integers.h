/* The exact sum of a block of integers. These are plain loops, which the compiler vectorises. */
#pragma once

#include "cpu/leaves/vector.h"

#define WITH_INTEGER_TYPE(type, constant, statement)                                               \
    switch (type) {                                                                                \
        TYPE_CASE(TRUESUM_BOOL, constant, statement);                                              \
        TYPE_CASE(TRUESUM_I8, constant, statement);                                                \
        TYPE_CASE(TRUESUM_U8, constant, statement);                                                \
        TYPE_CASE(TRUESUM_I16, constant, statement);                                               \
        TYPE_CASE(TRUESUM_U16, constant, statement);                                               \
        TYPE_CASE(TRUESUM_I32, constant, statement);                                               \
        TYPE_CASE(TRUESUM_U32, constant, statement);                                               \
        TYPE_CASE(TRUESUM_I64, constant, statement);                                               \
    default: TYPE_CASE(TRUESUM_U64, constant, statement);                                          \
    }

#define WITH_SIZE(size, constant, statement)                                                       \
    switch (size) {                                                                                \
        TYPE_CASE(1, constant, statement);                                                         \
        TYPE_CASE(2, constant, statement);                                                         \
        TYPE_CASE(4, constant, statement);                                                         \
    default: TYPE_CASE(8, constant, statement);                                                    \
    }

typedef uint16_t unaligned_u16 __attribute__((aligned(1), may_alias));
typedef uint32_t unaligned_u32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

SPECIALISED uint64_t bits_at(const char *x, int index, int size) {
    if (size == 1) return ((const uint8_t *)x)[index];
    if (size == 2) return ((const unaligned_u16 *)x)[index];
    return size == 4 ? ((const unaligned_u32 *)x)[index] : ((const unaligned_u64 *)x)[index];
}

SPECIALISED void set_bits_at(char *x, int index, int size, uint64_t bits) {
    if (size == 1) x[index] = (char)bits;
    if (size == 2) ((unaligned_u16 *)x)[index] = (uint16_t)bits;
    if (size == 4) ((unaligned_u32 *)x)[index] = (uint32_t)bits;
    if (size == 8) ((unaligned_u64 *)x)[index] = bits;
}

/* An integer of up to 32 bits, or the upper half of one of 64. */
SPECIALISED int64_t integer_at(const char *x, int index, truesum_type type) {
    uint64_t bits = bits_at(x, index, tsum_type_size(type));
    switch (type) {
    case TRUESUM_BOOL: return bits != 0;
    case TRUESUM_I8: return (int8_t)bits;
    case TRUESUM_I16: return (int16_t)bits;
    case TRUESUM_I32: return (int32_t)bits;
    case TRUESUM_I64: return (int64_t)bits >> 32;
    case TRUESUM_U64: return (int64_t)(bits >> 32);
    default: return (int64_t)bits;
    }
}

static_assert(TSUM_BLOCK_BITS + 16 <= 31, "a block of 16-bit integers could overflow 32 bits");

SPECIALISED void add_integer_values(tsum_total *total, const char *x, int count,
                                    truesum_type type) {
    int size = tsum_type_size(type);
    int32_t narrow = 0;
    int64_t wide = 0;
    uint64_t lower_halves = 0;
    for (int i = 0; i < count; i++) {
        if (size <= 2) narrow += (int32_t)integer_at(x, i, type);
        if (size >= 4) wide += integer_at(x, i, type);
        if (size == 8) lower_halves += bits_at(x, i, size) & UINT32_MAX;
    }
    tsum_total_add_signed(total, narrow + wide, size == 8 ? 32 : 0);
    tsum_total_add(total, lower_halves, 0, false);
}

SPECIALISED void add_long_products(tsum_total *total, const char *x, const char *y, int count,
                                   bool is_signed) {
    __extension__ typedef __int128 i128;
    tsum_u128 lower = 0;
    i128 upper = 0;
    for (int i = 0; i < count; i++) {
        uint64_t a = bits_at(x, i, 8);
        uint64_t b = bits_at(y, i, 8);
        tsum_u128 product =
            is_signed ? (tsum_u128)((i128)(int64_t)a * (int64_t)b) : (tsum_u128)a * b;
        lower += (uint64_t)product;
        upper += is_signed ? (i128)product >> 64 : (i128)(product >> 64);
    }
    tsum_total_add_term(total, (tsum_term){lower, 0, false, 0});
    tsum_total_add_term(total, (tsum_term){upper < 0 ? -upper : upper, 64, upper < 0, 0});
}

static void add_integers(tsum_total *total, const char *x, const char *y, int count,
                         truesum_type type) {
    if (!y) {
        WITH_INTEGER_TYPE(type, known, add_integer_values(total, x, count, known))
    } else if (type == TRUESUM_I64) {
        add_long_products(total, x, y, count, true);
    } else {
        add_long_products(total, x, y, count, false);
    }
}
