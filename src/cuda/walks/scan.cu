// Prefix sums in the fast tier, of any layout and types. A line with a prefix that it cannot
// certify is marked, and scan_exact.cu does that line again.
#include "cuda/device/look_back.cuh"
#include "cuda/device/passes.cuh"
#include "cuda/device/prefix.cuh"

namespace tsum {

static __device__ __noinline__ Interval<1> estimate_start(const char *at, truesum_type type) {
    constexpr int LEAST_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG;
    Interval<1> sum;
    if (type == TRUESUM_F64) {
        sum.add_value(__longlong_as_double(tsum_load_bits(at, sizeof(double))));
        return sum;
    }
    const int64_t *words = reinterpret_cast<const int64_t *>(at);
    int64_t carry = 0;
    for (int i = 0; i < TSUM_DIGITS; i++) {
        int exponent = tsum_digit_exponent(i);
        if (double digit = double(tsum_carry_step(words[i], &carry)))
            sum.add_value(exponent < LEAST_EXPONENT ? NAN : ldexp(digit, exponent));
    }
    if (tsum_read_tally(words).specials) sum.add_value(NAN);
    return sum;
}

// Each of these kinds of strip gives its `total`, and `write` stores its prefixes after a given
// sum. If one is uncertain, it clears `is_certain`.

template <class T> struct NarrowStrip : Strip<T, Together> {
    using Base = Strip<T, Together>;
    using Sum = Interval<1>;
    using Base::Base, Base::bits, Base::TERMS;

    // It negates each term, or ptxas would keep their doubles for `write`, and spill.
    TSUM_DEVICE Sum total() const {
        auto negated = [&](int i) { return ptx::widen(-narrow_value(bits[i], T::TYPE)); };
        Interval<0> quick;
#pragma unroll
        for (int i = 0; i < TERMS; i++) quick.add_value(negated(i));
        if (__builtin_expect(quick.is_exact(), 1)) return {{0 - quick.high}};
        Sum sum;
#pragma unroll
        for (int i = 0; i < TERMS; i++) sum.add_value(negated(i));
        return sum.negated();
    }

    TSUM_DEVICE void write(const tsum_scan_params &params, const Line &line, const Sum &before,
                           bool &is_certain) {
        Ends ends = join(before.lead[0], before.low, before.high, T::TYPE);
        Interval<0> quick = {{}, ends.low, ends.high};
        bool is_enough = true;
#pragma unroll
        for (int i = 0; i < TERMS; i++) {
            quick.add_value(T::value(bits[i]));
            bits[i] = round_without_lead<T>({quick.low, quick.high}, is_enough);
        }
        if (__builtin_expect(!is_enough & is_certain, 0)) {
            *this = NarrowStrip(params, line, this->first + line.skew);
            round_with_lead(before, is_certain);
        }
        this->store(params, line);
    }

  private:
    // For a strip whose terms have been loaded again.
    TSUM_DEVICE void round_with_lead(Sum sum, bool &is_certain) {
        this->change_each([&](uint32_t &term, int) {
            sum.add_value(T::value(term));
            uint64_t prefix = round_own_prefix<T>(sum);
            term = uint32_t(prefix);
            is_certain &= prefix != TSUM_UNCERTAIN;
        });
    }
};

template <class T> struct WideStrip : Strip<T, Together> {
    using Base = Strip<T, Together>;
    using Sum = Interval<1>;
    using Base::bits, Base::TERMS;

    // Leaves the bits of doubles.
    TSUM_DEVICE WideStrip(const tsum_scan_params &params, const Line &line, int64_t place,
                          bool is_last_use = false)
        : Base(params, line, place, is_last_use) {
        bool is_whole = params.source.type < TRUESUM_F16;
        if (!T::TAKES_ANY || (!is_whole && !params.finish.negate)) return;
        Reals<double, TERMS> terms(is_whole ? params.source.type : TRUESUM_F64, bits);
        double sign = params.finish.negate ? -1 : 1;
#pragma unroll
        for (int i = 0; i < TERMS; i++)
            bits[i] = __double_as_longlong(sign * terms.exact_or_infinite(i));
    }

    TSUM_DEVICE Sum total() const {
        Sum sum = {{T::value(bits[0])}};
#pragma unroll
        for (int i = 1; i < TERMS; i++) sum.add_value(T::value(bits[i]));
        return sum;
    }

    TSUM_DEVICE void write(const tsum_scan_params &params, const Line &line, Sum sum,
                           bool &is_certain) {
        auto round_each = [&](truesum_type known) {
#pragma unroll
            for (int i = 0; i < TERMS; i++) {
                sum.add_value(T::value(bits[i]));
                bits[i] = round_prefix(sum, known);
                is_certain &= bits[i] != TSUM_UNCERTAIN;
            }
        };
        truesum_type type = Base::out_type(params);
        if (type == TRUESUM_F64)
            round_each(TRUESUM_F64);
        else if (type == TRUESUM_F32)
            round_each(TRUESUM_F32);
        else
            round_each(type == TRUESUM_F16 ? TRUESUM_F16 : TRUESUM_BF16);
        this->store(params, line);
    }
};

template <class T> struct IntegerStrip : Strip<T, Together> {
    using Base = Strip<T, Together>;
    using Sum = Wrapped;
    using Base::bits, Base::TERMS;

    // Leaves the strip's own prefixes.
    TSUM_DEVICE IntegerStrip(const tsum_scan_params &params, const Line &line, int64_t place,
                             bool is_last_use = false)
        : Base(params, line, place, is_last_use) {
        if (!params.is_plain) {
#pragma unroll
            for (uint64_t &term : bits) term = whole_number(term, params.source.type);
        }
#pragma unroll
        for (int i = 1; i < TERMS; i++) bits[i] += bits[i - 1];
    }

    TSUM_DEVICE Sum total() const { return {bits[TERMS - 1]}; }

    TSUM_DEVICE void write(const tsum_scan_params &params, const Line &line, Sum before, bool &) {
#pragma unroll
        for (int i = 0; i < TERMS; i++)
            bits[i] = params.finish.negate ? -(before.value + bits[i]) : before.value + bits[i];
        this->store(params, line);
    }
};

template <class T> struct Scan {
    using Terms = std::conditional_t<T::IS_NARROW, NarrowStrip<T>,
                                     std::conditional_t<T::IS_F64, WideStrip<T>, IntegerStrip<T>>>;
    using Sum = typename Terms::Sum;

    const tsum_scan_params &params;
    Line line;
    int chunk;

    TSUM_DEVICE void run() const {
        bool is_cut = params.layout.chunks > 1;
        if (is_cut) prefetch_part();
        Sum start = sum_of_start();
        bool is_lost = is_cut && !T::IS_INTEGER && line.is_marked(params);
        Sum before = is_cut ? sum_before_part(start) : start;
        if (!__all_sync(ALL_LANES, is_lost)) write_prefixes(before);
    }

  private:
    TSUM_DEVICE void write_prefixes(Sum running) const {
        bool is_certain = true;
        Stretch part = own_part();
        for (int64_t tile = part.begin; tile < part.end; tile += tile_terms()) {
            if (!T::IS_INTEGER && is_given_up(is_certain)) break;
            Terms terms(params, line, own_place(tile), true);
            if (tile + tile_terms() < part.end)
                line.prefetch_strip(params, own_place(tile + tile_terms()));
            Scanned<Sum> sums = crew().scan(terms.total());
            sums.before.merge(running);
            running.merge(sums.total);
            terms.write(params, line, sums.before, is_certain);
        }
        if (!is_certain) line.leave_to_exact_tier(params);
    }

    TSUM_DEVICE Team team() const { return team_of(params); }

    // The members that go through one part of the chunk together, a tile at a time. If the totals
    // must be found first anyway, each warp takes its own part, and waits for no other.
    TSUM_DEVICE Team crew() const { return params.layout.chunks > 1 ? team().in_warp() : team(); }

    TSUM_DEVICE int tile_terms() const { return Terms::TERMS << crew().depth_bits; }
    TSUM_DEVICE int part_bits() const { return team().depth_bits - crew().depth_bits; }
    TSUM_DEVICE int64_t part_terms() const { return params.layout.chunk_terms >> part_bits(); }
    TSUM_DEVICE int64_t own_place(int64_t tile) const {
        return tile + crew().member() * Terms::TERMS;
    }

    TSUM_DEVICE Stretch own_part() const {
        return {params, chunk, team().member() >> crew().depth_bits, part_bits()};
    }

    // The tiles that total_of_part reads first.
    TSUM_DEVICE void prefetch_part() const {
        constexpr int MOST_TILES = 8;
        Stretch part = own_part();
        int64_t tile = part.begin + part_terms();
        for (int i = 0; i < MOST_TILES && tile > part.begin; i++)
            line.prefetch_strip(params, own_place(tile -= tile_terms()));
    }

    // Whether all the warp's lines are left to the exact tier, and no other warp needs this one.
    TSUM_DEVICE bool is_given_up(bool is_certain) const {
        if (__builtin_expect(__all_sync(ALL_LANES, is_certain), 1)) return false;
        unsigned lost = 1U << (crew().line_in(0) % TSUM_WARP);
        return crew().depth_bits == crew().in_warp().depth_bits &&
               union_of_lanes(is_certain && line.terms ? 0 : lost) == union_of_lanes(lost);
    }

    // This member's share. It goes backwards, so that the first terms are the last to be cached.
    TSUM_DEVICE Sum total_of_part() const {
        Stretch part = own_part();
        Sum sum;
        for (int64_t tile = part.begin + part_terms(); tile > part.begin;) {
            tile -= tile_terms();
            sum.merge(Terms(params, line, own_place(tile)).total());
        }
        return sum;
    }

    // The first chunk takes it, and posts it with its own terms.
    TSUM_DEVICE Sum sum_of_start() const {
        Sum sum;
        if constexpr (T::IS_F64 && T::TAKES_ANY) {
            if (chunk > 0 || params.start.count == 0) return sum;
            for (int64_t s = team().member(); line.terms && s < params.start.count;
                 s += team().size())
                sum.merge(estimate_start(line.start(params, s), params.start.type));
            sum = team().scan(sum).total;
        }
        return sum;
    }

    TSUM_DEVICE Sum sum_before_part(Sum start) const {
        Scanned<Sum> own = team().scan(total_of_part());
        own.total.merge(start);
        Sum earlier = LookBack<Sum>{params, line, team(), chunk}.sum_before(own.total);
        earlier.merge(start);
        earlier.merge(from_lane(own.before, lane() - (crew().member() << crew().spacing_bits)));
        return earlier;
    }
};

template <class T> TSUM_DEVICE void scan(const tsum_scan_params &params) {
    if (!T::IS_INTEGER) allow_next_pass();
    Turn turn = take_turn(params, blockIdx.x);
    Scan<T>{params, Line(params, team_of(params).line_in(turn.group)), turn.chunk}.run();
}

} // namespace tsum

#define SCAN(name, type, takes_any) TSUM_SCAN_KERNEL(scan, name, type, takes_any)
TSUM_SCANS(SCAN)
