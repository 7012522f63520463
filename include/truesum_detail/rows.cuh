// Rows: integers whose weights lie a few binades apart, so that a float is a whole number of one
// row's units. Adding to them is exact, and so no order can change their total.
#pragma once

#include "digits.h"
#ifdef __CUDACC__
#include "instructions.cuh"
#endif

namespace truesum::detail {

// The word of the digit that row `first` starts, from the rows that `read` gives, of any 64 bits.
// What they hold above the digit spills into the next one, so call it from the lowest digit up.
template <int ROW_BITS, class Read>
TSUM_INLINE int64_t word_of_rows(Read read, int first, int64_t &spill) {
    int64_t word = spill;
    spill = 0;
    for (int shift = 0; shift < TSUM_DIGIT_BITS; shift += ROW_BITS) {
        int64_t row = read(first + shift / ROW_BITS);
        word += uint32_t(row) << shift;
        spill += row >> (TSUM_DIGIT_BITS - shift);
    }
    return word;
}

#ifdef __CUDACC__

// Adds to an integer of WORDS words in shared memory, `stride` apart. Only 32-bit atomics are
// native there, so whoever makes a word wrap passes the carry on. From word SELDOM on, it is worth
// looking whether there is anything to add.
template <int WORDS, int SELDOM, class Integer>
TSUM_DEVICE void add_in_shared(uint32_t *first, uint32_t stride, Integer addend) {
    uint64_t carried = 0;
#pragma unroll
    for (int w = 0; w < WORDS; w++) {
        carried = (carried >> 32) + uint32_t(addend >> 32 * w);
        if (w < SELDOM || uint32_t(carried))
            carried += atomicAdd(first + w * stride, uint32_t(carried));
    }
}

#endif

} // namespace truesum::detail
