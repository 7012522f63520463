#include "cpu/total.h"

#include <string.h>

#include "core/acc.h"

enum { WORDS_PER_ADD = 3 };

static inline void use_digits(tsum_total *total, int first, int end) {
    if (total->first == total->end) total->first = total->end = first;
    while (total->first > first) total->words[--total->first] = 0;
    while (total->end < end) total->words[total->end++] = 0;
}

static inline void count_adds(tsum_total *total, int adds) {
    total->adds += adds;
    if (total->adds < TSUM_TOTAL_ADDS) return;
    int64_t spill = tsum_carry(total->words + total->first, total->end - total->first);
    if (spill && total->end < TSUM_DIGITS) total->words[total->end++] = spill;
    total->adds = 1;
}

void tsum_total_add(tsum_total *total, uint64_t magnitude, int exponent, bool negative) {
    if (!magnitude) return;
    int first = (exponent - TSUM_UNIT_EXPONENT) / TSUM_DIGIT_BITS;
    use_digits(total, first, first + WORDS_PER_ADD);
    tsum_add_u64(total->words, magnitude, exponent, negative);
    count_adds(total, 1);
}

void tsum_total_add_term(tsum_total *total, tsum_term term) {
    total->tally.specials |= term.special;
    if (term.special) return;
    tsum_total_add(total, (uint64_t)term.magnitude, term.exponent, term.negative);
    tsum_total_add(total, (uint64_t)(term.magnitude >> 64), term.exponent + 64, term.negative);
}

/* Doubles are by far the commonest, and their format is then a constant. */
static inline tsum_term read_term(const char *elements, int index, truesum_type type) {
    if (type == TRUESUM_F64)
        return tsum_float_term(tsum_load_bits(elements + index * sizeof(double), sizeof(double)),
                               tsum_format_of(TRUESUM_F64));
    int size = (int)tsum_min(tsum_type_size(type), sizeof(uint64_t));
    uint64_t bits = tsum_load_bits(elements + index * size, size);
    return tsum_is_float(type) ? tsum_float_term(bits, tsum_format_of(type))
                               : tsum_integer_term(bits, type);
}

void tsum_total_add_each(tsum_total *total, const char *x, const char *y,
                         const truesum_type types[2], int count, bool is_absolute) {
    for (int i = 0; i < count; i++) {
        tsum_term term = read_term(x, i, types[0]);
        term.negative &= !is_absolute;
        tsum_total_add_term(total, y ? tsum_product_term(term, read_term(y, i, types[1])) : term);
    }
}

void tsum_total_add_acc(tsum_total *total, const truesum_acc *acc) {
    int64_t carry = 0;
    use_digits(total, 0, TSUM_DIGITS);
    for (int i = 0; i < TSUM_DIGITS; i++) total->words[i] += tsum_carry_step(acc->words[i], &carry);
    total->tally = tsum_merge_tallies(total->tally, tsum_read_tally(acc->words));
    count_adds(total, 1);
}

void tsum_total_merge(tsum_total *total, const tsum_total *other) {
    total->tally = tsum_merge_tallies(total->tally, other->tally);
    if (other->first == other->end) return;
    use_digits(total, other->first, other->end);
    for (int i = other->first; i < other->end; i++) total->words[i] += other->words[i];
    count_adds(total, other->adds);
}

void tsum_total_finish(const tsum_total *total, tsum_finish finish, void *out) {
    tsum_finish_words(total->words + total->first, total->first, total->end - total->first,
                      total->tally, finish, out);
}
