// The general walk over a formula: see device/formula.h.
#include "core/ratio.h"
#include "cuda/device/formula.h"
#include "cuda/device/reals.cuh"
#include "cuda/device/register_sum.cuh"
#include "cuda/walks/general.cuh"

namespace tsum {

template <class T> class Formula {
  public:
    static constexpr int ROOM_WORDS = tsum_ratio_room_words(T::TYPE);

    TSUM_DEVICE Formula(const tsum_general_params &params, const Assignment<T> &mine)
        : params(params), source(params.source), formula(params.formula), mine(mine) {}

    // A ratio's total of elements comes first, and then that of products. So the team that is the
    // last to add its products knows that all have added their elements.
    TSUM_DEVICE void run() {
        tsum_ratio_total elements;
#pragma unroll 1
        for (bool of_elements = formula.ratio;; of_elements = false) {
            TileTotal<T> total(mine.rows, mine.tile_bits);
            RegisterSum<T> registers;
            mine.template for_each_batch<BATCH>(params, [&](int count, auto addresses) {
                add_batch(total, registers, of_elements, count, addresses);
            });
            registers.flush(total.bins);
            if (!formula.ratio) return mine.finish(params, total);
            total.gather(mine.team);
            if (!of_elements) {
                if (mine.team.rank == 0) finish_ratio(total, elements);
                return;
            }
            if (mine.team.rank == 0 && mine.parts == 1) elements = take(total, 0);
            if (mine.team.rank == 0 && mine.parts > 1)
                total.deposit(mine.shared_words(params, 0, 2));
            mine.team.sync();
        }
    }

  private:
    using Real = std::conditional_t<T::IS_F64, double, float>;
    static constexpr int BATCH = T::IS_F64 ? 4 : 8;
    // A product has up to four pieces, if its factors are 64-bit integers.
    static constexpr int STEP_ADDS = BATCH * (T::IS_F64 ? 4 : 1) + RegisterSum<T>::PARTIALS;
    static_assert(STEP_ADDS + RegisterSum<T>::PARTIALS <= MAX_TERMS_PER_STEP,
                  "the last step and the flush after it are too long");
    static constexpr int ELEMENTS_END = tsum_lay_out_room(T::TYPE).elements;
    static constexpr int PRODUCTS_END = tsum_lay_out_room(T::TYPE).products;

    const tsum_general_params &params;
    const tsum_source &source;
    const tsum_formula &formula;
    const Assignment<T> &mine;

    template <class Locate>
    TSUM_DEVICE Reals<Real, BATCH> load(int operand, bool is_other_part, unsigned kept,
                                        Locate addresses) const {
        const char *data = operand == TSUM_X ? source.x : source.y;
        EvenAddresses even =
            addresses(data + (is_other_part ? formula.other_part[operand] : 0), operand);
        return {operand == TSUM_X ? source.type : formula.y_type, params.aligned, kept,
                [&](int i) { return even.at + i * even.stride; }};
    }

    // Of complex numbers, the other parts may be read twice: for their NaNs, and for their product.
    template <class Locate>
    TSUM_DEVICE void add_batch(TileTotal<T> &total, RegisterSum<T> &registers, bool of_elements,
                               int count, Locate addresses) const {
        enum { OTHER_NANS, OWN_PARTS, CROSS };
        constexpr unsigned ALL = ~0U;
        unsigned kept = (1U << count) - 1;
        if (source.mask) kept = unmasked<BATCH>(source, addresses(source.mask, TSUM_MASK), count);
        bool is_complex = formula.other_part[TSUM_X] || formula.other_part[TSUM_Y];
#pragma unroll 1
        for (int step = is_complex && source.skip_nan ? OTHER_NANS : OWN_PARTS;
             step <= (formula.cross ? CROSS : OWN_PARTS); step++) {
            Reals<Real, BATCH> x = load(TSUM_X, step != OWN_PARTS, kept, addresses);
            Reals<Real, BATCH> y = source.y ? load(TSUM_Y, step != OWN_PARTS, kept, addresses) : x;
            if (source.skip_nan) kept &= ~(x.nans() | y.nans());
            if (step == OTHER_NANS) continue;
            // The elements of a ratio are y's, which for a variance repeat x's.
            if (of_elements || (source.kind == TSUM_VALUE && !formula.ratio)) x.fill(ALL, 1);
            if (source.skip_nan) x.fill(~kept, 0), y.fill(~kept, 0);
            if (formula.sign) y.negate(y.negatives());
            if (step == CROSS && formula.cross < 0) y.negate(ALL);
            add_products(total, registers, x, y);
        }
        total.count += __popc(kept);
    }

    TSUM_DEVICE void add_products(TileTotal<T> &total, RegisterSum<T> &registers,
                                  const Reals<Real, BATCH> &x, const Reals<Real, BATCH> &y) const {
        auto add_terms = [&](ExactInterval<T> &trial) {
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                trial.template add_product<T::IS_F64>(x.exact_or_infinite(i),
                                                      y.exact_or_infinite(i));
        };
        if (registers.template absorb<false>(!params.teams.bins_only, total.bins, add_terms))
            return;
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            add_product(total.bins, x.value[i], x.rest[i], y.value[i], y.rest[i]);
        total.bins.make_room(STEP_ADDS, params.teams.warps);
    }

    static TSUM_DEVICE void add_product(Bins<T> &bins, Real x, int x_rest, Real y, int y_rest) {
        if constexpr (!T::IS_F64) {
            bins.add({__float_as_uint(x), __float_as_uint(y)});
        } else {
            // A rest that is 0 is left out, as it would make NaN of an infinity.
            unsigned pieces = (x_rest ? 3 : 1) * (y_rest ? 5 : 1);
#pragma unroll 1
            for (int piece = 0; pieces >> piece; piece++)
                if (pieces >> piece & 1)
                    bins.add({uint64_t(__double_as_longlong(piece & 1 ? x_rest : x)),
                              uint64_t(__double_as_longlong(piece & 2 ? y_rest : y))});
        }
    }

    TSUM_DEVICE uint32_t *room(int offset) const {
        return reinterpret_cast<uint32_t *>(mine.rows + Bins<T>::COUNT) + offset +
               lane() * (ROOM_WORDS >> TSUM_RATIO_TILE_BITS);
    }

    // Moves each output's total from the bins to its first lane's room.
    TSUM_DEVICE tsum_ratio_total take(TileTotal<T> &total, int offset) const {
        tsum_ratio_total taken = {};
        total.hand_over([&](int first, int end, auto word, tsum_tally tally) {
            while (end > first && !word(end - 1)) end--;
            while (first < end && !word(first)) first++;
            taken = {tsum_number_start(room(offset), tsum_digit_exponent(first)), tally};
#pragma unroll 1
            for (int i = first; i < end; i++) tsum_number_push(&taken.value, word(i));
            tsum_number_settle(&taken.value);
        });
        return taken;
    }

    TSUM_DEVICE void finish_ratio(TileTotal<T> &total, tsum_ratio_total elements) const {
        if (mine.parts > 1 && !total.combine(mine.shared_words(params, 1, 2), mine.parts)) return;
        tsum_ratio_total products = take(total, ELEMENTS_END);
        if (mine.parts > 1) {
            total.withdraw(mine.shared_words(params, 0, 2));
            elements = take(total, 0);
        }
        if (!mine.active || lane() >> mine.tile_bits) return;
        bool is_variance = formula.ratio == TSUM_VARIANCE;
        uint64_t bits = tsum_round_totals(formula.ratio, is_variance ? elements : products,
                                          is_variance ? products : elements, formula.correction,
                                          params.finish, room(PRODUCTS_END));
        store_float(mine.out(params), bits, params.finish.type);
    }
};

template <class T> TSUM_DEVICE void sum_formula(const tsum_general_params &params) {
    walk_tiles<T>(params, params.formula.ratio ? Formula<T>::ROOM_WORDS : 0,
                  [&](const Assignment<T> &mine) { Formula<T>(params, mine).run(); });
}

} // namespace tsum

#define KERNEL(name, type)                                                                         \
    extern "C" __global__ void __launch_bounds__(TSUM_TILE_THREADS, 3)                             \
        tsum_formula_##name(const __grid_constant__ tsum_general_params params) {                  \
        tsum::sum_formula<tsum::Term<type, TSUM_PRODUCT>>(params);                                 \
    }
KERNEL(narrow, TRUESUM_F32)
KERNEL(wide, TRUESUM_F64)
