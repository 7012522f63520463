/* The bits of a float. Compiles as C, C++ and CUDA.
 *
 * The library and truesum_device.cuh are both built from this folder. NVRTC has no standard headers
 * and by default no 128-bit integers, so nothing here needs either. */
#pragma once

#ifndef __CUDACC_RTC__
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#endif

#ifdef __CUDACC__
#define TSUM_METHOD __host__ __device__ __forceinline__
#else
#define TSUM_METHOD inline
#endif
#define TSUM_INLINE static TSUM_METHOD

#ifdef __cplusplus
#define TSUM_CONSTEXPR TSUM_INLINE constexpr
#else
#define TSUM_CONSTEXPR TSUM_INLINE
#endif

#ifdef __cplusplus
namespace truesum::detail {
#endif

#ifdef __CUDACC_RTC__
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;
#endif

typedef struct {
    int width;     /* in bits */
    int precision; /* significand bits, with the hidden one */
} tsum_format;

/* Also the greatest exponent; the least normal one is 1 - bias. */
TSUM_CONSTEXPR int tsum_bias(tsum_format format) {
    return (1 << (format.width - format.precision - 1)) - 1;
}

TSUM_CONSTEXPR uint64_t tsum_sign_bit(tsum_format format) {
    return (uint64_t)1 << (format.width - 1);
}

TSUM_CONSTEXPR uint64_t tsum_infinity_bits(tsum_format format) {
    return tsum_sign_bit(format) - ((uint64_t)1 << (format.precision - 1));
}

TSUM_CONSTEXPR uint64_t tsum_nan_bits(tsum_format format) {
    return tsum_infinity_bits(format) | (uint64_t)1 << (format.precision - 2);
}

/* Non-finite terms, as a set: the union of two sets describes the merged sum. */
enum { TSUM_NAN = 1, TSUM_PLUS_INF = 2, TSUM_MINUS_INF = 4 };

/* +-magnitude * 2^exponent, unless `special` is set. */
typedef struct {
    uint64_t magnitude;
    int exponent;
    bool negative;
    unsigned special;
} tsum_float;

TSUM_INLINE tsum_float tsum_split_float(uint64_t bits, tsum_format format) {
    int fraction_bits = format.precision - 1;
    uint64_t hidden = (uint64_t)1 << fraction_bits;
    uint64_t size = bits & (tsum_sign_bit(format) - 1);
    int field = (int)(size >> fraction_bits);
    tsum_float term;
    term.magnitude = (size & (hidden - 1)) | (field ? hidden : 0);
    term.exponent = (field ? field : 1) - tsum_bias(format) - fraction_bits;
    term.negative = (bits & tsum_sign_bit(format)) != 0;
    term.special = 0;
    if (size > tsum_infinity_bits(format)) term.special = TSUM_NAN;
    if (size == tsum_infinity_bits(format))
        term.special = term.negative ? TSUM_MINUS_INF : TSUM_PLUS_INF;
    return term;
}

/* Reduces a set to the one member that decides the result. */
TSUM_INLINE unsigned tsum_deciding_special(unsigned specials) {
    bool undefined = (specials & TSUM_NAN) || specials == (TSUM_PLUS_INF | TSUM_MINUS_INF);
    return undefined ? (unsigned)TSUM_NAN : specials;
}

/* The result that such a member gives. */
TSUM_INLINE uint64_t tsum_special_bits(unsigned special, tsum_format format) {
    if (special == TSUM_NAN) return tsum_nan_bits(format);
    return tsum_infinity_bits(format) | (special == TSUM_MINUS_INF ? tsum_sign_bit(format) : 0);
}

TSUM_INLINE unsigned tsum_negate_specials(unsigned specials) {
    return (specials & TSUM_NAN) | (specials & TSUM_PLUS_INF) << 1 |
           (specials & TSUM_MINUS_INF) >> 1;
}

/* value must not be 0. */
TSUM_INLINE int tsum_leading_zeros(uint64_t value) {
#ifdef __CUDA_ARCH__
    return __clzll((long long)value);
#else
    return __builtin_clzll(value);
#endif
}

#ifdef __cplusplus
} // namespace truesum::detail
#endif
