#include "cli/text/table.h"

#include <math.h>
#include <stdio.h>

#include "cli/message.h"

static bool refuse_text(const tsum_table *table, const tsum_row *row) {
    const tsum_text_layout *layout = &table->layout;
    tsum_string cell = tsum_cell(row, layout->column);
    bool is_first = table->terms.total->count == 0 && table->totals.rows == 0;
    const char *after = " as a number";
    if (layout->delimiter == TSUM_WHOLE_LINES && memchr(cell.begin, ' ', tsum_span_size(cell)) &&
        tsum_has_digit(cell))
        after = " as a number; if it is a row of columns, give -d and -c";
    else if (is_first && !tsum_has_digit(cell))
        after = " as a number; if it is part of the heading, pass over that with --skip N and give "
                "-c NUMBER";
    else if (is_first && !layout->heading_rows)
        after = " as a number; if it is the column's name, give --header";
    return tsum_refuse_cell(layout, row, "cannot read", after);
}

static bool refuse_over_limit(const tsum_text_layout *layout, const tsum_row *row, const char *what,
                              int limit) {
    char after[80];
    (void)snprintf(after, sizeof after, ": its %s passes the limit of %d", what, limit);
    return tsum_refuse_cell(layout, row, "cannot read", after);
}

static void note_currency(tsum_table *table, uint32_t currency) {
    if (!currency) return;
    table->mixed_currencies |= table->currency && table->currency != currency;
    table->currency = currency;
}

/* As "(2 rows)" from psql, "2 rows in set" from mysql, or "2 record(s) selected." from Db2. */
static bool is_row_count(const tsum_row *row) {
    static const char *const nouns[] = {"row", "rows", "record", "records", NULL};
    const char *digits = row->text.begin + strspn(row->text.begin, " (");
    const char *space = digits + strspn(digits, "0123456789");
    if (space == digits || *space != ' ') return false;
    tsum_string noun = {space + 1, space + 1 + strcspn(space + 1, " ().\r\n")};
    return tsum_is_one_of(noun, nouns) && !tsum_is_numeric(tsum_kind_at(row, row->count - 1));
}

static bool is_ruling(tsum_table *table, const tsum_row *row) {
    bool ruling = tsum_is_rule(row) || (table->has_rules && is_row_count(row));
    table->has_rules |= ruling;
    return ruling;
}

/* Whether the row belongs to the table's frame. Files that were joined repeat their heading. */
static bool is_frame(tsum_table *table, const tsum_row *row) {
    const tsum_text_layout *layout = &table->layout;
    for (int i = 0; i < layout->heading_rows; i++)
        if (tsum_have_same_cells(row, &layout->heading[i])) return true;
    return is_ruling(table, row);
}

/* Between blanks, spare cells are usually the words of a last column of text, as from ps. If they
 * are not, the name may stand over the wrong cell. */
static bool check_spare_words(const tsum_text_layout *layout, const tsum_row *row) {
    bool by_name = tsum_column_name(layout->settings);
    if (!by_name ||
        !(layout->has_unnamed_column || tsum_is_numeric(tsum_kind_at(row, layout->width - 1))))
        return true;
    return tsum_refuse_cell(
        layout, row, "cannot tell whether",
        " is its cell, since the row has more cells than the header has names; give -c NUMBER");
}

/* A row may leave off its last cells. But a row with too many has a stray delimiter, and a row of
 * one cell with digits in it probably uses another. Either way its number could be missed. */
static bool check_width(const tsum_text_layout *layout, const tsum_row *row) {
    bool too_wide = row->count > layout->width && !tsum_is_blank_from(row, layout->width);
    if (too_wide && layout->delimiter == TSUM_BLANKS) return check_spare_words(layout, row);
    bool unsplit = row->count == 1 && layout->column > 0 && tsum_has_digit(row->fields[0]);
    if (!too_wide && !unsplit) return true;
    return TSUM_REFUSE_AT(row->line, "the row %s has %d cell%s, not %d; %s",
                          tsum_quote(row->text).text, row->count, unsplit ? "" : "s", layout->width,
                          unsplit ? "remove it, or give the right delimiter with -d"
                                  : "put quotes around a cell that holds the delimiter, or give "
                                    "the right delimiter with -d");
}

static inline __attribute__((always_inline)) bool add_term(tsum_table *table, const tsum_row *row,
                                                           tsum_addend term, bool near_end) {
    if (!table->seeks_totals) {
        tsum_terms_add(&table->terms, term);
        return true;
    }
    return tsum_totals_add(&table->totals, row, term, near_end);
}

