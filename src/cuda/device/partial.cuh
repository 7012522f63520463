// One output's terms so far, and how threads merge them.
#pragma once

#include <type_traits>

#include "cuda/device/certify.cuh"
#include "cuda/device/passes.cuh"
#include "cuda/device/tiling.h"

namespace tsum {

// high * 2^32 + low. A term adds less than 2^32 to each, so 2^31 terms fit.
template <class T> struct IntegerSum {
    int64_t low = 0;
    int64_t high = 0;

    // T is unsigned. `sign` is the element's sign bit if it is really signed, and else 0.
    TSUM_DEVICE void add(Factors<T> term, uint32_t sign) {
        if constexpr (T::SIZE == 8) {
            low += uint32_t(term.x);
            high += int64_t(uint32_t(term.x >> 32) ^ sign) - sign;
        } else {
            low += int64_t(term.x ^ sign) - sign;
        }
    }

    TSUM_DEVICE void merge(const IntegerSum &other) { low += other.low, high += other.high; }

    TSUM_DEVICE IntegerSum of_lane(int distance) const {
        return {exchange(low, distance), T::SIZE == 8 ? exchange(high, distance) : 0};
    }

    TSUM_DEVICE uint64_t wrapped() const { return (uint64_t(high) << 32) + uint64_t(low); }

    TSUM_DEVICE Interval<1> as_interval() const {
        Interval<1> sum;
        sum.add_value(double((high + (low >> 32)) >> 32) * 0x1p64);
        sum.add_value(double(uint32_t(wrapped() >> 32)) * 0x1p32);
        sum.add_value(double(uint32_t(wrapped())));
        return sum;
    }
};

// Terms of which a thread keeps two sums: see pair.cuh.
template <truesum_type TYPE, tsum_pairing> struct Paired : Term<TYPE, TSUM_VALUE> {};
template <class T> constexpr tsum_pairing PAIRING = TSUM_UNPAIRED;
template <truesum_type TYPE, tsum_pairing HOW>
constexpr tsum_pairing PAIRING<Paired<TYPE, HOW>> = HOW;
template <class T> struct Pair;
template <class T> struct ScaledPair;

// Calls use(field) for each 64-bit field of a sum.
template <class T, class Use> TSUM_DEVICE void for_each_field(IntegerSum<T> &sum, Use use) {
    use(sum.low), use(sum.high);
}
template <int LEADS, class Use> TSUM_DEVICE void for_each_field(Interval<LEADS> &sum, Use use) {
    use(sum.low), use(sum.high);
    if constexpr (LEADS) use(sum.lead[0]);
}

template <class T> struct Partial {
    using Single = std::conditional_t<T::IS_INTEGER, IntegerSum<T>, Estimate<T>>;
    using Both = std::conditional_t<tsum_is_scaled(T::TYPE, PAIRING<T>), ScaledPair<T>, Pair<T>>;
    std::conditional_t<PAIRING<T> == TSUM_UNPAIRED, Single, Both> sum;
    uint32_t skipped = 0; // an output that skips any has fewer than 2^32 terms

    TSUM_DEVICE void merge(const Partial &other) {
        sum.merge(other.sum);
        skipped += other.skipped;
    }

    // Among each aligned group of `lanes` lanes, a power of two. The whole warp calls it.
    TSUM_DEVICE void merge_lanes(int lanes, bool skips) {
        for (int distance = 1; distance < lanes; distance *= 2) sum.merge(sum.of_lane(distance));
        if (!skips) return;
        for (int distance = 1; distance < lanes; distance *= 2)
            skipped += exchange(skipped, distance);
    }

    // In memory the fields lie `pitch` words apart, so that neighbouring threads' coalesce.
    static constexpr int FIELDS = tsum_partial_fields(T::TYPE, PAIRING<T>);

    TSUM_DEVICE void store(uint64_t *to, int pitch, bool skips) const {
        int index = 0;
        auto fields = sum;
        for_each_field(fields, [&](auto field) {
            uint64_t word;
            memcpy(&word, &field, sizeof word);
            to[index++ * pitch] = word;
        });
        if (skips) to[index * pitch] = skipped;
    }

    static TSUM_DEVICE Partial load(const uint64_t *from, int pitch, bool skips) {
        int index = 0;
        Partial partial;
        for_each_field(partial.sum, [&](auto &field) {
            uint64_t word = from[index++ * pitch];
            memcpy(&field, &word, sizeof word);
        });
        if (skips) partial.skipped = uint32_t(from[index * pitch]);
        return partial;
    }

    // Into thread 0. The whole block, of up to MAX_WARPS warps, calls this once.
    template <int MAX_WARPS> TSUM_DEVICE void merge_block(bool skips) {
        __shared__ uint64_t of_warps[FIELDS * MAX_WARPS];
        merge_lanes(TSUM_WARP, skips);
        if (lane() == 0) store(of_warps + warp(), MAX_WARPS, skips);
        __syncthreads();
        if (warp() != 0) return;
        *this = lane() < warps() ? load(of_warps + lane(), MAX_WARPS, skips) : Partial();
        merge_lanes(MAX_WARPS, skips);
    }

    // Any finish but an accumulator. False if it stored the mark of an uncertain output.
    TSUM_DEVICE bool try_to_finish(uint32_t terms, const tsum_finish &how, char *out) const {
        if constexpr (T::IS_INTEGER) {
            if (how.kind != TSUM_WRAP)
                return certify_any(sum.as_interval(), terms - skipped, how, out);
            store_integer(out, how.negate ? -sum.wrapped() : sum.wrapped(), how.type);
            return true;
        } else {
            return certify_any(sum, terms - skipped, how, out);
        }
    }

    TSUM_DEVICE void finish(int64_t terms, const tsum_finish &how, char *out,
                            tsum_flags *flags) const {
        if (!certify<T>(sum, terms - skipped, how, out)) raise_flag(flags->has_uncertain);
    }
};

} // namespace tsum
