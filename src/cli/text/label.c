#include "cli/text/label.h"

#include <wchar.h>

/* Labels are short, and come early in a row. The bounds keep a huge row cheap. */
enum { LABEL_COLUMNS = 64, LABEL_BYTES = 256 };

/* A space marks the edge of a word. One with no space may be part of a longer word. */
static const wchar_t *const TOTAL_WORDS[] = {
    L" total ",    L" totals ", L" subtotal ", L" subtotals ", L" sum of ", L" totale ",
    L" totales ",  L" totalt ", L" totaux ",   L"totaal ",     L"gesamt ",  L" gesamtergebnis ",
    L"summe ",     L" summa ",  L" razem ",    L" celkem ",    L" toplam ", L" yhteensä ",
    L" összesen ", L" итого ",  L" всего ",    L"合計",        L"合计",     L"小計",
    L"小计",       L"総計",     L"总计",       L"總計",        L"합계",     NULL};

/* These begin and end many ordinary names: All Saints, Dim Sum. */
static const wchar_t *const HINT_WORDS[] = {L" all ",   L" sum ",     L" overall ", L" alle ",
                                            L" suma ",  L" soma ",    L" somme ",   L" ensemble ",
                                            L" gesamt", L"ergebnis ", NULL};

bool tsum_is_bare_total(const tsum_row *row, int column, int summed) {
    static const char *const labels[] = {"total",     "totals", "grand total", "subtotal",
                                         "sub-total", "sum",    "summe",       "gesamt",
                                         "totale",    "totaal", NULL};
    tsum_string cell = tsum_cell(row, column);
    if (cell.end[-1] == ':') cell.end--;
    if (!tsum_is_one_of(cell, labels)) return false;
    /* Between blanks, the label may go on: Total Wine. */
    return column + 1 == summed || !tsum_is_joined(row, column + 1) ||
           tsum_kind_at(row, column + 1) != TSUM_CELL_TEXT;
}

/* Writes the cell's words in lower case, with one space before and after each. */
static size_t spell_words(tsum_string cell, wchar_t words[LABEL_BYTES + 3]) {
    size_t size = 0;
    words[size++] = ' ';
    while (!tsum_is_empty(cell)) {
        uint32_t code = tsum_lower_case(tsum_next_character(&cell));
        bool is_letter = (code >= 'a' && code <= 'z') || (code >= 0xc0 && code >> 8 != 0x20);
        if (is_letter || words[size - 1] != ' ') words[size++] = is_letter ? (wchar_t)code : ' ';
    }
    if (words[size - 1] != ' ') words[size++] = ' ';
    words[size] = 0;
    return size;
}

static tsum_label find_total_word(tsum_string cell) {
    wchar_t words[LABEL_BYTES + 3];
    size_t size = spell_words(cell, words);
    tsum_label label = TSUM_LABEL_NONE;
    for (const wchar_t *const *word = TOTAL_WORDS; size > 1 && *word; word++) {
        const wchar_t *found = wcsstr(words, *word);
        if (!found) continue;
        if (found <= words + 1 || found + wcslen(*word) >= words + size - 1)
            return TSUM_LABEL_TOTAL;
        label = TSUM_LABEL_HINT;
    }
    for (const wchar_t *const *word = HINT_WORDS; size > 1 && *word; word++)
        if (wcsstr(words, *word)) label = TSUM_LABEL_HINT;
    return label;
}

static tsum_string label_at(const tsum_row *row, int column) {
    bool is_long = column < row->count && tsum_span_size(row->fields[column]) > LABEL_BYTES;
    return is_long ? tsum_span_of("long text") : tsum_cell(row, column);
}

tsum_label tsum_label_of(const tsum_row *row, const tsum_row *neighbour, int summed) {
    tsum_label worded = TSUM_LABEL_NONE;
    bool has_own_cell = false;
    bool has_own_name = false;
    bool lacks_label = false;
    int count = (int)tsum_min(tsum_max(row->count, neighbour->count), LABEL_COLUMNS);
    for (int column = 0; column < count; column++) {
        tsum_string cell = label_at(row, column);
        tsum_string other = label_at(neighbour, column);
        if (column == summed || tsum_spells(cell, other, false)) continue;
        tsum_cell_kind kind = tsum_kind_of(cell);
        /* Numbers left of the column may be keys, such as years. Those right of it are data. */
        bool is_key = column < summed;
        if (kind < TSUM_CELL_TEXT) {
            tsum_cell_kind usual = tsum_kind_of(other);
            lacks_label |=
                usual == TSUM_CELL_TEXT || (tsum_is_numeric(usual) && is_key && !has_own_cell);
            continue;
        }
        has_own_cell |= (is_key && !lacks_label) || kind == TSUM_CELL_TEXT;
        if (kind != TSUM_CELL_TEXT) continue;
        has_own_name |= !tsum_has_digit(cell);
        worded = (tsum_label)tsum_max(worded, find_total_word(cell));
    }
    if (worded) return worded;
    if (has_own_name) return TSUM_LABEL_NAME;
    return !lacks_label ? TSUM_LABEL_NONE : has_own_cell ? TSUM_LABEL_SPARSE : TSUM_LABEL_BLANK;
}
