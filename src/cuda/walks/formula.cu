// The general walk over a formula. It sees every term as a product of two floats, or of two
// doubles. A ratio also sums the second factors, its *elements*, in bins that follow the products'.
#include "core/ratio.h"
#include "cuda/device/kernel.cuh"
#include "cuda/device/reals.cuh"
#include "cuda/device/register_sum.cuh"
#include "cuda/walks/general.cuh"

namespace tsum {

template <class T> class Formula {
    using Element = Term<T::TYPE, TSUM_VALUE>;

  public:
    static constexpr int RATIO_WORDS = Bins<T>::COUNT + Bins<Element>::COUNT;

    TSUM_DEVICE Formula(const tsum_general_params &params, const Assignment<T> &mine)
        : params(params), source(params.source), formula(params.formula),
          mine(mine), products{{mine.rows, mine.tile_bits}}, elements{{mine.rows + Bins<T>::COUNT,
                                                                       mine.tile_bits}} {}

    TSUM_DEVICE void run() {
        mine.template for_each_batch<BATCH>(
            params, [&](int count, auto addresses) { add_batch(count, addresses); });
        products.registers.flush(products.total.bins);
        if (!formula.ratio) return mine.finish(params, products.total);
        elements.registers.flush(elements.total.bins);
        products.total.gather(mine.team);
        elements.total.gather(mine.team);
        if (mine.team.rank == 0) finish_ratio();
        mine.team.sync();
        mine.team.clear(mine.rows, RATIO_WORDS);
    }

  private:
    using Real = std::conditional_t<T::IS_F64, double, float>;
    static constexpr int BATCH = T::IS_F64 ? 4 : 8;
    using Factor = Reals<Real, BATCH>;
    // A product has up to four pieces, if its factors are 64-bit integers.
    static constexpr int STEP_ADDS = BATCH * (T::IS_F64 ? 4 : 1) + RegisterSum<T>::PARTIALS;
    static_assert(STEP_ADDS + RegisterSum<T>::PARTIALS <= MAX_TERMS_PER_STEP,
                  "the last step and the flush after it are too long");

    template <class Summed> struct ExactSum {
        TileTotal<Summed> total;
        RegisterSum<Summed> registers = {};
    };

    const tsum_general_params &params;
    const tsum_source &source;
    const tsum_formula &formula;
    const Assignment<T> &mine;
    ExactSum<T> products;
    ExactSum<Element> elements;

    template <class Locate>
    TSUM_DEVICE Factor load(int operand, bool is_other_part, unsigned kept,
                            Locate addresses) const {
        const char *data = operand == TSUM_X ? source.x : source.y;
        EvenAddresses even =
            addresses(data + (is_other_part ? formula.other_part[operand] : 0), operand);
        return {operand == TSUM_X ? source.type : formula.y_type, params.aligned, kept,
                [&](int i) { return even.at + i * even.stride; }};
    }

    // Of complex numbers, the other parts may be read twice: for their NaNs, and for their product.
    template <class Locate> TSUM_DEVICE void add_batch(int count, Locate addresses) {
        enum { OTHER_NANS, OWN_PARTS, CROSS };
        constexpr unsigned ALL = ~0U;
        unsigned kept = (1U << count) - 1;
        if (source.mask) kept = unmasked<BATCH>(source, addresses(source.mask, TSUM_MASK), count);
        bool is_complex = formula.other_part[TSUM_X] || formula.other_part[TSUM_Y];
#pragma unroll 1
        for (int step = is_complex && source.skip_nan ? OTHER_NANS : OWN_PARTS;
             step <= (formula.cross ? CROSS : OWN_PARTS); step++) {
            Factor x = load(TSUM_X, step != OWN_PARTS, kept, addresses);
            Factor y = source.y ? load(TSUM_Y, step != OWN_PARTS, kept, addresses) : x;
            if (source.skip_nan) kept &= ~(x.nans() | y.nans());
            if (step == OTHER_NANS) continue;
            if (source.kind == TSUM_VALUE && !formula.ratio) x.fill(ALL, 1);
            if (source.skip_nan) x.fill(~kept, 0), y.fill(~kept, 0);
            if (formula.sign) y.negate(y.negatives());
            if (step == CROSS && formula.cross < 0) y.negate(ALL);
            add(products, x, y);
            if (formula.ratio) add(elements, y, y);
        }
        products.total.count += __popc(kept);
    }

    template <class Summed>
    TSUM_DEVICE void add(ExactSum<Summed> &sum, const Factor &x, const Factor &y) const {
        Bins<Summed> &bins = sum.total.bins;
        auto add_terms = [&](ExactInterval<Summed> &trial) {
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                trial.add(factors_of<Summed>(x.exact_or_infinite(i), y.exact_or_infinite(i)));
        };
        if (sum.registers.template absorb<false>(!params.teams.bins_only, bins, add_terms)) return;
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            // A rest that is 0 is left out, as it would make NaN of an infinity.
            unsigned pieces = (x.rest[i] ? 3 : 1) * (Summed::HAS_Y && y.rest[i] ? 5 : 1);
#pragma unroll 1
            for (int piece = 0; pieces >> piece; piece++)
                if (pieces >> piece & 1)
                    bins.add(factors_of<Summed>(piece & 1 ? x.rest[i] : x.value[i],
                                                piece & 2 ? y.rest[i] : y.value[i]));
        }
        bins.make_room(STEP_ADDS, params.teams.warps);
    }

