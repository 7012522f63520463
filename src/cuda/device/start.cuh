// The finish, by one thread, of an output that may have a starting value.
#pragma once

#include "cuda/device/certify.cuh"
#include "cuda/device/keys.cuh"

namespace tsum {

// It is read before the output is written, since the two may be one.
struct Start {
    bool exists;
    uint64_t bits; // 0 if there is none

    static TSUM_DEVICE Start load(const tsum_keyed_job &job, int64_t offset) {
        if (!job.start) return {false, 0};
        return {true, tsum_load_bits(job.start + offset, tsum_type_size(job.finish.type))};
    }

    // As a term of a total that the finish may yet negate.
    TSUM_DEVICE uint64_t term_bits(const tsum_finish &finish) const {
        return finish.negate ? bits ^ tsum_sign_bit(tsum_format_of(finish.type)) : bits;
    }
};

// For a finish that rounds. False if the output is uncertain.
template <class T>
TSUM_DEVICE bool certify_from_start(Start start, Estimate<T> sum, int64_t count,
                                    const tsum_finish &finish, char *out) {
    if (start.exists && count == 0) {
        store_float(out, start.bits, finish.type);
        return true;
    }
    if (start.exists) {
        uint64_t bits = start.term_bits(finish);
        sum.add_value(finish.type == TRUESUM_F64 ? __longlong_as_double((long long)bits)
                                                 : narrow_value(uint32_t(bits), finish.type));
    }
    return certify<T>(sum, count, finish, out);
}

// The total's words, each below 2^62, are those that `word` gives for digits first to end, in
// order. The finish is not into an accumulator.
template <class Word>
TSUM_DEVICE void finish_from_start(Start start, int first, int end, Word word, tsum_tally tally,
                                   const tsum_finish &finish, char *out) {
    int size = tsum_type_size(finish.type);
    if (start.exists && tally.count == 0) return store_bits(out, start.bits, size);
    if (finish.kind == TSUM_WRAP) {
        uint64_t total = 0;
#pragma unroll 1
        for (int i = first; i < end; i++) total += tsum_wrapped_share(word(i), i);
        return store_bits(out, start.bits + (finish.negate ? -total : total), size);
    }
    tsum_term term = tsum_float_term(start.term_bits(finish), tsum_format_of(finish.type));
    unsigned position = term.exponent - TSUM_UNIT_EXPONENT;
    int own = term.magnitude ? int(position / TSUM_DIGIT_BITS) : first;
    int own_end = term.magnitude ? own + TSUM_TERM_DIGITS : end;
    tsum_u128 rest = term.magnitude << position % TSUM_DIGIT_BITS;
    tally.specials |= term.special;
    tsum_scan scan = tsum_scan_start(min(first, own));
#pragma unroll 1
    for (int i = min(first, own); i < max(end, own_end); i++) {
        int64_t digit = i >= own ? uint32_t(rest) : 0;
        if (i >= own) rest >>= TSUM_DIGIT_BITS;
        tsum_scan_push(&scan,
                       (i >= first && i < end ? word(i) : 0) + (term.negative ? -digit : digit));
    }
    store_bits(out, tsum_round(tsum_scan_end(&scan), tally, finish), size);
}

} // namespace tsum
