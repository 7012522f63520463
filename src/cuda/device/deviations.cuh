// A thread's sums of the deviations in its share of a group's pieces, and of their squares.
#pragma once

#include "cuda/device/pieces.cuh"
#include "cuda/device/scaled_pair.cuh"

namespace tsum {

template <class T, bool IS_COLUMNS, bool IS_VECTOR>
class DeviatingPieces : Pieces<T, IS_COLUMNS, IS_VECTOR> {
    using Base = Pieces<T, IS_COLUMNS, IS_VECTOR>;
    using Base::ELEMENTS, Base::OUTPUTS, Base::STEP_PIECES;
    using Base::share, Base::source, Base::tiling;
    using typename Base::Real, typename Base::Set, typename Base::Terms;

  public:
    TSUM_DEVICE DeviatingPieces(const tsum_tiled_params &params, const Share &share)
        : Base(params, share) {}

    TSUM_DEVICE void sum(Partial<T> (&partials)[OUTPUTS]) const {
        sum_deviations(partials, [](int, Real x) { return x; });
        if constexpr (tsum_is_scaled(T::TYPE, PAIRING<T>)) bring_into_range(partials);
    }

  private:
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
        auto add_alone = [&](Factors<T> term, const char *) {
            add(0, scale(0, T::template value<Real>(term.x)));
        };
        this->for_each_batch(
            partials, add_alone, [&](const Terms &batch, uint32_t first, Set zeroed) {
                this->for_each_step(first, zeroed, [&](int piece, unsigned kept) {
#pragma unroll
                    for (int t = 0; t < STEP_PIECES * ELEMENTS; t++) {
                        int o = t % OUTPUTS;
                        Real x = Base::term_of(batch, piece + t / ELEMENTS, t % ELEMENTS);
                        add(o, kept >> t & 1 ? scale(o, x) : origins[o]);
                    }
                });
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
};

} // namespace tsum
