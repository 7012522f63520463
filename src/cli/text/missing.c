#include "cli/text/missing.h"

#include <stdlib.h>

#include "cli/buffer.h"

static struct cell_rules {
    bool strip_flags;
    const char *const *marks;
    int mark_count;
    tsum_addend *numbers; /* the marks that are numbers, without trailing zeros */
    int number_count;
} rules;

static tsum_addend without_zeros(tsum_addend term) {
    if (term.magnitude == 0) return (tsum_addend){.magnitude = 0};
    for (; term.magnitude % 10 == 0; term.magnitude /= 10) term.exponent++;
    return term;
}

void tsum_clear_cell_rules(void) {
    free(rules.numbers);
    rules = (struct cell_rules){.mark_count = 0};
}

void tsum_set_cell_rules(const tsum_settings *settings) {
    for (int i = 0; i < settings->missing_mark_count; i++) {
        tsum_number number;
        tsum_string mark = tsum_trim(tsum_span_of(settings->missing_marks[i]));
        if (tsum_read_number(mark, &number) != TSUM_CELL_NUMBER || tsum_is_ambiguous(&number) ||
            number.count > TSUM_U64_DIGITS)
            continue;
        tsum_reading reading = number.with_point.fits ? number.with_point : number.with_comma;
        rules.numbers = tsum_grow(rules.numbers, rules.number_count, sizeof *rules.numbers);
        rules.numbers[rules.number_count++] =
            without_zeros(tsum_addend_of(&number, reading.exponent));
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

bool tsum_is_missing_number(tsum_addend term) {
    if (!rules.number_count || term.digits) return false;
    term = without_zeros(term);
    for (const tsum_addend *mark = rules.numbers; mark < rules.numbers + rules.number_count; mark++)
        if (mark->magnitude == term.magnitude && mark->exponent == term.exponent &&
            mark->negative == term.negative)
            return true;
    return false;
}
