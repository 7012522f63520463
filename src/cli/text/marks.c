/* Decides whether the decimal mark is a point or a comma. A column has only one. */
#include "cli/message.h"
#include "cli/text/layout.h"

/* If this many cells have exactly three digits after a mark, and the others are small whole
 * numbers, then the mark separates thousands. */
enum { MANY_CELLS = 20 };

bool tsum_refuse_cell(const tsum_text_column *column, const tsum_row *row, const char *before,
                      const char *after) {
    return TSUM_REFUSE_AT(row->line, "column %s: %s %s%s", column->label.text, before,
                          tsum_quote(tsum_cell(row, column->index)).text, after);
}

static void survey_cell(tsum_text_column *column, tsum_string cell) {
    tsum_number number;
    if (!tsum_has_reading(tsum_read_number(cell, &number))) return;
    column->mark = tsum_only_mark(&number);
    if (tsum_is_ambiguous(&number))
        column->ambiguous++;
    else if (number.count > 3)
        column->ungrouped = true;
    else if (number.count > 0)
        column->small_numbers = true; /* 0 is no evidence: it is often written bare */
}

void tsum_survey_marks(tsum_text_layout *layout, tsum_text_column *column) {
    tsum_cursor cursor = layout->start;
    tsum_row *row = &layout->row;
    tsum_number number;
    bool points = false;
    bool commas = false;
    column->mark = layout->settings->decimal_mark;
    for (int i = 0; !column->mark && tsum_next_filled_row(&cursor, layout->delimiter, row); i++) {
        survey_cell(column, tsum_cell(row, column->index));
        for (int other = 0; i < TSUM_SAMPLE_ROWS && other < row->count; other++) {
            if (tsum_read_number(tsum_cell(row, other), &number) != TSUM_CELL_NUMBER) continue;
            points |= tsum_only_mark(&number) == '.';
            commas |= tsum_only_mark(&number) == ',';
        }
    }
    if (points != commas) column->others_mark = points ? '.' : ',';
}

/* Whether the column seems to separate thousands: it has plain numbers such as 567, but none such
 * as 5678, which would have had a separator. */
static bool looks_grouped(const tsum_text_column *column) {
    return column->small_numbers && !column->ungrouped;
}

/* The mark of 1,234 or 1.234 when no cell of the column shows it, or 0 if that is a toss-up. */
static char customary_mark(const tsum_text_layout *layout, const tsum_text_column *column,
                           const tsum_row *row, const tsum_number *number) {
    bool has_point = number->with_point.exponent < 0;
    bool semicolons = layout->delimiter == ';';
    bool quoted_line =
        layout->delimiter == TSUM_WHOLE_LINES && *row->fields[column->index].begin == '"';
    bool commas = layout->delimiter == ',' || quoted_line;
    if (column->others_mark == ',') return semicolons || (!has_point && !commas) ? ',' : 0;
    if (commas || column->others_mark == '.') return '.';
    if (semicolons && !looks_grouped(column)) return has_point ? 0 : ',';
    if (semicolons) return column->ambiguous < MANY_CELLS ? 0 : has_point ? ',' : '.';
    if (number->currency) return number->currency == '$' || number->currency == 0xa3 ? '.' : 0;
    return has_point || looks_grouped(column) ? '.' : 0;
}

static bool settle_ambiguous(const tsum_text_layout *layout, tsum_text_column *column,
                             const tsum_row *row, const tsum_number *number) {
    if (!column->mark) {
        column->mark = customary_mark(layout, column, row, number);
        bool comma = column->mark == ',';
        bool unproven_point = column->mark == '.' && looks_grouped(column) &&
                              layout->delimiter != ',' && !column->others_mark;
        if (comma || unproven_point)
            TSUM_NOTE("in %s, taking the decimal mark to be a %s; if it is not, give --decimal-%s",
                      tsum_quote(tsum_cell(row, column->index)).text, comma ? "comma" : "point",
                      comma ? "point" : "comma");
    }
    return (column->mark && !tsum_mark_is_doubtful(layout, column)) ||
           tsum_refuse_cell(column, row, "the number",
                            " is ambiguous; give --decimal-point or --decimal-comma to say which "
                            "is the decimal mark");
}

bool tsum_choose_scale(const tsum_text_layout *layout, tsum_text_column *column,
                       const tsum_row *row, const tsum_number *number, int *exponent) {
    if (tsum_is_ambiguous(number) && !settle_ambiguous(layout, column, row, number)) return false;
    if (!column->mark) column->mark = tsum_only_mark(number);
    tsum_reading reading = column->mark == ',' ? number->with_comma : number->with_point;
    *exponent = reading.exponent;
    if (reading.fits) return true;
    if (column->mark == ',')
        return tsum_refuse_cell(column, row, "cannot read",
                                " with the column's decimal comma; if the mark is a point "
                                "throughout, give --decimal-point");
    return tsum_refuse_cell(column, row, "cannot read",
                            " with the column's decimal point; if the mark is a comma "
                            "throughout, give --decimal-comma");
}
