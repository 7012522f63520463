/* Variances and quotients of two exact totals, rounded once. Compiles as C and as CUDA. */
#pragma once

#include "core/job.h"
#include "exact/division.h"

typedef struct {
    tsum_number value;
    tsum_tally tally;
} tsum_ratio_total;

/* The divisor of a variance, count * (count - correction), is below 2^126. */
enum { TSUM_COUNTS_DIGITS = 4 };

/* The room for the work on two totals, where the one whose terms are not products has `words`. */
#define TSUM_RATIO_DIGITS(words)                                                                   \
    (TSUM_SPREAD_DIGITS(words) + 2 * TSUM_COUNTS_DIGITS + TSUM_QUOTIENT_DIGITS)

/* The output's bits. A variance is NaN unless both totals have the same count. */
TSUM_INLINE uint64_t tsum_round_totals(tsum_ratio ratio, tsum_ratio_total first,
                                       tsum_ratio_total second, int64_t correction,
                                       tsum_finish finish, tsum_room room) {
    const uint64_t nan = tsum_nan_bits(tsum_format_of(finish.type));
    tsum_number dividend = first.value;
    tsum_number divisor = second.value;
    if (ratio == TSUM_VARIANCE) {
        const int64_t count = first.tally.count;
        if (first.tally.specials || second.tally.specials) return nan;
        if (count <= correction || count != second.tally.count) return nan;
        dividend = tsum_spread(room, first.value, second.value, count);
        if (dividend.negative) return nan; /* the squares are not those of the values */
        divisor = tsum_number_start(tsum_room_after(room, dividend.count), 0);
        tsum_number_push(&divisor, (tsum_i128)count * (count - correction));
        tsum_number_settle(&divisor);
        room = tsum_room_after(divisor.digits, divisor.count);
    } else if (second.tally.specials) {
        bool is_infinite = tsum_deciding_special(second.tally.specials) != TSUM_NAN;
        return is_infinite && !first.tally.specials ? 0 : nan;
    }
    if (!divisor.count) return nan;
    if (divisor.negative) first.tally.specials = tsum_negate_specials(first.tally.specials);
    int bits = finish.kind == TSUM_ROOT ? 128 : tsum_format_of(finish.type).precision + 2;
    return tsum_round(tsum_number_divide(room, &dividend, &divisor, bits), first.tally, finish);
}

/* `count` words, carried or not, of which the first is digit `first_index`. */
typedef struct {
    const int64_t *words;
    int first_index;
    int count;
    tsum_tally tally;
} tsum_digits;

typedef struct {
    uint32_t totals[2][TSUM_NUMBER_DIGITS(TSUM_DIGITS)];
    uint32_t work[TSUM_RATIO_DIGITS(TSUM_DIGITS)];
} tsum_ratio_room;

/* The same, from the words of any two totals. */
TSUM_INLINE uint64_t tsum_round_ratio(tsum_ratio ratio, tsum_digits first, tsum_digits second,
                                      int64_t correction, tsum_finish finish,
                                      tsum_ratio_room *room) {
    const tsum_room rooms[] = {{room->totals[0], 1}, {room->totals[1], 1}, {room->work, 1}};
    tsum_ratio_total a = {
        tsum_number_of_words(rooms[0], first.words, first.first_index, first.count), first.tally};
    tsum_ratio_total b = {
        tsum_number_of_words(rooms[1], second.words, second.first_index, second.count),
        second.tally};
    return tsum_round_totals(ratio, a, b, correction, finish, rooms[2]);
}
