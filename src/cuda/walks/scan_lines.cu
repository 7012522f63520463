// The fast tier for so many neighbouring lines of floats that each thread can have its own.
#include "cuda/device/passes.cuh"
#include "cuda/device/prefix.cuh"
#include "cuda/device/strip.cuh"

namespace tsum {

template <class T> TSUM_DEVICE void scan_lines(const tsum_scan_params &params) {
    constexpr int BATCH = 4;
    allow_next_pass();
    Line line(params, int64_t(blockIdx.x) * TSUM_TILE_THREADS + threadIdx.x);
    const int64_t *stride = params.plan.axes[params.plan.kept_rank].stride;
    Interval<1> sum;
    for (int64_t left = line.terms; left > 0; left -= BATCH) {
        typename T::Bits terms[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++, line.x += stride[TSUM_X])
            if (i < left) terms[i] = T::template load<true>(line.x);
#pragma unroll
        for (int i = 0; i < BATCH && i < left; i++, line.out += stride[TSUM_OUT]) {
            sum.add_value(T::value(terms[i]));
            uint64_t prefix = round_own_prefix<T>(sum);
            if (prefix == TSUM_UNCERTAIN) return line.leave_to_exact_tier(params);
            __stcs(reinterpret_cast<Unsigned<T::SIZE> *>(line.out), Unsigned<T::SIZE>(prefix));
        }
    }
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(scan_lines, name, type, kind, tsum_scan_params, TSUM_TILE_THREADS, 8)
TSUM_FLOAT_VALUES(KERNEL)
