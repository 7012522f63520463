/* The leaves for AVX-512 F, BW, DQ and VL. */
#include <immintrin.h>

enum { LANE_BITS = 3, HAS_FMA = 1 };
#include "cpu/leaves/table.h"

SPECIALISED vf64 load_f16(const char *x) {
    return _mm512_cvtps_pd(_mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)x)));
}

SPECIALISED vf64 load_bf16(const char *x) {
    const __m256i into_upper_halves = _mm256_setr_epi16(-1, 0x100, -1, 0x302, -1, 0x504, -1, 0x706,
                                                        -1, 0x908, -1, 0xB0A, -1, 0xD0C, -1, 0xF0E);
    __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i_u *)x));
    return _mm512_cvtps_pd((__m256)_mm256_shuffle_epi8(twice, into_upper_halves));
}

SPECIALISED vf64 load_f32(const char *x) {
    return _mm512_cvtps_pd((__m256)_mm256_loadu_si256((const __m256i_u *)x));
}

SPECIALISED vf32 load_f16_as_f32(const char *x) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i_u *)x));
}

SPECIALISED vf64 load_bytes(const char *x, int bytes) {
    return (vf64)_mm512_maskz_loadu_epi8(((uint64_t)1 << bytes) - 1, x);
}

SPECIALISED vf64 evens(vf64 a, vf64 b) {
    return _mm512_permutex2var_pd(a, (__m512i)(vi64){0, 2, 4, 6, 8, 10, 12, 14}, b);
}

SPECIALISED vf64 odds(vf64 a, vf64 b) {
    return _mm512_permutex2var_pd(a, (__m512i)(vi64){1, 3, 5, 7, 9, 11, 13, 15}, b);
}

SPECIALISED vu16 max_u16(vu16 a, vu16 b) { return (vu16)_mm512_max_epu16((__m512i)a, (__m512i)b); }
SPECIALISED vu16 min_u16(vu16 a, vu16 b) { return (vu16)_mm512_min_epu16((__m512i)a, (__m512i)b); }
SPECIALISED vu32 max_u32(vu32 a, vu32 b) { return (vu32)_mm512_max_epu32((__m512i)a, (__m512i)b); }
SPECIALISED vu32 min_u32(vu32 a, vu32 b) { return (vu32)_mm512_min_epu32((__m512i)a, (__m512i)b); }
SPECIALISED vf32 minus_f32(vf32 a, vf32 b) { return _mm512_fmsub_ps(a, _mm512_set1_ps(1), b); }
SPECIALISED vf64 square_root(vf64 a) { return _mm512_sqrt_pd(a); }
SPECIALISED vf64 multiply_subtract(vf64 a, vf64 b, vf64 c) { return _mm512_fmsub_pd(a, b, c); }

SPECIALISED bool any(vi64 bits) {
    return _mm512_test_epi64_mask((__m512i)bits, (__m512i)bits) != 0;
}

SPECIALISED ordered_pair by_magnitude(vf64 a, vf64 b) {
    enum { SMALLER_WITH_ITS_SIGN = 6, LARGER_WITH_ITS_SIGN = 7 };
    return (ordered_pair){_mm512_range_pd(a, b, LARGER_WITH_ITS_SIGN),
                          _mm512_range_pd(a, b, SMALLER_WITH_ITS_SIGN)};
}

SPECIALISED vi64 to_f32_bits(vf64 a) {
    return (vi64)_mm512_cvtepu32_epi64((__m256i)_mm512_cvtpd_ps(a));
}

const tsum_leaves tsum_leaves_avx512 = LEAVES_NAMED("avx512");
