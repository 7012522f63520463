// Defines the entry point tsum_WALK_NAME, under the unmangled name that its launcher asks for.
#pragma once

#define TSUM_KERNEL_OF(Terms, walk, name, type, kind, Params, ...)                                 \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__)                                      \
        tsum_##walk##_##name(const __grid_constant__ Params params) {                              \
        tsum::walk<tsum::Terms<type, kind>>(params);                                               \
    }
#define TSUM_KERNEL(...) TSUM_KERNEL_OF(Term, __VA_ARGS__)
