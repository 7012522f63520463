/* Text: one number a line, or one column of a table. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/readers.h"
#include "cli/text/align.h"
#include "cli/text/terms.h"

enum { SAMPLE_LINES = 4 }; /* at the least, however long they are */

typedef struct {
    tsum_text_window window;
    tsum_text_layout layout;
    tsum_alignment alignment;
    tsum_terms terms;
    int64_t missing;
    int64_t total_rows;
    int64_t rules;
    uint32_t currency;
    bool mixed_currencies;
} text_reader;

static bool is_total_label(tsum_string cell) {
    static const char *const labels[] = {"total",     "totals", "grand total", "subtotal",
                                         "sub-total", "sum",    "summe",       "gesamt",
                                         "totale",    "totaal", NULL};
    if (!tsum_is_empty(cell) && cell.end[-1] == ':') cell.end--;
    return tsum_is_one_of(cell, labels);
}

/* The label is the row's first other cell that has anything in it. */
static bool is_total_row(const tsum_row *row, int summed) {
    for (int column = 0; column < row->count; column++) {
        if (column == summed || tsum_is_empty(row->fields[column])) continue;
        signed char first = (signed char)(*row->fields[column].begin | 0x20);
        if (first > '#' && first != 't' && first != 's' && first != 'g') return false;
        tsum_string cell = tsum_cell(row, column);
        if (!tsum_is_empty(cell)) return is_total_label(cell);
    }
    return false;
}

static bool refuse_text(const text_reader *reader, const tsum_row *row) {
    const tsum_text_layout *layout = &reader->layout;
    tsum_string cell = tsum_cell(row, layout->column);
    const char *after = " as a number";
    if (layout->delimiter == TSUM_WHOLE_LINES && memchr(cell.begin, ' ', tsum_span_size(cell)) &&
        tsum_has_digit(cell))
        after = " as a number; if it is a row of columns, give -d and -c";
    else if (reader->terms.total->count == 0 && !tsum_has_digit(cell))
        after = " as a number; if it is part of the heading, pass over that with --skip N and give "
                "-c NUMBER";
    else if (reader->terms.total->count == 0 && !layout->heading_rows)
        after = " as a number; if it is the column's name, give --header";
    return tsum_refuse_cell(layout, row, "cannot read", after);
}

static bool refuse_over_limit(const tsum_text_layout *layout, const tsum_row *row, const char *what,
                              int limit) {
    char after[80];
    (void)snprintf(after, sizeof after, ": its %s passes the limit of %d", what, limit);
    return tsum_refuse_cell(layout, row, "cannot read", after);
}

static void note_currency(text_reader *reader, uint32_t currency) {
    if (!currency) return;
    reader->mixed_currencies |= reader->currency && reader->currency != currency;
    reader->currency = currency;
}

static bool add_number(text_reader *reader, const tsum_row *row, tsum_number *number) {
    tsum_digits digits = {number->digits, number->count, 0, number->negative};
    if (!tsum_choose_scale(&reader->layout, row, number, &digits.exponent)) return false;
    note_currency(reader, number->currency);
    tsum_add_digits(&reader->terms, digits);
    return true;
}

/* As "(2 rows)" from psql, or "2 rows in set" from mysql. */
static bool is_row_count(tsum_string text) {
    const char *digits = text.begin + (*text.begin == '(');
    size_t size = strspn(digits, "0123456789");
    return size && strncmp(digits + size, " row", strlen(" row")) == 0;
}

/* Whether the row belongs to the table's frame. Files that were joined repeat their heading. */
static bool is_frame(text_reader *reader, const tsum_row *row) {
    const tsum_text_layout *layout = &reader->layout;
    for (int i = 0; i < layout->heading_rows; i++)
        if (tsum_have_same_cells(row, &layout->heading[i])) return true;
    bool ruled = tsum_is_rule(row) || (reader->rules && is_row_count(row->text));
    reader->rules += ruled;
    return ruled;
}

static bool add_cell(text_reader *reader, const tsum_row *row) {
    const tsum_text_layout *layout = &reader->layout;
    tsum_string cell = tsum_cell(row, layout->column);
    tsum_number number;
    switch (tsum_read_number(cell, &number)) {
    case TSUM_CELL_NUMBER: return add_number(reader, row, &number);
    case TSUM_CELL_EMPTY: reader->missing += !tsum_is_blank_from(row, 0); break;
    case TSUM_CELL_MISSING: reader->missing++; break;
    case TSUM_CELL_INFINITY:
        tsum_add_float(&reader->terms, number.negative ? -INFINITY : INFINITY);
        break;
    case TSUM_CELL_NAN:
        if (layout->settings->skip_nan)
            reader->terms.total->skipped++;
        else
            tsum_add_float(&reader->terms, NAN);
        break;
    case TSUM_CELL_TOO_LONG:
        return refuse_over_limit(layout, row, "length in bytes", TSUM_MAX_NUMBER_BYTES);
    case TSUM_CELL_HUGE_EXPONENT:
        return refuse_over_limit(layout, row, "exponent", TSUM_MAX_EXPONENT);
    case TSUM_CELL_TEXT: return refuse_text(reader, row);
    }
    return true;
}

