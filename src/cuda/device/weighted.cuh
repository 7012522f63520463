// A thread's sums of the products in its share of a group's pieces, and of their weights.
#pragma once

#include "cuda/device/pair.cuh"
#include "cuda/device/pieces.cuh"
#include "cuda/device/reals.cuh"

namespace tsum {

template <class T, bool IS_COLUMNS, bool IS_VECTOR>
class WeightedPieces : Pieces<T, IS_COLUMNS, IS_VECTOR> {
    using Base = Pieces<T, IS_COLUMNS, IS_VECTOR>;
    using Base::ELEMENTS, Base::PIECES, Base::OUTPUTS, Base::STEP_PIECES;
    using Base::formula, Base::share, Base::source, Base::tiling;
    using typename Base::Set, typename Base::Terms;
    using Weight = std::conditional_t<Pair<T>::LEADS, double, float>;

  public:
    TSUM_DEVICE WeightedPieces(const tsum_tiled_params &params, const Share &share)
        : Base(params, share) {}

    TSUM_DEVICE void sum(Partial<T> (&partials)[OUTPUTS]) const {
        auto add_alone = [&](Factors<T> term, const char *at) {
            Reals<Weight, 1> y(formula.y_type, true, 1, [&](int) { return at; });
            if (skips(y.value[0])) return;
            partials[0].sum.first.add_product(T::value(term.x), y.exact_or_infinite(0));
            partials[0].sum.second.add_value(y.exact_or_infinite(0));
        };
        this->for_each_batch(
            partials, add_alone, [&](const Terms &batch, uint32_t first, Set zeroed) {
                if (IS_COLUMNS || (ELEMENTS > 1 && tiling.element_step[TSUM_Y] == 0))
                    add_whole_pieces(partials, batch, first, zeroed);
                else
                    this->for_each_step(first, zeroed, [&](int piece, unsigned kept) {
                        add_single_terms(partials[0].sum, batch, piece, first + piece * share.step,
                                         kept);
                    });
            });
        if (!has_one_total_weight()) return;
#pragma unroll
        for (int o = 1; o < OUTPUTS; o++) partials[o].sum.second = partials[0].sum.second;
    }

  private:
    TSUM_DEVICE bool skips(Weight weight) const { return source.skip_nan && isnan(weight); }

    // A group's columns share their weights, so unless some are left out only one adds them up.
    TSUM_DEVICE bool has_one_total_weight() const {
        return IS_COLUMNS && !source.mask && !source.skip_nan;
    }

    // The odd pieces of a complex product are its other parts: see select_tiles.c.
    TSUM_DEVICE Weight with_sign(Weight weight, uint32_t piece) const {
        if (IS_VECTOR || T::SIZE < 4) return weight;
        return formula.cross < 0 && piece & 1 ? -weight : weight;
    }

    // Each piece has one weight. They are all loaded while the terms are still on their way.
    TSUM_DEVICE void add_whole_pieces(Partial<T> (&partials)[OUTPUTS], const Terms &batch,
                                      uint32_t first, Set zeroed) const {
        const char *at[PIECES] = {};
        unsigned present = 0;
        this->template locate_pieces<PIECES>(
            TSUM_Y, first,
            [&](int i, uint32_t, const char *found) { at[i] = found, present |= 1 << i; });
        Reals<Weight, PIECES> y(formula.y_type, true, present, [&](int i) { return at[i]; });
#pragma unroll
        for (int i = 0; i < PIECES; i++) {
            if (!IS_COLUMNS && !(present >> i & 1)) break;
            unsigned kept = skips(y.value[i]) ? 0 : Base::template not_zeroed<1>(zeroed, i);
            double x[ELEMENTS];
#pragma unroll
            for (int e = 0; e < ELEMENTS; e++) x[e] = Base::term_of(batch, i, e);
            double weight = with_sign(y.exact_or_infinite(i), first + i * share.step);
            if constexpr (IS_COLUMNS)
                add_to_columns(partials, x, kept, weight);
            else if (kept)
                add_to_run(partials[0].sum, x, kept, weight);
        }
    }

    // Branches here would make the compiler spill the sums.
    TSUM_DEVICE void add_to_columns(Partial<T> (&partials)[OUTPUTS], const double (&x)[ELEMENTS],
                                    unsigned kept, double weight) const {
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) {
            bool counts = kept >> o & 1;
            double own = counts ? weight : 0;
            partials[o].sum.first.add_product(counts ? x[o] : 0, own);
            if (o == 0 || !has_one_total_weight()) partials[o].sum.second.add_value(own);
        }
    }

    // The terms that are not kept are 0.
    static TSUM_DEVICE void add_to_run(Pair<T> &sum, const double (&x)[ELEMENTS], unsigned kept,
                                       double weight) {
        sum.second.add_product(__popc(kept), weight);
        if (T::IS_NARROW && Pair<T>::LEADS && add_together(sum, x, weight)) return;
#pragma unroll
        for (int e = 0; e < ELEMENTS; e++)
            if (kept >> e & 1) sum.first.add_product(x[e], weight);
    }

    // A product that needs a lead is dear, so narrow terms are added up first. False if their sum
    // is no double.
    static TSUM_DEVICE bool add_together(Pair<T> &sum, const double (&x)[ELEMENTS], double weight) {
        Interval<0> together = {{}, x[0], x[0]};
#pragma unroll
        for (int e = 1; e < ELEMENTS; e++) together.add_value(x[e]);
        if (__builtin_expect(!together.is_exact(), 0)) return false;
        sum.first.add_product(together.high, weight);
        return true;
    }

    // A step from the batch's `piece` on, which is the group's `first`. A term that is not kept
    // is 0, and so is its weight.
    TSUM_DEVICE void add_single_terms(Pair<T> &sum, const Terms &batch, int piece, uint32_t first,
                                      unsigned kept) const {
        constexpr int TERMS = STEP_PIECES * ELEMENTS;
        const int64_t step = tiling.element_step[TSUM_Y];
        const char *at[STEP_PIECES] = {};
        this->template locate_pieces<STEP_PIECES>(
            TSUM_Y, first, [&](int i, uint32_t, const char *found) { at[i] = found; });
        if (Base::MAY_BE_RAGGED && tiling.is_ragged)
            this->template locate_pieces<STEP_PIECES>(
                TSUM_X, first,
                [&](int i, uint32_t, const char *x) { at[i] -= Base::overhang(x) * step; });
        Reals<Weight, TERMS> y(formula.y_type, true, kept,
                               [&](int t) { return at[t / ELEMENTS] + t % ELEMENTS * step; });
#pragma unroll
        for (int t = 0; t < TERMS; t++) {
            auto x = Base::term_of(batch, piece + t / ELEMENTS, t % ELEMENTS);
            Weight weight = with_sign(y.exact_or_infinite(t), first + t / ELEMENTS * share.step);
            if (skips(weight)) x = weight = 0;
            sum.first.add_product(x, weight);
            sum.second.add_value(weight);
        }
    }
};

} // namespace tsum
