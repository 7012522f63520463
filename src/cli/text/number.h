/* Reads one cell as a number. */
#pragma once

#include <string.h>

#include "cli/sums/decimal.h"
#include "cli/text/characters.h"

/* ---- The plain form, which nearly every cell has: -12.5e3 ----------------------------------- */

typedef struct {
    uint64_t magnitude;
    int exponent;
    bool negative;
    char *digits; /* NULL, unless there are more than the magnitude can hold */
} tsum_addend;

/* Appends a run of digits to *value, eight at a time, with no check for overflow. It reads up to 8
 * bytes past them. */
static inline const char *tsum_scan_digits(const char *at, uint64_t *value) {
    static const uint64_t ones = 0x0101010101010101;
    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (;;) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word ^= '0' * ones;
        uint64_t others = (word | (word + (0x80 - 10) * ones)) & 0x80 * ones;
        int count = others ? __builtin_ctzll(others) / 8 : 8;
        /* Shift out the bytes after the digits. Then join neighbours, all at once, into numbers of
         * two digits, of four, and of eight. */
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
        *value = *value * powers[count] + (uint32_t)(word * 10000 + (word >> 32));
        at += count;
        if (count < 8 || !tsum_is_digit(*at)) return at;
    }
}

/* Returns where the number ends, or NULL to leave the cell to tsum_read_number. The text is in a
 * window. `mark` is the decimal mark, or a digit to take none. */
static inline __attribute__((always_inline)) const char *tsum_scan_plain(const char *at, char mark,
                                                                         tsum_addend *number) {
    *number = (tsum_addend){.negative = *at == '-'};
    const char *first = at + number->negative;
    at = tsum_scan_digits(first, &number->magnitude);
    ptrdiff_t digits = at - first;
    if (*at == mark) {
        const char *fraction = at + 1;
        if (tsum_is_digit(at[1]) && tsum_is_digit(at[2]) && !tsum_is_digit(at[3])) { /* cents */
            number->magnitude = number->magnitude * 100 + (unsigned)(at[1] * 10 + at[2] - '0' * 11);
            at += 3;
        } else {
            at = tsum_scan_digits(fraction, &number->magnitude);
        }
        if (at == fraction) return NULL;
        digits += at - fraction;
        number->exponent = (int)(fraction - at);
    }
    if (digits == 0) return NULL;
    if (digits > TSUM_U64_DIGITS) {
        if (digits > (ptrdiff_t)2 * TSUM_U64_DIGITS) return NULL;
        for (; first < at && (*first == '0' || *first == mark); first++) digits -= *first == '0';
        if (digits > TSUM_U64_DIGITS) return NULL;
    }
    if ((*at | 0x20) == 'e') {
        bool down = at[1] == '-';
        const char *start = at + 1 + (down || at[1] == '+');
        uint64_t exponent = 0;
        at = tsum_scan_digits(start, &exponent);
        if (at == start || at - start > 8 || exponent > TSUM_MAX_EXPONENT) return NULL;
        number->exponent += down ? -(int)exponent : (int)exponent;
    }
    return at;
}

/* ---- Every form ----------------------------------------------------------------------------- */

typedef enum {
    TSUM_CELL_EMPTY,
    TSUM_CELL_MISSING, /* NA and the like */
    TSUM_CELL_TEXT,
    TSUM_CELL_PERCENT,
    TSUM_CELL_NUMBER,
    TSUM_CELL_NAN,
    TSUM_CELL_INFINITY,
    TSUM_CELL_TOO_LONG,
    TSUM_CELL_HUGE_EXPONENT
} tsum_cell_kind;

static inline bool tsum_is_numeric(tsum_cell_kind kind) { return kind >= TSUM_CELL_PERCENT; }

/* Whether a cell of this kind has filled in a tsum_number. */
static inline bool tsum_has_reading(tsum_cell_kind kind) {
    return kind == TSUM_CELL_NUMBER || kind == TSUM_CELL_PERCENT;
}

/* A cell read with one decimal mark: whether it is then a number, and the power of ten that scales
 * its digits. 1,234 has the same digits with either mark. */
typedef struct {
    bool fits;
    int exponent;
} tsum_reading;

typedef struct {
    tsum_reading with_point;
    tsum_reading with_comma;
    bool negative;
    uint32_t currency; /* its sign, the letters of its code, or 0 */
    int count;
    char digits[TSUM_MAX_NUMBER_BYTES + 1]; /* with no leading zero, and a NUL after them */
} tsum_number;

tsum_cell_kind tsum_read_number(tsum_string cell, tsum_number *number);
tsum_cell_kind tsum_kind_of(tsum_string cell);

/* The term may point into the number. */
tsum_addend tsum_addend_of(tsum_number *number, int exponent);

/* A quick way for the usual amounts: -$1,234.50 or 1.234,50 EUR. False leaves the cell to
 * tsum_read_number. The cell and `mark` are as for tsum_scan_plain. */
bool tsum_scan_amount(tsum_string cell, char mark, tsum_addend *number, uint32_t *currency);

/* The one decimal mark that the number can have, or 0 if both fit. */
static inline char tsum_only_mark(const tsum_number *number) {
    if (number->with_point.fits == number->with_comma.fits) return 0;
    return number->with_point.fits ? '.' : ',';
}

/* Whether the value depends on which mark is the decimal one, as that of 1,234 does. */
static inline bool tsum_is_ambiguous(const tsum_number *number) {
    return !tsum_only_mark(number) && number->with_point.exponent != number->with_comma.exponent;
}

/* Whether text starts as a number does, and so is likelier a bad number than a name. */
bool tsum_starts_like_number(tsum_string cell);
