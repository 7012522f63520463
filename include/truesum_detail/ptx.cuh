// Conversions in PTX. Their C++ flushes subnormals under -ftz=true, or needs cuda_fp16.h.
#pragma once

#include "format.h"

#define TSUM_DEVICE __device__ __forceinline__

namespace truesum::detail::ptx {

TSUM_DEVICE double widen(float value) {
    double wide;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
    return wide;
}

TSUM_DEVICE float widen_half(unsigned short bits) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
    return wide;
}

TSUM_DEVICE float truncate_to_float(double value) {
    float narrow;
    asm("cvt.rz.f32.f64 %0, %1;" : "=f"(narrow) : "d"(value));
    return narrow;
}

TSUM_DEVICE float nearest_float(double value) {
    float narrow;
    asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(value));
    return narrow;
}

TSUM_DEVICE unsigned short nearest_half(double value) {
    unsigned short bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    return bits;
}

// From sm_90 on.
TSUM_DEVICE unsigned short nearest_bfloat16(double value) {
    unsigned short bits;
    asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    return bits;
}

} // namespace truesum::detail::ptx