/* Between blanks, spare cells are usually the words of a last column of text, as from ps. If they
 * are not, the name may stand over the wrong cell. */
static bool check_spare_words(const tsum_text_layout *layout, const tsum_row *row) {
    bool by_name = tsum_column_name(layout->settings);
    if (!by_name || !(layout->has_unnamed_column ||
                      tsum_is_numeric(tsum_kind_of(tsum_cell(row, layout->width - 1)))))
        return true;
    return tsum_refuse_cell(
        layout, row, "cannot tell whether",
        " is its cell, since the row has more cells than the header has names; give -c NUMBER");
}

/* A row may leave off its last cells. But more cells than the others have, or digits in just one,
 * mean that a delimiter is out of place and the cell may be the wrong one. */
static bool check_width(const tsum_text_layout *layout, const tsum_row *row) {
    bool too_wide = row->count > layout->width && !tsum_is_blank_from(row, layout->width);
    if (too_wide && layout->delimiter == TSUM_BLANKS) return check_spare_words(layout, row);
    bool unsplit = row->count == 1 && layout->column > 0 && tsum_has_digit(row->fields[0]);
    if (!too_wide && !unsplit) return true;
    return TSUM_REFUSE("%s:%" PRId64 ": the row %s has %d cell%s, not %d; %s", layout->name,
                       row->line, tsum_quote(row->text).text, row->count, unsplit ? "" : "s",
                       layout->width,
                       unsplit ? "remove it, or give the right delimiter with -d"
                               : "put quotes around a cell that holds the delimiter, or give the "
                                 "right delimiter with -d");
}

static bool add_row(text_reader *reader, const tsum_row *row) {
    const tsum_text_layout *layout = &reader->layout;
    tsum_alignment *alignment = &reader->alignment;
    if (row->count != layout->width || layout->has_numeric_name ||
        (alignment->guide && !tsum_is_in_place(alignment, layout, row))) {
        if (is_frame(reader, row)) return true;
        if (alignment->guide && !tsum_is_in_place(alignment, layout, row))
            row = tsum_align_row(alignment, layout, row);
        if (!row || (row != &alignment->cells && !check_width(layout, row))) return false;
    }
    if (layout->column >= row->count) return add_cell(reader, row);
    tsum_totals_choice totals = layout->settings->totals;
    if (totals != TSUM_TOTALS_ADD && is_total_row(row, layout->column) &&
        tsum_has_digit(row->fields[layout->column])) {
        reader->total_rows++;
        return totals == TSUM_TOTALS_SKIP ||
               tsum_refuse_cell(layout, row, "the row of",
                                " is labelled as a total, and may count others twice; give "
                                "--totals skip or --totals add");
    }
    tsum_string field = row->fields[layout->column];
    while (!tsum_is_empty(field) && *field.begin == ' ') field.begin++;
    while (!tsum_is_empty(field) && field.end[-1] == ' ') field.end--;
    if (*field.begin == '"' && tsum_span_size(field) > 2 && field.end[-1] == '"')
        field = (tsum_string){field.begin + 1, field.end - 1};
    tsum_plain plain;
    char mark = tsum_plain_mark(layout);
    if (tsum_scan_plain(field.begin, mark, &plain) != field.end) {
        uint32_t currency = 0;
        if (!tsum_scan_amount(field, mark, &plain, &currency))
            return is_frame(reader, row) || add_cell(reader, row);
        note_currency(reader, currency);
    }
    tsum_add_plain(&reader->terms, plain);
    return true;
}

/* Goes on for as long as each line is one plain number. */
static void add_plain_lines(text_reader *reader) {
    tsum_cursor cursor = reader->window.rest;
    char mark = tsum_plain_mark(&reader->layout);
    while (!tsum_is_empty(cursor.text)) {
        tsum_plain plain;
        const char *start = cursor.text.begin;
        while (*start == ' ') start++;
        const char *end = tsum_scan_plain(start, mark, &plain);
        if (!end || !tsum_is_line_end(*end)) break;
        tsum_add_plain(&reader->terms, plain);
        cursor.text.begin = tsum_after_line_end(end);
        cursor.line++;
    }
    reader->window.rest = cursor;
}

