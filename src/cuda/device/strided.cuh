// Adds terms of any strides, alignment and mask to a tile's bins.
#pragma once

#include "cuda/device/elements.cuh"
#include "cuda/device/tile_total.cuh"

namespace tsum {

template <class T> constexpr int BINNED_BATCH = T::HAS_Y ? 4 : T::IS_NARROW ? 16 : 8;

// Adds up to BINNED_BATCH terms. `addresses(data, operand)` finds each input's elements.
template <class T, class Locate>
TSUM_DEVICE void add_to_tile(TileTotal<T> &total, const tsum_source &source, bool aligned,
                             int team_warps, int count, Locate addresses) {
    constexpr int BATCH = BINNED_BATCH<T>;
    static_assert(2 * BATCH <= MAX_TERMS_PER_STEP, "the step is too long");
    typename T::Bits x[BATCH] = {};
    typename T::Bits y[BATCH] = {};
    bool has_y = T::HAS_Y && source.y;
    int size = element_size<T>(source);
    load_elements<T>(x, addresses(source.x, TSUM_X), count, size, aligned);
    if (has_y) load_elements<T>(y, addresses(source.y, TSUM_Y), count, size, aligned);
    unsigned kept = (1U << count) - 1;
    if (source.mask) kept = unmasked<BATCH>(source, addresses(source.mask, TSUM_MASK), count);
    widen_elements<T>(x, source);
    if (has_y) widen_elements<T>(y, source);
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
    total.bins.make_room(T::IS_INTEGER ? 2 * count : count, team_warps);
}

struct EvenAddresses {
    const char *at;
    int64_t stride;

    TSUM_DEVICE const char *next(int i) { return at = i ? opaque(at + stride) : at; }
};

// Calls add(count, addresses) for each batch of the terms first, first + step and so on, up to
// `end`. The step is a power of two.
template <int BATCH, class Add>
TSUM_DEVICE void walk_strided(const tsum_general_plan &plan, Offsets base, int64_t first, int step,
                              int64_t end, Add add) {
    const tsum_axis *summed = plan.axes + plan.kept_rank;
#pragma unroll 1
    for (int64_t next = first; next < end;) {
        // A batch stays within one stretch of the innermost axis, where steps are even.
        int64_t stop = end;
        if (plan.summed_rank > 1)
            stop = tsum_min(end, next - next % summed[0].size + summed[0].size);
        int count = (int(tsum_min(stop - next, BATCH * step)) + step - 1) >> (__ffs(step) - 1);
        Offsets at = locate(summed, plan.summed_rank, next);
        add(count, [&](const char *data, int operand) {
            return EvenAddresses{data + base.of[operand] + at.of[operand],
                                 step * summed[0].stride[operand]};
        });
        next += count * step;
    }
}

} // namespace tsum
