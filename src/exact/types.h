/* Facts about the element types. Compiles as C and as CUDA. */
#pragma once

#include <float.h>

#include "truesum.h"
#include "truesum_detail/format.h"

#ifdef __cplusplus
using namespace truesum::detail;
#endif

__extension__ typedef unsigned __int128 tsum_u128;

typedef enum { TSUM_UNSIGNED = 1, TSUM_SIGNED, TSUM_FLOAT, TSUM_COMPLEX, TSUM_TOTAL } tsum_family;

/* All that is known of each type: its name as NumPy spells it, its family, its size in bytes, a
 * float's significand bits with the hidden one, and the type of each real part. */
/* clang-format off */
#define TSUM_TYPES(ROW)                                                                            \
    ROW(TRUESUM_BOOL, "bool",        TSUM_UNSIGNED, 1,                   0,  TRUESUM_BOOL)         \
    ROW(TRUESUM_I8,   "int8",        TSUM_SIGNED,   1,                   0,  TRUESUM_I8)           \
    ROW(TRUESUM_U8,   "uint8",       TSUM_UNSIGNED, 1,                   0,  TRUESUM_U8)           \
    ROW(TRUESUM_I16,  "int16",       TSUM_SIGNED,   2,                   0,  TRUESUM_I16)          \
    ROW(TRUESUM_U16,  "uint16",      TSUM_UNSIGNED, 2,                   0,  TRUESUM_U16)          \
    ROW(TRUESUM_I32,  "int32",       TSUM_SIGNED,   4,                   0,  TRUESUM_I32)          \
    ROW(TRUESUM_U32,  "uint32",      TSUM_UNSIGNED, 4,                   0,  TRUESUM_U32)          \
    ROW(TRUESUM_I64,  "int64",       TSUM_SIGNED,   8,                   0,  TRUESUM_I64)          \
    ROW(TRUESUM_U64,  "uint64",      TSUM_UNSIGNED, 8,                   0,  TRUESUM_U64)          \
    ROW(TRUESUM_F16,  "float16",     TSUM_FLOAT,    2,                   11, TRUESUM_F16)          \
    ROW(TRUESUM_BF16, "bfloat16",    TSUM_FLOAT,    2,                   8,  TRUESUM_BF16)         \
    ROW(TRUESUM_F32,  "float32",     TSUM_FLOAT,    4,                   24, TRUESUM_F32)          \
    ROW(TRUESUM_F64,  "float64",     TSUM_FLOAT,    8,                   53, TRUESUM_F64)          \
    ROW(TRUESUM_C64,  "complex64",   TSUM_COMPLEX,  8,                   0,  TRUESUM_F32)          \
    ROW(TRUESUM_C128, "complex128",  TSUM_COMPLEX,  16,                  0,  TRUESUM_F64)          \
    ROW(TRUESUM_ACC,  "accumulator", TSUM_TOTAL,    sizeof(truesum_acc), 0,  TRUESUM_ACC)
/* clang-format on */

/* The types are numbered from 1 with no gaps, so this sizes an array by type, and ends a loop. */
#define TSUM_COUNT_ROW(type, ...) TSUM_BEFORE_##type,
enum { TSUM_TYPES(TSUM_COUNT_ROW) TSUM_TYPE_COUNT };
#undef TSUM_COUNT_ROW
#define TSUM_TYPE_END (TSUM_TYPE_COUNT + 1)

typedef struct {
    const char *name;
    int family; /* a tsum_family, or 0 for a number that is no type */
    int size;
    int precision;
    truesum_type part;
} tsum_type_row;

/* A switch, since device code cannot read a host array. */
TSUM_CONSTEXPR tsum_type_row tsum_describe_type(truesum_type type) {
#define TSUM_RETURN_ROW(type, name, family, size, precision, part)                                 \
    case type: {                                                                                   \
        static_assert((int)(type) < TSUM_TYPE_END, "the numbers have a gap");                      \
        tsum_type_row row = {name, family, (int)(size), precision, part};                          \
        return row;                                                                                \
    }
    switch (type) { TSUM_TYPES(TSUM_RETURN_ROW) }
#undef TSUM_RETURN_ROW
    tsum_type_row unknown = {"unknown", 0, 0, 0, type};
    return unknown;
}

TSUM_CONSTEXPR const char *tsum_type_name(truesum_type type) {
    return tsum_describe_type(type).name;
}
TSUM_CONSTEXPR int tsum_type_size(truesum_type type) { return tsum_describe_type(type).size; }
TSUM_CONSTEXPR truesum_type tsum_part_type(truesum_type type) {
    return tsum_describe_type(type).part;
}

TSUM_CONSTEXPR bool tsum_is_signed_integer(truesum_type type) {
    return tsum_describe_type(type).family == TSUM_SIGNED;
}

TSUM_CONSTEXPR bool tsum_is_integer(truesum_type type) {
    return tsum_describe_type(type).family == TSUM_UNSIGNED || tsum_is_signed_integer(type);
}

TSUM_CONSTEXPR bool tsum_is_float(truesum_type type) {
    return tsum_describe_type(type).family == TSUM_FLOAT;
}

TSUM_CONSTEXPR bool tsum_is_complex(truesum_type type) {
    return tsum_describe_type(type).family == TSUM_COMPLEX;
}

/* Of a float type. Any other gets float64's, so that no shift by a format's fields is undefined. */
TSUM_CONSTEXPR tsum_format tsum_format_of(truesum_type type) {
    tsum_type_row row = tsum_describe_type(type);
    tsum_format format = {8 * row.size, row.precision};
    tsum_format widest = {64, DBL_MANT_DIG};
    return row.family == TSUM_FLOAT ? format : widest;
}

TSUM_INLINE int64_t tsum_min(int64_t a, int64_t b) { return a < b ? a : b; }
TSUM_INLINE int64_t tsum_max(int64_t a, int64_t b) { return a > b ? a : b; }
/* NOLINTNEXTLINE(*DivideZero): the analyser cannot see that sizes are positive */
TSUM_INLINE int64_t tsum_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }

/* Elements of 1 to 8 bytes, zero-extended, at any alignment. A GPU traps on an unaligned access. */
TSUM_INLINE uint64_t tsum_load_bits(const char *at, int size) {
    uint64_t bits = 0;
#ifdef __CUDA_ARCH__
    if (__builtin_expect(size > 1 && ((uintptr_t)at & (size - 1)) == 0, 1))
        return size == 4   ? *(const uint32_t *)at
               : size == 8 ? *(const uint64_t *)at
                           : *(const uint16_t *)at;
#pragma unroll 1
    for (int i = 0; i < size; i++) bits |= (uint64_t)(unsigned char)at[i] << 8 * i;
#else
    __builtin_memcpy(&bits, at, (size_t)size);
#endif
    return bits;
}
