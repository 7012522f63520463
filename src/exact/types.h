/* Facts about the element types. Compiles as C and as CUDA. */
#ifndef TSUM_EXACT_TYPES_H
#define TSUM_EXACT_TYPES_H

#include <assert.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>

#include "truesum.h"

#ifdef __CUDACC__
#define TSUM_INLINE static __host__ __device__ __forceinline__
#else
#define TSUM_INLINE static inline
#endif

__extension__ typedef unsigned __int128 tsum_u128;

TSUM_INLINE bool tsum_is_integer(truesum_type type) {
    return type >= TRUESUM_BOOL && type <= TRUESUM_U64;
}

TSUM_INLINE bool tsum_is_signed_integer(truesum_type type) {
    return type == TRUESUM_I8 || type == TRUESUM_I16 || type == TRUESUM_I32 || type == TRUESUM_I64;
}

TSUM_INLINE bool tsum_is_float(truesum_type type) {
    return type >= TRUESUM_F16 && type <= TRUESUM_F64;
}

TSUM_INLINE bool tsum_is_complex(truesum_type type) {
    return type == TRUESUM_C64 || type == TRUESUM_C128;
}

/* In bytes, or 0 for a number that is no type. */
TSUM_INLINE int tsum_type_size(truesum_type type) {
    switch (type) {
    case TRUESUM_BOOL:
    case TRUESUM_I8:
    case TRUESUM_U8: return 1;
    case TRUESUM_I16:
    case TRUESUM_U16:
    case TRUESUM_F16:
    case TRUESUM_BF16: return 2;
    case TRUESUM_I32:
    case TRUESUM_U32:
    case TRUESUM_F32: return 4;
    case TRUESUM_I64:
    case TRUESUM_U64:
    case TRUESUM_F64:
    case TRUESUM_C64: return 8;
    case TRUESUM_C128: return 16;
    case TRUESUM_ACC: return (int)sizeof(truesum_acc);
    }
    return 0;
}

typedef struct {
    int width;     /* in bits */
    int precision; /* significand bits, with the hidden one */
} tsum_format;

TSUM_INLINE tsum_format tsum_format_of(truesum_type type) {
    tsum_format format = {64, DBL_MANT_DIG};
    if (type != TRUESUM_F64) {
        format.width = type == TRUESUM_F32 ? 32 : 16;
        format.precision = type == TRUESUM_F32 ? FLT_MANT_DIG : type == TRUESUM_F16 ? 11 : 8;
    }
    return format;
}

/* Also the greatest exponent; the least normal one is 1 - bias. */
TSUM_INLINE int tsum_bias(tsum_format format) {
    return (1 << (format.width - format.precision - 1)) - 1;
}

TSUM_INLINE uint64_t tsum_sign_bit(tsum_format format) { return (uint64_t)1 << (format.width - 1); }

TSUM_INLINE uint64_t tsum_infinity_bits(tsum_format format) {
    return tsum_sign_bit(format) - ((uint64_t)1 << (format.precision - 1));
}

TSUM_INLINE uint64_t tsum_nan_bits(tsum_format format) {
    return tsum_infinity_bits(format) | (uint64_t)1 << (format.precision - 2);
}

TSUM_INLINE int64_t tsum_min(int64_t a, int64_t b) { return a < b ? a : b; }
TSUM_INLINE int64_t tsum_max(int64_t a, int64_t b) { return a > b ? a : b; }
/* NOLINTNEXTLINE(*DivideZero): the analyser cannot see that sizes are positive */
TSUM_INLINE int64_t tsum_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }

/* value must not be 0. */
TSUM_INLINE int tsum_leading_zeros(uint64_t value) {
#ifdef __CUDA_ARCH__
    return __clzll((long long)value);
#else
    return __builtin_clzll(value);
#endif
}

#endif
