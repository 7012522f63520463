/* What the other cells of a row say about whether its number is a total. */
#pragma once

#include "cli/text/row.h"

/* From the weakest hint to the strongest. */
typedef enum {
    TSUM_LABEL_NONE,   /* only numbers, dates and codes, or the same as the next row */
    TSUM_LABEL_NAME,   /* any words, which may mean "total" in a language that we do not know */
    TSUM_LABEL_SPARSE, /* its name is left out, though it has a date or a number of its own */
    TSUM_LABEL_BLANK,
    TSUM_LABEL_HINT, /* it has a word such as "all", or has "total" in the middle */
    TSUM_LABEL_TOTAL /* it begins or ends with a word such as "total" */
} tsum_label;

/* Only cells that differ from those of `neighbour`, an ordinary row beside it, count. */
tsum_label tsum_label_of(const tsum_row *row, const tsum_row *neighbour, int summed);

/* Whether a field is "Total", "Subtotal" or the like, and nothing more. */
bool tsum_is_bare_total(const tsum_row *row, int column, int summed);

/* The same, of the row's first other cell that has anything in it. Every row is asked, so two
 * letters rule out most. */
static inline bool tsum_is_labelled_total(const tsum_row *row, int summed) {
    for (int column = summed == 0; column < row->count; column += 1 + (column + 1 == summed)) {
        const char *at = row->fields[column].begin;
        while (at < row->fields[column].end && (*at == ' ' || *at == '"')) at++;
        if (at == row->fields[column].end) continue;
        if (tsum_is_graphic(*at)) {
            int pair = (at[0] | 0x20) << 8 | (at[1] | 0x20);
            if (pair != ('t' << 8 | 'o') && pair != ('s' << 8 | 'u') && pair != ('g' << 8 | 'r') &&
                pair != ('g' << 8 | 'e'))
                return false;
        }
        if (!tsum_is_empty(tsum_cell(row, column))) return tsum_is_bare_total(row, column, summed);
    }
    return false;
}
