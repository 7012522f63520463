/* The leaves for AArch64. */
#include <arm_neon.h>

enum { LANE_BITS = 1, HAS_FMA = 1 };
#include "cpu/leaves/table.h"

SPECIALISED uint16x4_t load_two_halves(const char *x) {
    return vreinterpret_u16_u32(vdup_n_u32((uint32_t)bits_at(x, 0, 4)));
}

SPECIALISED vf64 load_f16(const char *x) {
    return (vf64)vcvt_f64_f32(vget_low_f32(vcvt_f32_f16(vreinterpret_f16_u16(load_two_halves(x)))));
}

SPECIALISED vf64 load_bf16(const char *x) {
    return (vf64)vcvt_f64_f32(
        vget_low_f32(vreinterpretq_f32_u32(vshll_n_u16(load_two_halves(x), 16))));
}

SPECIALISED vf64 load_f32(const char *x) {
    return (vf64)vcvt_f64_f32(vreinterpret_f32_u8(vld1_u8((const uint8_t *)x)));
}

SPECIALISED vf32 load_f16_as_f32(const char *x) {
    return (vf32)vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8((const uint8_t *)x)));
}

SPECIALISED vf64 load_bytes(const char *x, int bytes) { return (vf64)load_two_words(x, bytes); }
SPECIALISED vf64 evens(vf64 a, vf64 b) { return (vf64){a[0], b[0]}; }
SPECIALISED vf64 odds(vf64 a, vf64 b) { return (vf64){a[1], b[1]}; }
SPECIALISED vu16 max_u16(vu16 a, vu16 b) { return (vu16)vmaxq_u16((uint16x8_t)a, (uint16x8_t)b); }
SPECIALISED vu16 min_u16(vu16 a, vu16 b) { return (vu16)vminq_u16((uint16x8_t)a, (uint16x8_t)b); }
SPECIALISED vu32 max_u32(vu32 a, vu32 b) { return (vu32)vmaxq_u32((uint32x4_t)a, (uint32x4_t)b); }
SPECIALISED vu32 min_u32(vu32 a, vu32 b) { return (vu32)vminq_u32((uint32x4_t)a, (uint32x4_t)b); }
SPECIALISED vf32 minus_f32(vf32 a, vf32 b) { return a - b; }
SPECIALISED vf64 square_root(vf64 a) { return (vf64)vsqrtq_f64((float64x2_t)a); }
SPECIALISED ordered_pair by_magnitude(vf64 a, vf64 b) { return swap_if_smaller(a, b); }
SPECIALISED bool any(vi64 bits) { return (bits[0] | bits[1]) != 0; }

SPECIALISED vi64 to_f32_bits(vf64 a) {
    return (vi64)vmovl_u32(vreinterpret_u32_f32(vcvt_f32_f64((float64x2_t)a)));
}

SPECIALISED vf64 multiply_subtract(vf64 a, vf64 b, vf64 c) {
    return (vf64)vfmaq_f64((float64x2_t)-c, (float64x2_t)a, (float64x2_t)b);
}

const tsum_leaves tsum_leaves_neon = LEAVES_NAMED("neon");
