// A thread's two sums of its share of a group's pieces.
#pragma once

#include "cuda/device/pieces.cuh"
#include "cuda/device/reals.cuh"
#include "cuda/device/scaled_pair.cuh"

namespace tsum {

template <class T, bool IS_COLUMNS, bool IS_VECTOR>
class PairedPieces : Pieces<T, IS_COLUMNS, IS_VECTOR> {
    using Base = Pieces<T, IS_COLUMNS, IS_VECTOR>;
    using Base::ELEMENTS, Base::PIECES, Base::OUTPUTS, Base::SPACING, Base::PIECE_TERMS;
    using Base::formula, Base::share, Base::source, Base::tiling;
    using typename Base::Set, typename Base::Terms;
    using Real = std::conditional_t<T::IS_F64, double, float>;

    // A batch is added in steps, which end early where the terms do.
    static constexpr int STEP_TERMS = 8;
    static constexpr int STEP_PIECES = STEP_TERMS / ELEMENTS;

  public:
    TSUM_DEVICE PairedPieces(const tsum_tiled_params &params, const Share &share)
        : Base(params, share) {}

    TSUM_DEVICE void sum(Partial<T> (&partials)[OUTPUTS]) const {
        if constexpr (PAIRING<T> != TSUM_DEVIATIONS) {
            sum_weighted(partials);
        } else {
            sum_deviations(partials, [](int, Real x) { return x; });
            if constexpr (tsum_is_scaled(T::TYPE, PAIRING<T>)) bring_into_range(partials);
        }
    }

  private:
    // Calls add_step(first piece, x, the set of those that count) for each step.
    template <class Add, class AddStep>
    TSUM_DEVICE void for_each_step(Partial<T> (&partials)[OUTPUTS], Add add,
                                   AddStep add_step) const {
        this->for_each_batch(partials, add, [&](const Terms &batch, uint32_t first, Set zeroed) {
#pragma unroll
            for (int i = 0; i < PIECES; i += STEP_PIECES) {
                if (i > 0 && first + i * share.step >= share.end) break;
                Real x[STEP_TERMS];
                unsigned kept = 0;
#pragma unroll
                for (int t = 0; t < STEP_TERMS; t++) {
                    int index = i * PIECE_TERMS + t * SPACING;
                    x[t] = T::template value<Real>(batch[index].x);
                    if (SPACING > 1) kept |= unsigned(~zeroed >> index & 1) << t;
                }
                if (SPACING == 1)
                    kept = unsigned(~zeroed >> i * PIECE_TERMS) & ((1 << STEP_TERMS) - 1);
                add_step(first + i * share.step, x, kept & loaded(first + i * share.step));
            }
        });
    }

    // The terms of a step that exist.
    TSUM_DEVICE unsigned loaded(uint32_t first) const {
        unsigned piece = (1U << (IS_VECTOR ? ELEMENTS : min(share.outputs, ELEMENTS))) - 1;
        unsigned set = 0;
#pragma unroll
        for (int i = 0; i < STEP_PIECES; i++)
            if (first + i * share.step < share.end) set |= piece << i * ELEMENTS;
        return set;
    }

    // An output's first term, which all its members agree on, if that counts and is finite.
    TSUM_DEVICE Real origin_of(int o) const {
        if (share.first >= share.end || o >= share.outputs) return 0;
        auto at = [&](int k) { return share.base[k] + o * tiling.element_step[k]; };
        if (source.mask && (*at(TSUM_MASK) != 0) == source.mask_inverted) return 0;
        Real first = T::template value<Real>(T::load(at(TSUM_X)));
        return isfinite(first) ? first : 0;
    }

    // Those of scale(output, x).
    template <class Scale>
    TSUM_DEVICE void sum_deviations(Partial<T> (&partials)[OUTPUTS], Scale scale) const {
        Real origins[OUTPUTS];
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) origins[o] = scale(o, origin_of(o));
        auto add = [&](int o, Real x) { partials[o].sum.add_deviation(x, origins[o]); };
        for_each_step(
            partials,
            [&](int o, Factors<T> term) { add(o, scale(o, T::template value<Real>(term.x))); },
            [&](uint32_t, const Real(&x)[STEP_TERMS], unsigned kept) {
#pragma unroll
                for (int t = 0; t < STEP_TERMS; t++) {
                    int o = t % OUTPUTS;
                    add(o, kept >> t & 1 ? scale(o, x[t]) : origins[o]);
                }
            });
    }

