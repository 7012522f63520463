// A thread's exact sum of batches: in registers while that loses nothing, and else in the bins.
#pragma once

#include "cuda/device/batch.cuh"
#include "cuda/device/register_sum.cuh"

namespace tsum {

template <class T, bool IS_INTEGER = T::IS_INTEGER> class ThreadSum {
  public:
    Bins<T> bins;

    TSUM_DEVICE explicit ThreadSum(int *rows) : bins(rows) {}

    // The whole warp calls this.
    TSUM_DEVICE void add(const Batch<T> &batch, bool bins_only) {
        auto add_terms = [&](ExactInterval<T> &trial) {
#pragma unroll
            for (int i = 0; i < Batch<T>::TERMS; i++) trial.add(batch[i]);
        };
        if (registers.template absorb<true>(!bins_only & !looks_wide(batch), bins, add_terms))
            return;
        add_to_bins(batch);
        static_assert(Batch<T>::TERMS + PARTIALS <= MAX_TERMS_PER_STEP, "the step is too long");
        bins.make_room(Batch<T>::TERMS + PARTIALS, warps());
    }

    TSUM_DEVICE void flush() { registers.flush(bins); }

  private:
    static constexpr bool IS_F32_SUM = T::TYPE == TRUESUM_F32 && T::KIND == TSUM_VALUE;
    static constexpr int PARTIALS = RegisterSum<T>::PARTIALS;

    RegisterSum<T> registers;

    // A float32 block may have a single batch, and so no misses to learn from. If two of some
    // lane's terms lie this far apart, the warp is unlikely to get by with the interval.
    static TSUM_DEVICE bool looks_wide(const Batch<T> &batch) {
        if constexpr (!IS_F32_SUM) return false;
        float first = fabsf(narrow_value(uint32_t(batch[0].x), T::TYPE));
        float second = fabsf(narrow_value(uint32_t(batch[1].x), T::TYPE));
        float smaller = fminf(first, second);
        return __any_sync(ALL_LANES, smaller > 0 && fmaxf(first, second) > smaller * 0x1p16F);
    }

    // Unrolling the other terms would spill registers.
    static constexpr int UNROLLED = T::SIZE >= 4 && T::KIND == TSUM_VALUE ? 4 : 1;

    TSUM_DEVICE void add_to_bins(Batch<T> batch) {
#pragma unroll UNROLLED
        for (int v = 0; v < Batch<T>::VECTORS; v++) {
#pragma unroll
            for (int i = 0; i < Batch<T>::VECTOR_TERMS; i++) bins.add(batch[i]);
            batch.discard_first_vector();
        }
    }
};

// Each half takes 2^31 terms. Even 2^48 bytes, over a full grid, give a thread fewer.
template <class T> class ThreadSum<T, true> {
  public:
    Bins<T> bins;

    TSUM_DEVICE explicit ThreadSum(int *rows) : bins(rows) {}

    TSUM_DEVICE void add(const Batch<T> &batch, bool) {
        if constexpr (T::SIZE <= 2) {
            int sum = 0;
#pragma unroll
            for (uint32_t word : batch.x) sum = add_packed(word, sum);
            low += sum;
        } else {
#pragma unroll
            for (int i = 0; i < Batch<T>::TERMS; i++) {
                uint32_t top = uint32_t(batch[i].x >> (8 * T::SIZE - 32));
                (T::SIZE == 8 ? high : low) += IS_SIGNED ? int64_t(int32_t(top)) : int64_t(top);
                if constexpr (T::SIZE == 8) low += uint32_t(batch[i].x);
            }
        }
    }

    TSUM_DEVICE void flush() {
        bins.add_partial(low, 0);
        if constexpr (T::SIZE == 8) bins.add_partial(high, 32);
        low = high = 0;
    }

  private:
    static constexpr bool IS_SIGNED = tsum_is_signed_integer(T::TYPE);

    int64_t low = 0;
    int64_t high = 0;

    static TSUM_DEVICE int add_packed(uint32_t word, int sum) {
        constexpr uint32_t ONES = 0x01010101;
        if constexpr (T::TYPE == TRUESUM_BOOL) word = truth_of_bytes(word);
        if constexpr (T::SIZE == 1)
            return IS_SIGNED ? __dp4a(int(word), int(ONES), sum)
                             : int(__dp4a(word, ONES, unsigned(sum)));
        return sum + (IS_SIGNED ? int16_t(word) + (int(word) >> 16)
                                : int((word & 0xFFFF) + (word >> 16)));
    }
};

} // namespace tsum
