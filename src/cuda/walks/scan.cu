// Prefix sums in the fast tier. A line with a prefix that it cannot certify is marked, and
// scan_exact.cu does that line again.
#include "cuda/device/certify.cuh"
#include "cuda/device/kernel.cuh"
#include "cuda/device/passes.cuh"
#include "cuda/device/scan_team.cuh"
#include "cuda/device/strip.cuh"

namespace tsum {

TSUM_DEVICE uint64_t round_prefix(const Interval<1> &sum, truesum_type type) {
    double lead = sum.lead[0];
    if (type == TRUESUM_F64) return round_ends(join(lead, sum.low, sum.high, type), type);
    return round_ends({add_to_odd(lead, sum.low), add_to_odd(lead, sum.high)}, type);
}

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

    TSUM_DEVICE Sum total() const {
        Interval<0> quick;
#pragma unroll
        for (int i = 0; i < TERMS; i++) quick.add_value(T::value(bits[i]));
        if (__builtin_expect(quick.is_exact(), 1)) return {{quick.high}};
        Sum sum;
#pragma unroll
        for (int i = 0; i < TERMS; i++) sum.add_value(value_again(i));
        return sum;
    }

    TSUM_DEVICE void write(const tsum_scan_params &params, const Line &line, const Sum &before,
                           bool &is_certain) {
        Ends ends = join(before.lead[0], before.low, before.high, T::TYPE);
        Interval<0> quick = {{}, ends.low, ends.high};
        bool is_enough = true;
#pragma unroll
        for (int i = 0; i < TERMS; i++) {
            quick.add_value(value_again(i));
            bits[i] = uint32_t(nearest_bits(quick.high, T::TYPE));
            // Sums of a type do not underflow in it, so a -0 at the low end is a true 0.
            is_enough &= narrow_value(uint32_t(nearest_bits(quick.low, T::TYPE)), T::TYPE) ==
                         narrow_value(bits[i], T::TYPE);
        }
        if (__builtin_expect(!is_enough, 0)) {
            is_certain =
                is_certain && write_with_lead(params, line, this->first + line.skew, before);
            this->present = 0;
        }
        this->store(params, line);
    }

  private:
    // Converting a term again is cheaper than the registers that would keep its double.
    TSUM_DEVICE double value_again(int i) const {
        uint32_t term = bits[i];
        asm volatile("" : "+r"(term));
        return T::value(term);
    }

    static __device__ __noinline__ bool write_with_lead(const tsum_scan_params &params, Line line,
                                                        int64_t place, Sum sum) {
        Strip<T, Alone> strip(params, line, place);
        bool is_certain = true;
#pragma unroll 1
        for (uint32_t &term : strip.bits) {
            sum.add_value(T::value(term));
            double lead = sum.lead[0]; // which narrow terms cannot overflow
            uint64_t prefix = isfinite(lead) ? round_prefix(sum, T::TYPE)
                              : isnan(lead)  ? tsum_nan_bits(tsum_format_of(T::TYPE))
                                             : nearest_bits(lead, T::TYPE);
            is_certain &= prefix != TSUM_UNCERTAIN;
            term = uint32_t(prefix);
        }
        strip.store(params, line);
        return is_certain;
    }
};

template <class T> struct WideStrip : Strip<T, Together> {
    using Base = Strip<T, Together>;
    using Sum = Interval<1>;
    using Base::bits, Base::TERMS;

    // Leaves the bits of doubles.
    TSUM_DEVICE WideStrip(const tsum_scan_params &params, const Line &line, int64_t place)
        : Base(params, line, place) {
        bool is_whole = params.source.type < TRUESUM_F16;
        if (!is_whole && !params.finish.negate) return;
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
        auto round_each = [&](truesum_type type) {
#pragma unroll
            for (int i = 0; i < TERMS; i++) {
                sum.add_value(T::value(bits[i]));
                bits[i] = round_prefix(sum, type);
                is_certain &= bits[i] != TSUM_UNCERTAIN;
            }
        };
        if (params.finish.type == TRUESUM_F64)
            round_each(TRUESUM_F64);
        else if (params.finish.type == TRUESUM_F32)
            round_each(TRUESUM_F32);
        else
            round_each(params.finish.type == TRUESUM_F16 ? TRUESUM_F16 : TRUESUM_BF16);
        this->store(params, line);
    }
};