    template <class Summed> static TSUM_DEVICE Factors<Summed> factors_of(Real x, Real y) {
        if constexpr (T::IS_F64)
            return {uint64_t(__double_as_longlong(x)), uint64_t(__double_as_longlong(y))};
        else
            return {__float_as_uint(x), __float_as_uint(y)};
    }

    // A total's digits replace its bins, so that every lane has room to divide in its own column.
    template <class Summed>
    TSUM_DEVICE tsum_ratio_total take(const TileTotal<Summed> &total, tsum_room room) const {
        tsum_number value = tsum_number_start(room, total.lowest_exponent());
        total.for_each_word([&](int64_t word) { tsum_number_push(&value, word); });
        tsum_number_settle(&value);
        return {value, {products.total.count, 0, total.specials}};
    }

    TSUM_DEVICE void finish_ratio() {
        constexpr int PRODUCTS_END = TSUM_NUMBER_DIGITS(T::WORDS);
        constexpr int ELEMENTS_END = PRODUCTS_END + TSUM_NUMBER_DIGITS(Element::WORDS);
        static_assert(ELEMENTS_END <= Bins<T>::ROWS, "digits would replace unread bins");
        static_assert((ELEMENTS_END + TSUM_RATIO_DIGITS(Element::WORDS)) * TSUM_WARP <= RATIO_WORDS,
                      "the bins leave no room for the work");
        // The team that is the last to add its products knows that all have added their elements.
        if (mine.parts > 1) {
            elements.total.deposit(mine.shared_words(params, 0, 2));
            if (!products.total.combine(mine.shared_words(params, 1, 2), mine.parts)) return;
            elements.total.withdraw(mine.shared_words(params, 0, 2));
        }
        tsum_room room = {reinterpret_cast<uint32_t *>(mine.rows) + lane(), TSUM_WARP};
        tsum_ratio_total first = take(products.total, room);
        tsum_ratio_total second = take(elements.total, tsum_room_after(room, PRODUCTS_END));
        if (!mine.active || lane() >> mine.tile_bits) return;
        bool is_variance = formula.ratio == TSUM_VARIANCE;
        uint64_t bits = tsum_round_totals(formula.ratio, is_variance ? second : first,
                                          is_variance ? first : second, formula.correction,
                                          params.finish, tsum_room_after(room, ELEMENTS_END));
        store_float(mine.out(params), bits, params.finish.type);
    }
};

template <class T> TSUM_DEVICE void formula(const tsum_general_params &params) {
    walk_tiles<T>(params, params.formula.ratio ? Formula<T>::RATIO_WORDS : Bins<T>::COUNT,
                  [&](const Assignment<T> &mine) { Formula<T>(params, mine).run(); });
}

} // namespace tsum

#define KERNEL(name, type)                                                                         \
    TSUM_KERNEL(formula, name, type, TSUM_PRODUCT, tsum_general_params, TSUM_TILE_THREADS,         \
                tsum_general_blocks_per_sm(true))
KERNEL(narrow, TRUESUM_F32)
KERNEL(wide, TRUESUM_F64)
