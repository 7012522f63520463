// From an interval to a result, for any finish and output type.
#pragma once

#include "cuda/device/interval.cuh"
#include "cuda/device/output.cuh"

namespace tsum {

TSUM_DEVICE Ends join(double lead, double low, double high, truesum_type type) {
    return join_lead(lead, low, high, type == TRUESUM_F64);
}

// An inexact sum goes to the neighbour whose last bit is 1, which rounds to any narrower type as
// the sum itself would.
TSUM_DEVICE double add_to_odd(double a, double b) {
    double down = add_down(a, b);
    return __double2loint(down) & 1 ? down : add_up(a, b);
}

// (sum + e) / count = q + (sum - q * count + e) / count
TSUM_DEVICE Ends divide_f64(double sum, Ends error, double count) {
    double quotient = sum / count;
    double least = __dadd_rd(__fma_rd(-quotient, count, sum), error.low);
    double most = __dadd_ru(__fma_ru(-quotient, count, sum), error.high);
    return join(quotient, __ddiv_rd(least, count), __ddiv_ru(most, count), TRUESUM_F64);
}

// With t = (sum + e - r * r) / 2r, the root lies between r + t - 2 t * t / r and r + t. The lower
// bound holds, and grows with t, while |t| <= r / 4.
TSUM_DEVICE Ends root_f64(double sum, Ends error) {
    if (sum == 0 && error.low == 0 && error.high == 0) return {0, 0};
    double root = sqrt(sum);
    double least = __ddiv_rd(__dadd_rd(__fma_rd(-root, root, sum), error.low), 2 * root);
    double most = __ddiv_ru(__dadd_ru(__fma_ru(-root, root, sum), error.high), 2 * root);
    double ratio = __ddiv_ru(2 * fabs(least), root);
    if (!(ratio <= 0.25)) return {0, 1};
    return join(root, __dadd_rd(least, -__dmul_ru(fabs(least), ratio)), most, TRUESUM_F64);
}

TSUM_DEVICE Ends apply_finish(double lead, double low, double high, double count,
                              tsum_finish_kind kind, truesum_type type) {
    if (kind == TSUM_ROUND) return join(lead, low, high, type);
    if (type == TRUESUM_F64) {
        double error = two_sum(lead, low);
        Ends errors = {error, __dadd_ru(error, __dadd_ru(high, -low))};
        return kind == TSUM_DIVIDE ? divide_f64(lead, errors, count) : root_f64(lead, errors);
    }
    Ends sum = join(lead, low, high, type);
    if (kind == TSUM_DIVIDE) return {__ddiv_rd(sum.low, count), __ddiv_ru(sum.high, count)};
    return {__dsqrt_rd(sum.low), __dsqrt_ru(sum.high)};
}

TSUM_DEVICE uint64_t nearest_bits(double value, truesum_type type) {
    if (type == TRUESUM_F32) return __float_as_uint(ptx::nearest_float(value));
    if (type == TRUESUM_F64) return __double_as_longlong(value);
    if (type == TRUESUM_F16) return ptx::nearest_half(value);
    return nearest_bfloat16(value);
}

TSUM_DEVICE uint64_t round_ends(Ends ends, truesum_type type) {
    static_assert(UNCERTAIN == TSUM_UNCERTAIN, "the launchers know another mark");
    return ends.round([=](double value) { return nearest_bits(value, type); });
}

TSUM_DEVICE bool store_verdict(char *out, uint64_t bits, truesum_type type) {
    store_float(out, bits, type);
    return bits != TSUM_UNCERTAIN;
}

template <int LEADS>
__device__ __noinline__ bool certify_any(Interval<LEADS> sum, int64_t count, tsum_finish finish,
                                         char *out) {
    // With no lead the terms are narrow, and cannot overflow a double: a NaN is their own.
    if ((LEADS == 0 && isnan(sum.low)) || (finish.kind == TSUM_DIVIDE && count == 0))
        return store_verdict(out, tsum_nan_bits(tsum_format_of(finish.type)), finish.type);
    if (finish.negate) sum = sum.negated();
    Ends ends =
        apply_finish(sum.lead[0], sum.low, sum.high, double(count), finish.kind, finish.type);
    return store_verdict(out, round_ends(ends, finish.type), finish.type);
}

// Stores the result and returns true, or else stores TSUM_UNCERTAIN: an output holds its own mark,
// so marks take no memory however many there are. The finish is one that rounds.
// Only the usual finish is inline, as a small sum's time is mostly that of fetching its code.
template <class T>
TSUM_DEVICE bool certify(const Estimate<T> &sum, int64_t count, const tsum_finish &finish,
                         char *out) {
    bool is_usual = (finish.kind == TSUM_ROUND) & (finish.type == T::TYPE) & !finish.negate;
    if (__builtin_expect(!is_usual | !(sum.low <= sum.high), 0))
        return certify_any(sum, count, finish, out);
    Ends ends = {sum.low, sum.high};
    if constexpr (T::IS_F64) ends = join(sum.lead[0], sum.low, sum.high, T::TYPE);
    return store_verdict(out, round_ends(ends, T::TYPE), T::TYPE);
}

} // namespace tsum
