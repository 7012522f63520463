// The part of a thread's exact sum that it keeps in registers, in front of the bins.
#pragma once

#include "cuda/device/bins.cuh"
#include "cuda/device/interval.cuh"

namespace tsum {

template <class T> class RegisterSum {
  public:
    static constexpr int PARTIALS = ExactInterval<T>::LEAD_COUNT + 1; // that a flush adds

    // Takes the terms that add_terms(an interval) adds, unless that would round in any lane
    // that comes along. They take one way, as two would cost them the time of both.
    template <bool IS_WHOLE_WARP, class AddTerms>
    TSUM_DEVICE bool absorb(bool is_hopeful, Bins<T> &bins, AddTerms add_terms) {
        if (__builtin_expect(is_hopeful & (misses < MISSES_TO_GIVE_UP), 1)) {
            ExactInterval<T> trial = exact;
            add_terms(trial);
            unsigned lanes = IS_WHOLE_WARP ? ALL_LANES : __activemask();
            if (__builtin_expect(__all_sync(lanes, trial.is_exact()), 1)) {
                exact = trial;
                misses = 0;
                return true;
            }
            // A sum that holds very small terms would go on missing, so it starts afresh.
            flush(bins);
        }
        misses = misses < MISSES_TO_RETRY ? misses + 1 : MISSES_TO_GIVE_UP - 1;
        return false;
    }

    TSUM_DEVICE void flush(Bins<T> &bins) {
#pragma unroll
        for (int h = 0; h < PARTIALS - 1; h++) bins.add_partial(exact.lead[h]);
        bins.add_partial(exact.low);
        exact = {};
    }

  private:
    // On data that keeps missing, the interval is tried only now and then.
    static constexpr int MISSES_TO_GIVE_UP = 2;
    static constexpr int MISSES_TO_RETRY = 16;

    ExactInterval<T> exact; // its ends are equal
    int misses = 0;         // batches in a row that went to the bins
};

} // namespace tsum
