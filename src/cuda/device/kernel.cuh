// Defines the entry point tsum_WALK_NAME, under the unmangled name that its launcher asks for.
#pragma once

#define TSUM_KERNEL(walk, name, type, kind, Params, ...)                                           \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__)                                      \
        tsum_##walk##_##name(const __grid_constant__ Params params) {                              \
        tsum::walk<tsum::Term<type, kind>>(params);                                                \
    }