static bool add_rows(text_reader *reader) {
    tsum_text_window *window = &reader->window;
    tsum_text_layout *layout = &reader->layout;
    for (;;) {
        if (layout->delimiter == TSUM_WHOLE_LINES) add_plain_lines(reader);
        tsum_row_status status = tsum_split_row(&window->rest, layout->delimiter, &layout->row);
        if (status == TSUM_ROW_READ) {
            if (!add_row(reader, &layout->row)) return false;
        } else if (status == TSUM_ROW_TOO_WIDE) {
            return TSUM_REFUSE("%s:%" PRId64 ": the row passes the limit of %d columns",
                               layout->name, window->rest.line, TSUM_MAX_COLUMNS);
        } else if (!window->ended && status != TSUM_ROW_STRAY_QUOTE) {
            if (!tsum_window_extend(window)) return false;
        } else {
            return status == TSUM_ROW_NONE ||
                   TSUM_REFUSE("%s:%" PRId64 ": a quote opens a cell here, and none closes it",
                               layout->name, window->rest.line);
        }
    }
}

static bool skip_lines(tsum_text_window *window, int64_t count) {
    while (window->rest.line <= count) {
        if (tsum_is_empty(window->rest.text) && !tsum_window_extend(window)) return false;
        if (tsum_is_empty(window->rest.text))
            return TSUM_REFUSE("%s: the file has fewer lines than --skip %" PRId64,
                               window->input->name, count);
        tsum_skip_line(&window->rest);
    }
    return true;
}

static bool has_sample(tsum_cursor cursor) {
    size_t size = tsum_span_size(cursor.text);
    for (int i = 0; i < SAMPLE_LINES && !tsum_is_empty(cursor.text); i++) tsum_skip_line(&cursor);
    return size > TSUM_MAX_ROW_BYTES / 2 ||
           (size > TSUM_WINDOW_STEP / 2 && !tsum_is_empty(cursor.text));
}

/* The sample must not be spent on blank lines. */
static bool take_sample(tsum_text_window *window) {
    for (;;) {
        tsum_cursor *rest = &window->rest;
        for (tsum_cursor next = *rest; !tsum_is_empty(next.text); *rest = next) {
            tsum_skip_line(&next);
            if (!tsum_is_empty(tsum_trim((tsum_string){rest->text.begin, next.text.begin}))) break;
        }
        if (window->ended || has_sample(*rest)) return true;
        if (!tsum_window_extend(window)) return false;
    }
}

static bool read_all(text_reader *reader) {
    tsum_text_layout *layout = &reader->layout;
    if (!skip_lines(&reader->window, layout->settings->skip_lines) || !take_sample(&reader->window))
        return false;
    layout->start = reader->window.rest;
    if (!tsum_choose_delimiter(layout) || !tsum_choose_column(layout)) return false;
    tsum_survey_alignment(&reader->alignment, layout);
    tsum_survey_marks(layout);
    reader->window.rest = layout->start;
    return add_rows(reader) && tsum_succeeded(tsum_terms_flush(&reader->terms), layout->name);
}

static void report_skipped(const text_reader *reader) {
    const char *name = reader->layout.name;
    if (reader->missing)
        TSUM_NOTE("%s: skipped %" PRId64 " empty or missing cell%s", name, reader->missing,
                  reader->missing == 1 ? "" : "s");
    if (reader->total_rows)
        TSUM_NOTE("%s: skipped %" PRId64 " row%s of totals", name, reader->total_rows,
                  reader->total_rows == 1 ? "" : "s");
    if (reader->rules)
        TSUM_NOTE("%s: passed over the table's rules, and any count of its rows", name);
    if (reader->mixed_currencies)
        TSUM_NOTE("%s: the column has several currencies, which were added as they stand", name);
}

bool tsum_read_text(tsum_input *input, const tsum_settings *settings, tsum_subtotal *total) {
    text_reader reader = {.layout = {.name = input->name, .settings = settings}};
    tsum_terms_start(&reader.terms, settings, total);
    bool ok = tsum_window_open(&reader.window, input, settings->encoding);
    if (ok && !settings->parse && (settings->op == TRUESUM_NORM || settings->save))
        ok = TSUM_MISUSE("%s: %s needs binary numbers; add --parse f64 or --parse f32 to round "
                         "each cell first",
                         input->name, settings->save ? "--save" : "--norm");
    ok = ok && read_all(&reader);
    if (ok) report_skipped(&reader);
    total->skipped += reader.missing + reader.total_rows;
    tsum_free_alignment(&reader.alignment);
    tsum_free_row(&reader.layout.row);
    for (int i = 0; i < reader.layout.heading_rows; i++) tsum_free_row(&reader.layout.heading[i]);
    tsum_window_close(&reader.window);
    return ok;
}
