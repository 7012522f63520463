// An exact total in one thread's hands: two doubles, and digits for the little that they lose.
#pragma once

#include "interval.cuh"
#include "terms.cuh"

namespace truesum::detail {

// Tight enough, on ordinary data, to tell how a sum of such terms rounds.
template <class T> using Bounds = Interval<Float<T>::IS_DOUBLE ? 1 : 0>;

template <class T> TSUM_DEVICE Bounds<T> bound_sum(double lead, double low, double high) {
    if constexpr (Float<T>::IS_DOUBLE)
        return {{lead}, low, high};
    else
        return {{}, add_down(lead, low), add_up(lead, high)};
}

// Balanced digits, with room for 2^32 terms and a sign.
template <class T> struct Digits {
    static constexpr unsigned COUNT =
        (Float<T>::BIAS + 1 + MAX_TERMS_LOG2 + 1 - Float<T>::UNIT) / TSUM_DIGIT_BITS + 1;
    // Registers cannot be indexed, so an add visits them all. A double's digits are too many.
    static constexpr bool IN_REGISTERS = !Float<T>::IS_DOUBLE;
    static constexpr int UNROLLED = IN_REGISTERS ? COUNT : 1;

    int32_t digits[COUNT];

    TSUM_DEVICE void clear() {
#pragma unroll UNROLLED
        for (unsigned i = 0; i < COUNT; i++) digits[i] = 0;
    }

    TSUM_DEVICE void add(Pieces pieces) {
        int64_t carry = 0;
#pragma unroll UNROLLED
        for (unsigned i = IN_REGISTERS ? 0 : pieces.first; i < COUNT; i++) {
            if (i < pieces.first) continue;
            if (i >= pieces.first + 3 && carry == 0) break;
            carry += int64_t(digits[i]) + pieces.take_lowest();
            digits[i] = int32_t(tsum_low_digit(carry));
            carry = tsum_carry_out(carry);
        }
    }
};

// The total is lead + tail + lost. A NaN or an infinity stays in the lead or the tail.
template <class T> class Parts {
    // The lead and the tail. If the digits are in local memory, so is all of this, and nvcc keeps
    // only the first member in registers through a loop, and only while no call has its address.
    double2 doubles = {0, 0};
    double slack = 0; // at least the magnitude of `lost`, and 0 only if nothing was lost
    Digits<T> lost;

  public:
    TSUM_DEVICE Parts() {
        if constexpr (Digits<T>::IN_REGISTERS) lost.clear();
    }

    TSUM_DEVICE void add(double term) {
        double2 next = doubles;
        if (__builtin_expect(!add_quickly(next.x, next.y, term), 0)) {
            if constexpr (Digits<T>::IN_REGISTERS) {
                *this = plus(*this, term);
                return;
            }
            add_slowly(next.x, next.y, term);
        }
        doubles = next;
    }

    TSUM_DEVICE Bounds<T> bounds() const {
        double2 both = doubles;
        return bound_sum<T>(both.x, add_down(both.y, -slack), add_up(both.y, slack));
    }

    // Each term brings at most one of the three parts into being, so their digits move a word of
    // the total no further than the terms themselves could.
    template <class Total> TSUM_DEVICE void add_to(Total &total) const {
        double2 both = doubles;
        add_double<T>(total, both.x);
        add_double<T>(total, both.y);
        if (slack == 0) return;
#pragma unroll Digits < T> ::UNROLLED
        for (unsigned i = 0; i < Digits<T>::COUNT; i++) total.add_word(i, lost.digits[i]);
    }

  private:
    // A sum is exact if it rounds down and up alike. Rounding up makes no -0.
    static TSUM_DEVICE bool add_quickly(double &lead, double &tail, double term) {
        double new_lead = lead;
        if constexpr (Float<T>::IS_DOUBLE) term = two_sum(new_lead, term);
        double &last = Float<T>::IS_DOUBLE ? tail : lead;
        double high = add_up(last, term);
        if (add_down(last, term) != high) return false;
        lead = new_lead;
        last = high;
        return true;
    }

    TSUM_DEVICE void add_slowly(double &lead, double &tail, double term) {
        if (!isfinite(term) || !isfinite(tail)) {
            tail = add_nearest(tail, term);
            return;
        }
        double new_lead = lead;
        double error = two_sum(new_lead, term);
        // A term that makes the lead overflow goes to the digits whole.
        if (!Float<T>::IS_DOUBLE || isfinite(error)) {
            lead = new_lead;
            term = two_sum(tail, error);
        }
        if (term == 0) return;
        if (!Digits<T>::IN_REGISTERS && slack == 0) lost.clear();
        slack = add_up(slack, fabs(term));
        lost.add(cut_into_digits<T>(term));
    }

    // Out of line, so that the caller's loop stays small enough to be unrolled.
    static __device__ __noinline__ Parts plus(Parts parts, double term) {
        parts.add_slowly(parts.doubles.x, parts.doubles.y, term);
        return parts;
    }
};

} // namespace truesum::detail
