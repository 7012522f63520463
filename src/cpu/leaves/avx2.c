/* The leaves for AVX2, with FMA, F16C, BMI and LZCNT. */
#include <immintrin.h>

enum { LANE_BITS = 2, HAS_FMA = 1 };
#include "cpu/leaves/table.h"

SPECIALISED vf64 load_f16(const char *x) {
    return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadu_si64(x)));
}

SPECIALISED vf64 load_bf16(const char *x) {
    return _mm256_cvtps_pd((__m128)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(x)));
}

SPECIALISED vf64 load_f32(const char *x) {
    return _mm256_cvtps_pd((__m128)_mm_loadu_si128((const __m128i_u *)x));
}

SPECIALISED vf32 load_f16_as_f32(const char *x) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)x));
}

SPECIALISED vf64 load_bytes(const char *x, int bytes) {
    const vu32 starts = {0, 4, 8, 12, 16, 20, 24, 28};
    const uint32_t whole = (uint32_t)bytes & ~3U;
    vu32 words = (vu32)_mm256_maskload_ps((const float *)x, (__m256i)(starts < whole));
    if (bytes % 4 == 0) return (vf64)words;
    uint32_t last = (uint32_t)load_two_words(x + whole, bytes & 3)[0];
    return (vf64)(words | ((vu32)(starts == whole) & last));
}

SPECIALISED vf64 evens(vf64 a, vf64 b) {
    return _mm256_permute4x64_pd(_mm256_unpacklo_pd(a, b), _MM_SHUFFLE(3, 1, 2, 0));
}

SPECIALISED vf64 odds(vf64 a, vf64 b) {
    return _mm256_permute4x64_pd(_mm256_unpackhi_pd(a, b), _MM_SHUFFLE(3, 1, 2, 0));
}

SPECIALISED vu16 max_u16(vu16 a, vu16 b) { return (vu16)_mm256_max_epu16((__m256i)a, (__m256i)b); }
SPECIALISED vu16 min_u16(vu16 a, vu16 b) { return (vu16)_mm256_min_epu16((__m256i)a, (__m256i)b); }
SPECIALISED vu32 max_u32(vu32 a, vu32 b) { return (vu32)_mm256_max_epu32((__m256i)a, (__m256i)b); }
SPECIALISED vu32 min_u32(vu32 a, vu32 b) { return (vu32)_mm256_min_epu32((__m256i)a, (__m256i)b); }
SPECIALISED vf32 minus_f32(vf32 a, vf32 b) { return _mm256_fmsub_ps(a, _mm256_set1_ps(1), b); }
SPECIALISED vf64 square_root(vf64 a) { return _mm256_sqrt_pd(a); }
SPECIALISED vf64 multiply_subtract(vf64 a, vf64 b, vf64 c) { return _mm256_fmsub_pd(a, b, c); }
SPECIALISED ordered_pair by_magnitude(vf64 a, vf64 b) { return swap_if_smaller(a, b); }
SPECIALISED bool any(vi64 bits) { return !_mm256_testz_si256((__m256i)bits, (__m256i)bits); }

SPECIALISED vi64 to_f32_bits(vf64 a) {
    return (vi64)_mm256_cvtepu32_epi64((__m128i)_mm256_cvtpd_ps(a));
}

const tsum_leaves tsum_leaves_avx2 = LEAVES_NAMED("avx2");
