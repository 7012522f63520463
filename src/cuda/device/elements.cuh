// Loads a batch of single elements of any alignment. Here T stands for a family of element types,
// and the source says which. The i-th element lies at `at.next(i)`, which is asked in order.
#pragma once

#include "cuda/device/term.cuh"

namespace tsum {

static __device__ __noinline__ uint64_t load_bytewise(const char *at, int size) {
    uint64_t bits = 0;
#pragma unroll 1
    for (int i = 0; i < size; i++) bits |= uint64_t((unsigned char)at[i]) << 8 * i;
    return bits;
}

template <truesum_type SIZED_LIKE, bool EVICT_FIRST = false, class Bits, int MAX, class Addresses>
TSUM_DEVICE void load_aligned(Bits (&bits)[MAX], Addresses at, int count) {
#pragma unroll
    for (int i = 0; i < MAX; i++) {
        if (i == 4 && count <= 4) break;
        const char *address = at.next(i);
        if (i < count)
            bits[i] = Bits(Term<SIZED_LIKE, TSUM_VALUE>::template load<EVICT_FIRST>(address));
    }
}

template <class T, bool EVICT_FIRST = false, int MAX, class Addresses>
TSUM_DEVICE void load_elements(typename T::Bits (&bits)[MAX], Addresses at, int count, int size,
                               bool aligned) {
    if (!aligned) {
#pragma unroll
        for (int i = 0; i < MAX; i++)
            if (i < count) bits[i] = typename T::Bits(load_bytewise(at.next(i), size));
    } else if (T::IS_F64 || size == T::SIZE) {
        load_aligned<T::TYPE, EVICT_FIRST>(bits, at, count);
    } else if (T::IS_NARROW || size == 2) {
        load_aligned<TRUESUM_U16, EVICT_FIRST>(bits, at, count);
    } else if (size == 4) {
        load_aligned<TRUESUM_U32, EVICT_FIRST>(bits, at, count);
    } else {
        load_aligned<TRUESUM_U8, EVICT_FIRST>(bits, at, count);
    }
}

template <class T> TSUM_DEVICE int element_size(const tsum_source &source) {
    return T::IS_NARROW ? (source.type == TRUESUM_F32 ? 4 : 2) : tsum_type_size(source.type);
}

// As a set of bits. There is a mask.
template <int MAX, class Addresses>
TSUM_DEVICE unsigned unmasked(const tsum_source &source, Addresses at, int count) {
    uint32_t bytes[MAX] = {};
    load_aligned<TRUESUM_U8>(bytes, at, count);
    unsigned set = 0;
#pragma unroll
    for (int i = 0; i < MAX; i++) set |= unsigned(bytes[i] != 0) << i;
    return ((1U << count) - 1) & (source.mask_inverted ? ~set : set);
}

template <truesum_type TYPE, int MAX> TSUM_DEVICE void widen_from(uint32_t (&bits)[MAX]) {
#pragma unroll
    for (uint32_t &element : bits) element = __float_as_uint(narrow_value(element, TYPE));
}

// Makes float32 of the narrower floats.
template <class T, int MAX>
TSUM_DEVICE void widen_elements(typename T::Bits (&bits)[MAX], const tsum_source &source) {
    if constexpr (T::IS_NARROW) {
        if (source.type == TRUESUM_BF16) widen_from<TRUESUM_BF16>(bits);
        if (source.type == TRUESUM_F16) widen_from<TRUESUM_F16>(bits);
    }
}

} // namespace tsum
