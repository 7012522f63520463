#include "cpu/total.h"

#include <string.h>

#include "core/acc.h"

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

/* The magnitude has at most `bits` bits, which is a constant. */
static inline void add_magnitude(tsum_total *total, tsum_term term, int bits) {
    if (!term.magnitude) return;
    const int words = bits / TSUM_DIGIT_BITS + 1;
    const int first = (int)((unsigned)(term.exponent - TSUM_UNIT_EXPONENT) / TSUM_DIGIT_BITS);
    if (first < total->first || first + words > total->end) use_digits(total, first, first + words);
    tsum_add_term(total->words, term);
    count_adds(total, 1);
}

static inline void add_term(tsum_total *total, tsum_term term, int bits) {
    if (term.special)
        total->tally.specials |= term.special;
    else
        add_magnitude(total, term, bits);
}

void tsum_total_add(tsum_total *total, uint64_t magnitude, int exponent, bool negative) {
    add_magnitude(total, (tsum_term){magnitude, exponent, negative, 0}, 64);
}

void tsum_total_add_term(tsum_total *total, tsum_term term) { add_term(total, term, 128); }

static inline tsum_term read_term(const char *elements, int index, truesum_type type) {
    int size = (int)tsum_min(tsum_type_size(type), sizeof(uint64_t));
    uint64_t bits = tsum_load_bits(elements + index * size, size);
    return tsum_is_float(type) ? tsum_float_term(bits, tsum_format_of(type))
                               : tsum_integer_term(bits, type);
}

static inline void add_each(tsum_total *total, const char *x, const char *y, truesum_type x_type,
                            truesum_type y_type, int count, bool is_absolute) {
    for (int i = 0; i < count; i++) {
        tsum_term term = read_term(x, i, x_type);
        term.negative &= !is_absolute;
        if (y)
            add_term(total, tsum_product_term(term, read_term(y, i, y_type)), 128);
        else
            add_term(total, term, 64);
    }
}

/* Doubles are by far the commonest, and get a loop in which their format is a constant. */
__attribute__((flatten)) void tsum_total_add_each(tsum_total *total, const char *x, const char *y,
                                                  const truesum_type types[2], int count,
                                                  bool is_absolute) {
    if (types[0] == TRUESUM_F64 && (!y || types[1] == TRUESUM_F64))
        add_each(total, x, y, TRUESUM_F64, TRUESUM_F64, count, is_absolute);
    else
        add_each(total, x, y, types[0], types[1], count, is_absolute);
}

/* Each word keeps a digit and passes the rest to the next, so no carry runs further. */
void tsum_total_add_words(tsum_total *total, const int64_t *restrict words, int first, int count) {
    use_digits(total, first, first + count);
    total->words[first] += tsum_low_digit(words[0]);
    for (int i = 1; i < count; i++)
        total->words[first + i] += tsum_low_digit(words[i]) + tsum_carry_out(words[i - 1]);
    count_adds(total, 2);
}

void tsum_total_add_acc(tsum_total *total, const truesum_acc *acc) {
    tsum_total_add_words(total, acc->words, 0, TSUM_DIGITS);
    total->tally = tsum_merge_tallies(total->tally, tsum_read_tally(acc->words));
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
