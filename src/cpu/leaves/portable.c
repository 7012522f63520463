/* The leaves for any processor, in the compiler's generic vectors. */
enum { LANE_BITS = 1, HAS_FMA = 0 };
#include "cpu/leaves/table.h"

static_assert(FLT_EVAL_METHOD == 0, "excess precision would round twice");

SPECIALISED double f32_from_bits(uint64_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Moves the fields to a double's places, and then corrects the bias. */
SPECIALISED vf64 load_f16(const char *x) {
    tsum_format half = tsum_format_of(TRUESUM_F16);
    vu64 bits = {bits_at(x, 0, 2), bits_at(x, 1, 2)};
    vu64 size = bits & (tsum_sign_bit(half) - 1);
    vu64 special = (vu64)(size >= tsum_infinity_bits(half)) & (vu64)splat(INFINITY);
    vu64 moved = bits >> (half.width - 1) << 63 | size << (DBL_MANT_DIG - half.precision) | special;
    return (vf64)moved * power_of_two(DOUBLE_BIAS - tsum_bias(half));
}

SPECIALISED vf64 load_bf16(const char *x) {
    return (vf64){f32_from_bits(bits_at(x, 0, 2) << 16), f32_from_bits(bits_at(x, 1, 2) << 16)};
}

SPECIALISED vf64 load_f32(const char *x) {
    return (vf64){f32_from_bits(bits_at(x, 0, 4)), f32_from_bits(bits_at(x, 1, 4))};
}

SPECIALISED vf32 load_f16_as_f32(const char *x) {
    vf64 low = load_f16(x);
    vf64 high = load_f16(x + 4);
    return (vf32){(float)low[0], (float)low[1], (float)high[0], (float)high[1]};
}

SPECIALISED vf64 load_bytes(const char *x, int bytes) { return (vf64)load_two_words(x, bytes); }
SPECIALISED vf64 evens(vf64 a, vf64 b) { return (vf64){a[0], b[0]}; }
SPECIALISED vf64 odds(vf64 a, vf64 b) { return (vf64){a[1], b[1]}; }
SPECIALISED vu16 max_u16(vu16 a, vu16 b) { return a ^ ((a ^ b) & (vu16)(b > a)); }
SPECIALISED vu16 min_u16(vu16 a, vu16 b) { return a ^ ((a ^ b) & (vu16)(b < a)); }
SPECIALISED vu32 max_u32(vu32 a, vu32 b) { return a ^ ((a ^ b) & (vu32)(b > a)); }
SPECIALISED vu32 min_u32(vu32 a, vu32 b) { return a ^ ((a ^ b) & (vu32)(b < a)); }
SPECIALISED vf32 minus_f32(vf32 a, vf32 b) { return a - b; }
SPECIALISED vf64 square_root(vf64 a) { return (vf64){__builtin_sqrt(a[0]), __builtin_sqrt(a[1])}; }
SPECIALISED vf64 multiply_subtract(vf64 a, vf64 b, vf64 c) { return a * b - c; }
SPECIALISED ordered_pair by_magnitude(vf64 a, vf64 b) { return swap_if_smaller(a, b); }
SPECIALISED bool any(vi64 bits) { return (bits[0] | bits[1]) != 0; }

SPECIALISED vi64 to_f32_bits(vf64 a) { return (vi64)(vf32){(float)a[0], 0, (float)a[1], 0}; }

const tsum_leaves tsum_leaves_portable = LEAVES_NAMED("portable");