/* Any cell that the quick scanners leave. */
static __attribute__((noinline)) bool add_rare_cell(tsum_table *table, const tsum_row *row,
                                                    bool near_end) {
    tsum_text_layout *layout = &table->layout;
    tsum_number number;
    int exponent = 0;
    switch (tsum_read_number(tsum_cell(row, layout->column), &number)) {
    case TSUM_CELL_NUMBER:
        if (!tsum_choose_scale(layout, row, &number, &exponent)) return false;
        note_currency(table, number.currency);
        return add_term(table, row, tsum_addend_of(&number, exponent), near_end);
    case TSUM_CELL_EMPTY:
    case TSUM_CELL_MISSING:
        table->missing += !tsum_is_blank_from(row, 0) && !is_ruling(table, row);
        break;
    case TSUM_CELL_INFINITY:
        tsum_add_float(&table->terms, number.negative ? -INFINITY : INFINITY);
        return true;
    case TSUM_CELL_NAN:
        if (layout->settings->skip_nan)
            table->terms.total->skipped++;
        else
            tsum_add_float(&table->terms, NAN);
        return true;
    case TSUM_CELL_TOO_LONG:
        return refuse_over_limit(layout, row, "length in bytes", TSUM_MAX_NUMBER_BYTES);
    case TSUM_CELL_HUGE_EXPONENT:
        return refuse_over_limit(layout, row, "exponent", TSUM_MAX_EXPONENT);
    case TSUM_CELL_TEXT:
        if (!is_frame(table, row)) return refuse_text(table, row);
    }
    return tsum_totals_break(&table->totals);
}

static inline bool scan_field(tsum_table *table, tsum_string field, tsum_addend *term) {
    char mark = tsum_plain_mark(&table->layout);
    if (tsum_is_empty(field)) return false;
    if (*field.begin <= '"' || field.end[-1] == ' ') {
        while (!tsum_is_empty(field) && *field.begin == ' ') field.begin++;
        while (!tsum_is_empty(field) && field.end[-1] == ' ') field.end--;
        if (*field.begin == '"' && tsum_span_size(field) > 2 && field.end[-1] == '"')
            field = (tsum_string){field.begin + 1, field.end - 1};
    }
    if (tsum_scan_plain(field.begin, mark, term) == field.end) return true;
    tsum_addend amount;
    uint32_t currency = 0;
    if (!tsum_scan_amount(field, mark, &amount, &currency)) return false;
    note_currency(table, currency);
    *term = amount;
    return true;
}

static inline bool add_row(tsum_table *table, const tsum_row *row, bool near_end) {
    tsum_text_layout *layout = &table->layout;
    tsum_alignment *alignment = &table->alignment;
    bool displaced = alignment->guide && !tsum_is_in_place(alignment, layout, row);
    if (displaced || row->count != layout->width || layout->has_numeric_name) {
        if (is_frame(table, row)) return tsum_totals_break(&table->totals);
        if (displaced) row = tsum_align_row(alignment, layout, row);
        if (!row || (row != &alignment->cells && !check_width(layout, row))) return false;
        if (layout->column >= row->count) return add_rare_cell(table, row, near_end);
    }
    tsum_string field = row->fields[layout->column];
    if (table->seeks_totals && tsum_is_labelled_total(row, layout->column) && tsum_has_digit(field))
        return tsum_totals_skip(&table->totals, row);
    tsum_addend term;
    if (scan_field(table, field, &term)) return add_term(table, row, term, near_end);
    return add_rare_cell(table, row, near_end);
}

/* Goes on for as long as each line is one plain number. */
static void add_plain_lines(tsum_table *table, tsum_cursor *rest) {
    tsum_cursor cursor = *rest;
    char mark = tsum_plain_mark(&table->layout);
    while (!tsum_is_empty(cursor.text)) {
        tsum_addend plain;
        const char *start = cursor.text.begin;
        while (*start == ' ') start++;
        const char *end = tsum_scan_plain(start, mark, &plain);
        if (!end || !tsum_is_line_end(*end)) break;
        tsum_terms_add(&table->terms, plain);
        cursor.text.begin = tsum_after_line_end(end);
        cursor.line++;
    }
    *rest = cursor;
}

bool tsum_table_add(tsum_table *table, tsum_cursor *cursor, size_t keep, tsum_row_status *status) {
    tsum_text_layout *layout = &table->layout;
    *status = TSUM_ROW_NONE;
    for (;;) {
        if (layout->delimiter == TSUM_WHOLE_LINES) add_plain_lines(table, cursor);
        if (tsum_span_size(cursor->text) <= keep) return true;
        *status = tsum_split_row(cursor, layout->delimiter, &layout->row);
        if (*status != TSUM_ROW_READ) return true;
        if (!add_row(table, &layout->row, tsum_span_size(cursor->text) <= TSUM_TAIL_BYTES))
            return false;
    }
}
