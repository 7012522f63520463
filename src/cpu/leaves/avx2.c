/* The leaves for AVX2, with FMA and F16C. */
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
    if (bytes % 4) return load_bytes_in_pairs(x, bytes);
    vu32 wanted = (vu32)((vu32){0, 4, 8, 12, 16, 20, 24, 28} < (uint32_t)bytes);
    return (vf64)_mm256_maskload_ps((const float *)x, (__m256i)wanted);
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

const tsum_leaves tsum_leaves_avx2 = LEAVES_NAMED("avx2");
