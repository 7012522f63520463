// Exact sums inside your own kernels: an atomicAdd, a warp sum and a block sum whose result is the
// true total, rounded once, in any order. There is nothing to link, and no flag but C++17 to set.
//
//     truesum::atomic_add(&cells[key], value);     truesum::sum<float> mine;
//     ...                                          mine.add(value);
//     float total = truesum::round(cells[key]);    float row = truesum::block_sum(mine);
//
// T is float, double, __half or __nv_bfloat16. A total takes 2^32 terms of any value. A NaN, or
// both infinities, makes it NaN, and an exact zero is +0. Cells also work in plain C++ on the host.
// Nothing in truesum::detail is part of the interface.
#pragma once

#if __cplusplus < 201703L
#error "truesum_device.cuh needs -std=c++17 or later"
#endif

#include "truesum_detail/cell.cuh"
#ifdef __CUDACC__
#include "truesum_detail/team.cuh"
#endif

struct truesum_acc; // truesum.h defines it

namespace truesum {

namespace detail {

struct Access {
    template <class Public> TSUM_INLINE auto &state(Public &total) { return total.state; }
};

// Leaves the cell alone to decide T, so that a value converts as it does for atomicAdd.
template <class T> struct Same { using Type = T; };

} // namespace detail

// A total that any threads may add to: plain data in global or shared memory, empty when zeroed.
template <class T> class cell {
    friend detail::Access;
    detail::Cell<T> state;
};

// In place of atomicAdd, but it returns nothing.
template <class T>
TSUM_METHOD void atomic_add(cell<T> *total, typename detail::Same<T>::Type value) {
    detail::Access::state(*total).add(value);
}

// The total, to nearest with ties to even. Every add must have finished: call it after a barrier,
// in a later kernel, or on the host.
template <class T> TSUM_METHOD T round(const cell<T> &total) {
    return detail::Access::state(total).round();
}

// Merges a finished cell into an accumulator. A cell does not count its terms, so say how many it
// has. After the last of at most 2^31 merges, call truesum_acc_normalize.
template <class T>
TSUM_METHOD void atomic_add(truesum_acc *acc, const cell<T> &total, long long count) {
    using namespace detail;
    Access::state(total).add_to_accumulator(reinterpret_cast<int64_t *>(acc), count);
}

#ifdef __CUDACC__

// One thread's running total, which starts empty.
template <class T> class sum {
  public:
    TSUM_DEVICE sum() {}
    TSUM_DEVICE void add(T value) { state.add(value); }

  private:
    friend detail::Access;
    detail::Running<T> state;
};

// Adds all of a thread's terms to a cell.
template <class T> TSUM_DEVICE void atomic_add(cell<T> *total, const sum<T> &mine) {
    detail::Access::state(mine).add_to(detail::Access::state(*total));
}

// The total of a warp's terms. Every thread of the warp calls it, and gets the result.
template <class T> TSUM_DEVICE T warp_sum(const sum<T> &mine) {
    return detail::team_sum<detail::Warp>(detail::Access::state(mine));
}

// The total of a block's terms. Every thread of the block calls it, and gets the result.
template <class T> TSUM_DEVICE T block_sum(const sum<T> &mine) {
    return detail::team_sum<detail::Block>(detail::Access::state(mine));
}

#endif

} // namespace truesum
