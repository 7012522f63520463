// Cells in plain C++, with no CUDA toolkit.
#include <truesum_device.cuh>

#include <type_traits>

struct __half {
    unsigned short bits;
};
struct __nv_bfloat16 {
    unsigned short bits;
};

#define FUNCTIONS(name, T)                                                                         \
    static_assert(std::is_trivial_v<truesum::cell<T>>);                                            \
    extern "C" int size_##name() { return sizeof(truesum::cell<T>); }                              \
    extern "C" void add_##name(truesum::cell<T> *cell, const T *x, int n) {                        \
        for (int i = 0; i < n; i++) truesum::atomic_add(cell, x[i]);                               \
    }                                                                                              \
    extern "C" void round_##name(const truesum::cell<T> *cell, T *out) {                           \
        *out = truesum::round(*cell);                                                              \
    }                                                                                              \
    extern "C" void merge_##name(truesum_acc *acc, const truesum::cell<T> *cell, int count) {      \
        truesum::atomic_add(acc, *cell, count);                                                    \
    }

FUNCTIONS(float16, __half)
FUNCTIONS(bfloat16, __nv_bfloat16)
FUNCTIONS(float32, float)
FUNCTIONS(float64, double)