template <class T> struct IntegerStrip : Strip<T, Together> {
    using Base = Strip<T, Together>;
    using Sum = Wrapped;
    using Base::bits, Base::TERMS;

    // Leaves the strip's own prefixes.
    TSUM_DEVICE IntegerStrip(const tsum_scan_params &params, const Line &line, int64_t place)
        : Base(params, line, place) {
#pragma unroll
        for (int i = 0; i < TERMS; i++)
            bits[i] = whole_number(bits[i], params.source.type) + (i ? bits[i - 1] : 0);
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

    // Goes backwards, so that the next pass finds its first terms in the cache.
    TSUM_DEVICE void find_totals() const {
        Stretch part = own_part();
        Sum sum;
        int64_t tiles =
            (params.layout.chunk_terms >> part_bits()) / Terms::TERMS >> crew().depth_bits;
        for (int64_t tile = part.begin + tiles * tile_terms(); tile > part.begin;) {
            tile -= tile_terms();
            sum.merge(Terms(params, line, tile + crew().member() * Terms::TERMS).total());
        }
        Scanned<Sum> sums = team().scan(sum);
        if (line.terms && team().member() == 0) kept_sum(0, blockIdx.y) = sums.total;
        if (line.terms && crew().member() == 0)
            kept_sum(1 + part_index(), blockIdx.y) = sums.before;
    }

    TSUM_DEVICE void write_prefixes() const {
        Stretch part = own_part();
        Sum running = sum_before_part();
        bool is_certain = true;
        for (int64_t tile = part.begin; tile < part.end; tile += tile_terms()) {
            Terms terms(params, line, tile + crew().member() * Terms::TERMS);
            if (tile + tile_terms() < part.end) terms.prefetch_ahead(params, line, tile_terms());
            Scanned<Sum> sums = crew().scan(terms.total());
            sums.before.merge(running);
            running.merge(sums.total);
            terms.write(params, line, sums.before, is_certain);
        }
        if (is_certain) return;
        line.mark(params) = 1;
        raise_flag(params.marks->flags.has_uncertain);
    }

  private:
    TSUM_DEVICE Team team() const { return team_of(params); }

    // The members that go through one part of the chunk together, a tile at a time. If a pass has
    // found the totals anyway, each warp takes its own part, and waits for no other.
    TSUM_DEVICE Team crew() const { return params.layout.chunks > 1 ? team().in_warp() : team(); }

    TSUM_DEVICE int tile_terms() const { return Terms::TERMS << crew().depth_bits; }
    TSUM_DEVICE int part_bits() const { return team().depth_bits - crew().depth_bits; }
    TSUM_DEVICE int part_index() const { return team().member() >> crew().depth_bits; }
    TSUM_DEVICE Stretch own_part() const { return {params, part_index(), part_bits()}; }

    TSUM_DEVICE Sum &kept_sum(int which, int chunk) const {
        int64_t row = line.index * TSUM_CHUNK_SUMS + which;
        return static_cast<Sum *>(params.totals)[row * params.layout.chunks + chunk];
    }

    TSUM_DEVICE Sum sum_before_part() const {
        Sum sum;
        if (params.layout.chunks == 1 && !(T::IS_F64 && params.start.count)) return sum;
        if (line.terms) {
            for (int c = team().member(); c < blockIdx.y; c += team().size())
                sum.merge(kept_sum(0, c));
            if constexpr (T::IS_F64)
                for (int64_t s = team().member(); s < params.start.count; s += team().size())
                    sum.merge(estimate_start(line.start(params, s), params.start.type));
        }
        sum = team().scan(sum).total;
        if (line.terms && params.layout.chunks > 1)
            sum.merge(kept_sum(1 + part_index(), blockIdx.y));
        return sum;
    }
};

template <class T> TSUM_DEVICE void scan(const tsum_scan_params &params) {
    await_earlier_pass();
    if (!T::IS_INTEGER || params.finds_totals) allow_next_pass();
    for (int64_t group = blockIdx.x; group < params.layout.groups; group += gridDim.x) {
        Scan<T> scan = {params, Line(params, team_of(params).line_in(group))};
        if (params.finds_totals)
            scan.find_totals();
        else
            scan.write_prefixes();
    }
}

} // namespace tsum

#define SCAN(name, type, kind)                                                                     \
    TSUM_KERNEL(scan, name, type, kind, tsum_scan_params, TSUM_TILE_THREADS,                       \
                TSUM_SCAN_BLOCKS_PER_SM)
TSUM_SCANS(SCAN)
