// A thread's running total, for each type of term.
#pragma once

#include "parts.cuh"

namespace truesum::detail {

// For float and bfloat16. The compiler moves no load across the branch in an add. So a term waits
// for three more to come, and in a loop that is unrolled four times, their loads overlap.
template <class T> class Running {
  public:
    TSUM_DEVICE void add(T value) {
        Bits oldest = bits_of(value);
#pragma unroll
        for (Bits &bits : waiting) {
            Bits older = bits;
            bits = oldest;
            oldest = older;
        }
        parts.add(widen(oldest));
    }

    TSUM_DEVICE Bounds<T> bounds() const {
        Bounds<T> sum = parts.bounds();
#pragma unroll
        for (Bits bits : waiting) sum.add_value(widen(bits));
        return sum;
    }

    template <class Total> TSUM_DEVICE void add_to(Total &total) const {
        Parts<T> all = parts;
#pragma unroll
        for (Bits bits : waiting) all.add(widen(bits));
        all.add_to(total);
    }

  private:
    using Bits = typename Float<T>::Bits;

    Parts<T> parts;
    Bits waiting[3] = {};

    static TSUM_DEVICE double widen(Bits bits) {
        return ptx::widen(from_bits<float>(uint32_t(bits) << (32 - Float<T>::WIDTH)));
    }
};

// Waiting terms would lie in local memory, and cost more than they save.
template <> class Running<double> : public Parts<double> {};

// Two doubles hold any sum of halves, so there is no branch. The lead is exact below 2^29, and
// above that it is larger than the term, as this short form of TwoSum needs. Its errors are
// multiples of 2^-24 below 2^-5, so the tail adds 2^32 of them exactly.
template <> class Running<__half> {
  public:
    // A template, since __half may not be defined yet.
    template <class Half> TSUM_DEVICE void add(Half value) {
        double term = ptx::widen(ptx::widen_half(bits_of(value)));
        double rounded = lead + term;
        errors += term - (rounded - lead);
        lead = rounded;
    }

    TSUM_DEVICE Bounds<__half> bounds() const { return bound_sum<__half>(lead, tail(), tail()); }

    template <class Total> TSUM_DEVICE void add_to(Total &total) const {
        add_double<__half>(total, lead);
        add_double<__half>(total, tail());
    }

  private:
    double lead = 0;
    double errors = 0;

    TSUM_DEVICE double tail() const { return isfinite(lead) ? errors : 0; }
};

} // namespace truesum::detail
