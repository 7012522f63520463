// Single instructions, spelled so that no compiler flag can fuse them or flush their subnormals.
#pragma once

#include "format.h"
#include "ptx.cuh"

namespace truesum::detail {

constexpr unsigned ALL_LANES = 0xFFFFFFFF;

template <class T> TSUM_DEVICE T exchange(T value, int distance) {
    return __shfl_xor_sync(ALL_LANES, value, distance);
}

// -ftz=true does reach those on floats, which only the library's own kernels use.
TSUM_DEVICE double add_nearest(double a, double b) { return __dadd_rn(a, b); }
TSUM_DEVICE double add_down(double a, double b) { return __dadd_rd(a, b); }
TSUM_DEVICE double add_up(double a, double b) { return __dadd_ru(a, b); }
TSUM_DEVICE double multiply_nearest(double a, double b) { return __dmul_rn(a, b); }
TSUM_DEVICE double fma_down(double a, double b, double c) { return __fma_rd(a, b, c); }
TSUM_DEVICE double fma_up(double a, double b, double c) { return __fma_ru(a, b, c); }
TSUM_DEVICE float add_nearest(float a, float b) { return __fadd_rn(a, b); }
TSUM_DEVICE float add_down(float a, float b) { return __fadd_rd(a, b); }
TSUM_DEVICE float add_up(float a, float b) { return __fadd_ru(a, b); }
TSUM_DEVICE float multiply_nearest(float a, float b) { return __fmul_rn(a, b); }
TSUM_DEVICE float fma_down(float a, float b, float c) { return __fmaf_rd(a, b, c); }
TSUM_DEVICE float fma_up(float a, float b, float c) { return __fmaf_ru(a, b, c); }

// Rounding to odd on the way keeps the second rounding from being a double one.
TSUM_DEVICE uint32_t nearest_bfloat16(double value) {
#if __CUDA_ARCH__ >= 900
    return ptx::nearest_bfloat16(value);
#else
    float truncated = ptx::truncate_to_float(value);
    uint32_t odd = __float_as_uint(truncated) | (ptx::widen(truncated) != value);
    return (odd + 0x7FFF + (odd >> 16 & 1)) >> 16;
#endif
}

// The bits of the nearest value in a format.
TSUM_DEVICE uint64_t nearest_in(tsum_format format, double value) {
    if (format.width == 32) return __float_as_uint(ptx::nearest_float(value));
    if (format.width == 64) return __double_as_longlong(value);
    return format.precision == 8 ? nearest_bfloat16(value) : ptx::nearest_half(value);
}

} // namespace truesum::detail
