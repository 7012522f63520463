#include "cli/text/missing.h"

#include <stdlib.h>

#include "cli/message.h"

/* A number in a form that all its spellings share: neither part ends in a zero. */
typedef struct {
    tsum_addend head; /* its first digits, as many as a magnitude holds */
    tsum_string tail;
} bare_number;

typedef struct {
    bare_number with_point; /* as a column with that decimal mark reads it */
    bare_number with_comma;
    bool is_percent;
    tsum_number number; /* which the tails point into */
} numeric_mark;

static struct cell_rules {
    bool strip_flags;
    const char *const *marks;
    int mark_count;
    numeric_mark *numbers;
    int number_count;
} rules;

static inline bare_number without_zeros(tsum_addend term) {
    tsum_string tail = tsum_span_of(term.digits ? term.digits + TSUM_U64_DIGITS : "");
    term.exponent += (int)tsum_span_size(tail);
    while (!tsum_is_empty(tail) && tail.end[-1] == '0') tail.end--;
    if (term.magnitude == 0) return (bare_number){.tail = tail};
    for (; term.magnitude % 10 == 0; term.magnitude /= 10) term.exponent++;
    return (bare_number){term, tail};
}

static bare_number read_mark(tsum_number *number, tsum_reading first, tsum_reading second) {
    return without_zeros(tsum_addend_of(number, first.fits ? first.exponent : second.exponent));
}

void tsum_clear_cell_rules(void) {
    free(rules.numbers);
    rules = (struct cell_rules){.mark_count = 0};
}

void tsum_set_cell_rules(const tsum_settings *settings) {
    rules.numbers = tsum_allocate((size_t)settings->missing_mark_count + 1, sizeof *rules.numbers);
    for (int i = 0; i < settings->missing_mark_count; i++) {
        numeric_mark *mark = &rules.numbers[rules.number_count];
        tsum_number *number = &mark->number;
        tsum_cell_kind kind =
            tsum_read_number(tsum_trim(tsum_span_of(settings->missing_marks[i])), number);
        if (!tsum_has_reading(kind)) continue;
        mark->with_point = read_mark(number, number->with_point, number->with_comma);
        mark->with_comma = read_mark(number, number->with_comma, number->with_point);
        mark->is_percent = kind == TSUM_CELL_PERCENT;
        rules.number_count++;
    }
    rules.strip_flags = settings->strip_flags;
    rules.marks = settings->missing_marks;
    rules.mark_count = settings->missing_mark_count;
}

tsum_string tsum_without_flag(tsum_string cell) {
    enum { MAX_LETTERS = 3 };
    const char *flag = cell.end;
    while (flag > cell.begin && cell.end - flag < MAX_LETTERS && flag[-1] >= 'a' && flag[-1] <= 'z')
        flag--;
    tsum_string before = tsum_trim((tsum_string){cell.begin, flag});
    return flag < cell.end && before.end < flag && !tsum_is_empty(before) ? before : cell;
}

static bool is_marked(tsum_string cell) {
    for (int i = 0; i < rules.mark_count; i++)
        if (tsum_spells(cell, tsum_trim(tsum_span_of(rules.marks[i])), false)) return true;
    return false;
}

bool tsum_apply_cell_rules(tsum_string *cell) {
    if (is_marked(*cell)) return true;
    if (!rules.strip_flags) return false;
    *cell = tsum_without_flag(*cell);
    return is_marked(*cell);
}

bool tsum_is_missing_number(tsum_addend term, bool is_percent, char decimal_mark) {
    if (!rules.number_count) return false;
    bare_number cell = without_zeros(term);
    for (const numeric_mark *mark = rules.numbers; mark < rules.numbers + rules.number_count;
         mark++) {
        const bare_number *value = decimal_mark == ',' ? &mark->with_comma : &mark->with_point;
        if (value->head.magnitude == cell.head.magnitude &&
            value->head.exponent == cell.head.exponent &&
            value->head.negative == cell.head.negative && tsum_is_same(value->tail, cell.tail) &&
            (is_percent || !mark->is_percent))
            return true;
    }
    return false;
}
