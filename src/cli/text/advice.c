#include "cli/text/advice.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/message.h"
#include "cli/text/missing.h"

typedef struct {
    char text[320];
} advice;

/* If the row and all that follow it could be a footer, says how to pass over them. */
static advice footer_advice(const tsum_table *table, const tsum_row *row) {
    enum { LONGEST_FOOTER = 100 };
    const tsum_text_layout *layout = &table->layout;
    bool is_footer =
        table->window.ended && (table->terms.file->count || table->readers->totals.rows);
    tsum_cursor cursor = table->window.rest;
    int64_t end = cursor.line;
    tsum_row later = {.count = 0};
    while (is_footer && tsum_split_row(&cursor, layout->delimiter, &later) == TSUM_ROW_READ) {
        if (!tsum_is_empty_row(later.text)) end = cursor.line;
        is_footer = end - row->line <= LONGEST_FOOTER &&
                    (later.count != layout->width ||
                     !tsum_is_numeric(tsum_kind_at(&later, layout->columns->index)));
    }
    tsum_free_row(&later);
    advice footer = {""};
    if (is_footer)
        (void)snprintf(footer.text, sizeof footer.text,
                       "; if a footer starts here, give --skip-last %" PRId64,
                       end - row->line + layout->settings->footer_lines);
    return footer;
}

static const char *cell_advice(const tsum_table *table, const tsum_column_reader *reader) {
    const tsum_text_layout *layout = &table->layout;
    tsum_string cell = tsum_cell(reader->row, reader->column->index);
    tsum_string unflagged = tsum_without_flag(cell);
    bool is_first = table->terms.file->count == 0 && reader->totals.rows == 0;
    if (unflagged.end != cell.end && !layout->settings->strip_flags) {
        if (tsum_kind_of(unflagged) != TSUM_CELL_TEXT)
            return "; if its letters are a flag, give --strip-flags";
        if (tsum_span_size(unflagged) == 1)
            return "; if it is a missing value with a flag, give --strip-flags and --na";
    }
    if (!tsum_has_digit(cell))
        return is_first ? "; if it means a missing value, name it with --na; if it is part of the "
                          "heading, pass over that with --skip N and give -c NUMBER"
                        : "; if it means a missing value, name it with --na";
    return is_first && !layout->heading_rows ? "; if it is the column's name, give --header" : "";
}

bool tsum_refuse_text(const tsum_table *table, const tsum_column_reader *reader) {
    tsum_string cell = tsum_cell(reader->row, reader->column->index);
    bool may_be_columns = table->layout.delimiter == TSUM_WHOLE_LINES && tsum_has_digit(cell) &&
                          memchr(cell.begin, ' ', tsum_span_size(cell));
    char after[2 * sizeof(advice)];
    (void)snprintf(after, sizeof after, " as a number%s%s%s",
                   may_be_columns ? "; if it is a row of columns, give -d and -c" : "",
                   cell_advice(table, reader), footer_advice(table, reader->row).text);
    return tsum_refuse_cell(reader->column, reader->row, "cannot read", after);
}

/* Between blanks, spare cells are usually the words of a last column of text, as from ps. If they
 * are not, the name may stand over the wrong cell. */
static bool check_spare_words(const tsum_text_layout *layout, const tsum_row *row,
                              const tsum_text_column *column) {
    if (!tsum_is_name(column->choice) ||
        !(layout->has_unnamed_column || tsum_is_numeric(tsum_kind_at(row, layout->width - 1))))
        return true;
    return tsum_refuse_cell(
        column, row, "cannot tell whether",
        " is its cell, since the row has more cells than the header has names; give -c NUMBER");
}

/* A row may leave off its last cells. But a row with too many has a stray delimiter, and a row of
 * one cell with digits in it probably uses another. Either way its number could be missed. */
bool tsum_check_width(const tsum_table *table, const tsum_row *row,
                      const tsum_text_column *column) {
    const tsum_text_layout *layout = &table->layout;
    bool too_wide = row->count > layout->width && !tsum_is_blank_from(row, layout->width);
    if (too_wide && layout->delimiter == TSUM_BLANKS) return check_spare_words(layout, row, column);
    bool unsplit = row->count == 1 && column->index > 0 && tsum_has_digit(row->fields[0]);
    if (!too_wide && !unsplit) return true;
    return TSUM_REFUSE_AT(row->line, "the row %s has %d cell%s, not %d; %s%s",
                          tsum_quote(row->text).text, row->count, unsplit ? "" : "s", layout->width,
                          unsplit ? "remove it, or give the right delimiter with -d"
                                  : "put quotes around a cell that holds the delimiter, or give "
                                    "the right delimiter with -d",
                          footer_advice(table, row).text);
}