    TSUM_DEVICE void bring_into_range(Partial<T> (&partials)[OUTPUTS]) const {
        int levels[OUTPUTS];
        bool all_fit = true;
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) {
            levels[o] = partials[o].sum.fitting_level();
            all_fit &= levels[o] == 0;
        }
        if (__builtin_expect(all_fit, 1)) return;
#pragma unroll
        for (Partial<T> &partial : partials) partial = {};
        sum_deviations(partials,
                       [&](int o, Real x) { return x * ScaledPair<T>::factor(levels[o]); });
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) partials[o].sum.set_level(levels[o]);
    }

    // A product that needs a lead is dear, so narrow terms that share a weight are added up first.
    // False if their sum is no double. Those that do not count are 0.
    template <int SHARING>
    TSUM_DEVICE bool add_together(Pair<T> &sum, const Real *x, int count, double weight) const {
        Interval<0> together = {{}, x[0], x[0]};
#pragma unroll
        for (int t = 1; t < SHARING; t++) together.add_value(x[t]);
        if (__builtin_expect(!together.is_exact(), 0)) return false;
        sum.first.add_product(together.high, weight);
        sum.second.add_product(count, weight);
        return true;
    }

    // Each weight serves SHARING neighbouring terms of the step.
    template <int SHARING>
    TSUM_DEVICE void add_weighted(Pair<T> &sum, uint32_t first, const Real (&x)[STEP_TERMS],
                                  unsigned kept) const {
        using Weight = std::conditional_t<Pair<T>::LEADS, double, float>;
        constexpr int WEIGHTS = STEP_TERMS / SHARING;
        const char *at[STEP_PIECES] = {};
        this->template locate_pieces<STEP_PIECES>(
            TSUM_Y, first, [&](int i, uint32_t, const char *found) { at[i] = found; });
        auto served = [&](int w) { return kept >> w * SHARING & ((1 << SHARING) - 1); };
        unsigned wanted = 0;
#pragma unroll
        for (int w = 0; w < WEIGHTS; w++) wanted |= unsigned(served(w) != 0) << w;
        Reals<Weight, WEIGHTS> y(formula.y_type, true, wanted, [&](int w) {
            int t = w * SHARING;
            return at[t / ELEMENTS] + t % ELEMENTS * tiling.element_step[TSUM_Y];
        });
#pragma unroll
        for (int w = 0; w < WEIGHTS; w++) {
            if (source.skip_nan && isnan(y.value[w])) continue;
            Weight weight = y.exact_or_infinite(w);
            if constexpr (SHARING > 1 && T::IS_NARROW && Pair<T>::LEADS)
                if (add_together<SHARING>(sum, x + w * SHARING, __popc(served(w)), weight))
                    continue;
#pragma unroll
            for (int t = w * SHARING; t < (w + 1) * SHARING; t++)
                if (kept >> t & 1) sum.add_weighted(x[t], weight);
        }
    }

    // The odd pieces of a complex product are its other parts: see select_tiles.c.
    TSUM_DEVICE void give_signs(Real (&x)[STEP_TERMS], uint32_t first) const {
        if (formula.cross >= 0) return;
#pragma unroll
        for (int t = 0; t < STEP_TERMS; t++)
            if ((first + t / ELEMENTS * share.step) & 1) x[t] = -x[t];
    }

    // No run with weights is ragged, so every term comes in a batch.
    TSUM_DEVICE void sum_weighted(Partial<T> (&partials)[1]) const {
        for_each_step(
            partials, [](int, Factors<T>) {},
            [&](uint32_t first, Real(&x)[STEP_TERMS], unsigned kept) {
                if constexpr (!IS_VECTOR && T::SIZE >= 4) give_signs(x, first);
                if (ELEMENTS > 1 && tiling.element_step[TSUM_Y] == 0)
                    add_weighted<ELEMENTS>(partials[0].sum, first, x, kept);
                else
                    add_weighted<1>(partials[0].sum, first, x, kept);
            });
    }
};

} // namespace tsum
