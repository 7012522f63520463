// Adds terms of any strides, alignment and mask to a tile's bins. Here T stands for a family of
// element types, and the source says which.
#pragma once

#include "cuda/device/tile_total.cuh"

namespace tsum {

static __device__ __noinline__ uint64_t load_bytewise(const char *at, int size) {
    uint64_t bits = 0;
#pragma unroll 1
    for (int i = 0; i < size; i++) bits |= uint64_t((unsigned char)at[i]) << 8 * i;
    return bits;
}

template <truesum_type SIZED_LIKE, class Bits, int MAX>
TSUM_DEVICE void load_aligned(Bits (&bits)[MAX], const char *at, int64_t stride, int count) {
#pragma unroll
    for (int i = 0; i < MAX; i++, at = opaque(at + stride)) {
        if (i == 4 && count <= 4) break;
        if (i < count) bits[i] = Bits(Term<SIZED_LIKE, TSUM_VALUE>::load(at));
    }
}

template <class T, int MAX>
TSUM_DEVICE void load_strided(typename T::Bits (&bits)[MAX], const char *at, int64_t stride,
                              int count, int size, bool aligned) {
    if (!aligned) {
#pragma unroll
        for (int i = 0; i < MAX; i++, at += stride)
            if (i < count) bits[i] = typename T::Bits(load_bytewise(at, size));
    } else if (T::IS_F64 || size == T::SIZE) {
        load_aligned<T::TYPE>(bits, at, stride, count);
    } else if (T::IS_NARROW || size == 2) {
        load_aligned<TRUESUM_U16>(bits, at, stride, count);
    } else if (size == 4) {
        load_aligned<TRUESUM_U32>(bits, at, stride, count);
    } else {
        load_aligned<TRUESUM_U8>(bits, at, stride, count);
    }
}

template <class T> class StridedTerms {
  public:
    TSUM_DEVICE StridedTerms(const tsum_general_params &params, Offsets base, int step)
        : params(params), source(params.source), summed(params.plan.axes + params.plan.kept_rank),
          base(base), step(step) {}

    // Terms first, first + step and so on, up to `end`.
    TSUM_DEVICE void add(TileTotal<T> &total, int64_t first, int64_t end) const {
#pragma unroll 1
        for (int64_t next = first; next < end;) {
            // A batch stays within one stretch of the innermost axis, where steps are even.
            int64_t stop = end;
            if (params.plan.summed_rank > 1)
                stop = tsum_min(end, next - next % summed[0].size + summed[0].size);
            int count = (int(tsum_min(stop - next, BATCH * step)) + step - 1) >> (__ffs(step) - 1);
            add_batch(total, locate(summed, params.plan.summed_rank, next), count);
            next += count * step;
        }
    }

  private:
    static constexpr int BATCH = T::HAS_Y ? 4 : T::IS_NARROW ? 16 : 8;
    static_assert(2 * BATCH <= MAX_TERMS_PER_STEP, "the step is too long");

    const tsum_general_params &params;
    const tsum_source &source;
    const tsum_axis *summed;
    Offsets base;
    int step; // a power of two

    TSUM_DEVICE void load(typename T::Bits (&bits)[BATCH], const char *data, int operand,
                          Offsets at, int count) const {
        int size =
            T::IS_NARROW ? (source.type == TRUESUM_F32 ? 4 : 2) : tsum_type_size(source.type);
        load_strided<T>(bits, data + base.of[operand] + at.of[operand],
                        step * summed[0].stride[operand], count, size, params.aligned);
    }

    // As a set of bits.
    TSUM_DEVICE unsigned unmasked(Offsets at, int count) const {
        unsigned present = (1U << count) - 1;
        if (!source.mask) return present;
        uint32_t bytes[BATCH] = {};
        load_aligned<TRUESUM_U8>(bytes, source.mask + base.of[TSUM_MASK] + at.of[TSUM_MASK],
                                 step * summed[0].stride[TSUM_MASK], count);
        unsigned set = 0;
#pragma unroll
        for (int i = 0; i < BATCH; i++) set |= unsigned(bytes[i] != 0) << i;
        return present & (source.mask_inverted ? ~set : set);
    }

    template <truesum_type TYPE> static TSUM_DEVICE void widen_from(uint32_t (&bits)[BATCH]) {
#pragma unroll
        for (uint32_t &element : bits) element = __float_as_uint(narrow_value(element, TYPE));
    }

    TSUM_DEVICE void widen(typename T::Bits (&bits)[BATCH]) const {
        if constexpr (T::IS_NARROW) {
            if (source.type == TRUESUM_BF16) widen_from<TRUESUM_BF16>(bits);
            if (source.type == TRUESUM_F16) widen_from<TRUESUM_F16>(bits);
        }
    }

    TSUM_DEVICE void add_batch(TileTotal<T> &total, Offsets at, int count) const {
        typename T::Bits x[BATCH] = {};
        typename T::Bits y[BATCH] = {};
        bool has_y = T::HAS_Y && source.y;
        load(x, source.x, TSUM_X, at, count);
        if (has_y) load(y, source.y, TSUM_Y, at, count);
        unsigned kept = unmasked(at, count);
        widen(x);
        if (has_y) widen(y);
        if (!has_y) {
#pragma unroll
            for (int i = 0; i < BATCH; i++) y[i] = x[i];
        }
        if (source.mask || source.skip_nan) {
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                if (source.skip_nan && Factors<T>{x[i], y[i]}.has_nan()) kept &= ~(1U << i);
                if (!(kept >> i & 1)) x[i] = y[i] = 0;
            }
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (i % 4 == 0 && i >= count) break; // adding a few zeros is cheaper than branching
            total.bins.add({x[i], y[i]}, source.type);
        }
        total.count += __popc(kept);
        // The two halves of an integer product can meet in one bin.
        total.bins.make_room(T::IS_INTEGER ? 2 * count : count, params.teams.warps);
    }
};

} // namespace tsum
