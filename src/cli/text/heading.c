#include "cli/text/heading.h"

#include "cli/message.h"

static void set_heading(const tsum_text_layout *layout, tsum_cursor at, int titles,
                        tsum_heading *head) {
    (void)tsum_next_filled_row(&at, layout->delimiter, &head->row);
    tsum_join_names(layout, &head->row);
    head->after = at;
    head->titles = titles;
}

void tsum_take_first_row(const tsum_text_layout *layout, tsum_heading *head) {
    set_heading(layout, layout->start, 0, head);
}

/* Over plain numbers a percentage may be a name, as in "mean,95%", unless it has one above it. */
static bool has_data(const tsum_text_layout *layout, const tsum_heading *head) {
    for (int column = 0; column < layout->row.count; column++) {
        tsum_cell_kind kind = tsum_kind_at(&layout->row, column);
        bool may_be_name = kind == TSUM_CELL_PERCENT && layout->has_plain_number &&
                           tsum_is_empty(tsum_cell(&head->row, column));
        if (tsum_is_numeric(kind) && !may_be_name) return true;
    }
    return false;
}

/* Titles fill fewer cells than the header does, so the row that fills the most is taken. Of two
 * that fill as many, the second is a row of bad data, which must not be passed over. The exception
 * is a table of one column, where a blank line after the first row marks that row as a title. */
void tsum_find_heading(tsum_text_layout *layout, tsum_heading *head) {
    const tsum_row *row = &layout->row;
    int fullest = 0;
    bool below_numbers = false;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);) {
        if (has_data(layout, head)) {
            if (row->count >= layout->width) return;
            below_numbers = true; /* a title such as "Year,2024", or a short row of data */
            continue;
        }
        int filled = tsum_count_cells(row, TSUM_CELL_MISSING);
        if (below_numbers && filled < layout->width) continue;
        bool below_title = at.rows == 2 && row->line > at.before.line && layout->width == 1 &&
                           tsum_kind_at(row, 0) == TSUM_CELL_TEXT;
        if (filled <= fullest && !below_title) continue;
        fullest = filled;
        set_heading(layout, at.before, at.rows - 1, head);
    }
}

static int count_words(const tsum_row *row) {
    return tsum_count_cells(row, TSUM_CELL_TEXT) - tsum_count_cells(row, TSUM_CELL_PERCENT);
}

/* Of two rows that hold a column's name, the first may be a title, or the second a row of data. */
static bool is_likelier_header(const tsum_row *row, const tsum_row *above) {
    if (row->count != above->count) return row->count > above->count;
    return count_words(row) >= count_words(above);
}

/* A title may hold the name too, so the search goes on until a number stands under the name, or
 * anywhere under that of a key. */
bool tsum_find_named_heading(tsum_text_layout *layout, const tsum_text_column *named,
                             tsum_heading *head) {
    const tsum_row *row = &layout->row;
    bool found = false;
    bool data_above = false;
    int index = 0;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);) {
        if (found && (named == layout->key ? has_data(layout, head)
                                           : tsum_is_numeric(tsum_kind_at(row, index))))
            return true;
        tsum_join_names(layout, &layout->row);
        int column = tsum_find_name(row, named->choice.text, &(bool){false});
        if (column >= 0 && (!found || is_likelier_header(row, &head->row))) {
            found = true;
            index = column;
            set_heading(layout, at.before, at.rows - 1, head);
        }
        data_above = data_above || (!found && tsum_count_cells(row, TSUM_CELL_NUMBER));
    }
    /* With data above it and none below, the name is only a row's label. */
    return found && !data_above;
}

bool tsum_names_column(const tsum_heading *head, int column) {
    tsum_string cell = tsum_cell(&head->row, column);
    /* R and pandas leave the first column, of row numbers, without a name. */
    if (tsum_is_empty(cell))
        return column == 0 && head->row.count > 1 && !tsum_is_blank_from(&head->row, 1);
    if (tsum_kind_of(cell) != TSUM_CELL_TEXT || tsum_starts_like_number(cell)) return false;
    return head->row.count > 1 || *cell.begin != '#'; /* not a spreadsheet's #DIV/0! */
}

/* The cell's value if it is a small whole number, or else -1. */
static int whole_number_at(const tsum_row *row, int column) {
    tsum_string cell = tsum_cell(row, column);
    int value = tsum_is_empty(cell) ? -1 : 0;
    for (const char *at = cell.begin; at < cell.end && value >= 0; at++)
        value = tsum_is_digit(*at) && value < TSUM_MAX_COLUMNS ? value * 10 + (*at - '0') : -1;
    return value;
}

/* A first row with numbers in it may still be a header: if one of its words stands over a number,
 * if it counts 0, 1, 2 as pandas does for columns without names, or if it lists years. */
static bool may_be_header(const tsum_row *first, const tsum_row *second, int summed) {
    int years = 0;
    int in_order = 0;
    int indexed = tsum_kind_at(first, 0) == TSUM_CELL_EMPTY && whole_number_at(second, 0) == 0;
    for (int column = 0; column < first->count; column++) {
        tsum_string cell = tsum_cell(first, column);
        if (tsum_kind_of(cell) == TSUM_CELL_TEXT && !tsum_has_digit(cell) &&
            tsum_is_numeric(tsum_kind_at(second, column)))
            return true;
        years += tsum_is_year(whole_number_at(first, column));
        in_order += whole_number_at(first, column) == column - indexed && column >= indexed;
    }
    if (indexed && in_order == first->count - 1) return true;
    if (in_order == first->count && in_order > 1 && whole_number_at(second, 0) < 0) return true;
    return years > 1 && tsum_is_year(whole_number_at(first, summed)) &&
           !tsum_is_year(whole_number_at(second, summed));
}

bool tsum_check_first_row_is_data(tsum_text_layout *layout, tsum_heading *head) {
    tsum_take_first_row(layout, head);
    if (layout->delimiter == TSUM_BLANKS || !tsum_has_sample_row(layout, head->after)) return true;
    for (int i = 0; i < layout->summed; i++) {
        const tsum_text_column *column = &layout->columns[i];
        if (tsum_is_numeric(tsum_kind_at(&head->row, column->index)) &&
            may_be_header(&head->row, &layout->row, column->index))
            return tsum_refuse_cell(
                column, &head->row, "cannot tell whether",
                " is a number or the column's name; give --header or --no-header");
    }
    return true;
}

static bool is_word(tsum_string cell) {
    return tsum_kind_of(cell) == TSUM_CELL_TEXT && !tsum_starts_like_number(cell) &&
           *cell.begin != '#';
}

static bool is_unit(tsum_string cell) {
    static const char *const units[] = {"%",  "$",  "€",   "£",    "usd",   "eur", "gbp", "mm",
                                        "cm", "m",  "km",  "mg",   "g",     "kg",  "ms",  "s",
                                        "°c", "°f", "kwh", "unit", "units", NULL};
    bool bracketed = !tsum_is_empty(cell) && ((*cell.begin == '(' && cell.end[-1] == ')') ||
                                              (*cell.begin == '[' && cell.end[-1] == ']'));
    return bracketed || memchr(cell.begin, '/', tsum_span_size(cell)) ||
           tsum_is_one_of(cell, units);
}

/* A word in the column may be a unit, or the first cell of data gone bad. It is taken for a unit
 * if it looks like one, if its row lacks the label that rows of data have, or if another column of
 * numbers has a word in this row too. */
static bool is_units_row(const tsum_row *row, const tsum_row *data, int summed) {
    bool has_word = false;
    int clues = 0;
    for (int column = 0; column < row->count; column++) {
        tsum_string cell = tsum_cell(row, column);
        tsum_cell_kind below = tsum_kind_at(data, column);
        has_word |= is_word(cell) && (column == summed || row->count < data->count);
        clues += is_word(cell) && (is_unit(cell) || (column != summed && tsum_is_numeric(below)));
        clues += column == 0 && tsum_kind_of(cell) < TSUM_CELL_TEXT && below >= TSUM_CELL_TEXT;
    }
    return has_word && clues > 0;
}

static bool has_units(const tsum_text_layout *layout, const tsum_row *row, const tsum_row *data) {
    for (int i = 0; i < layout->summed; i++)
        if (is_units_row(row, data, layout->columns[i].index)) return true;
    return false;
}

static void keep_heading_row(tsum_text_layout *layout, const tsum_row *row) {
    tsum_row *kept = &layout->heading[layout->heading_rows++];
    tsum_cursor cursor = {{row->text.begin, layout->start.text.end}, row->line};
    (void)tsum_split_row(&cursor, layout->delimiter, kept);
    tsum_join_names(layout, kept);
    tsum_keep_row(kept);
}

static void find_units(tsum_text_layout *layout) {
    tsum_sample at = tsum_sample_from(layout->start);
    while (tsum_next_sample_row(layout, &at) && !tsum_has_number(&layout->row)) continue;
    const tsum_row *data = &layout->row;
    tsum_row row = {.count = 0};
    tsum_cursor cursor = layout->start;
    while (layout->heading_rows < TSUM_MAX_HEADING_ROWS &&
           tsum_next_filled_row(&cursor, layout->delimiter, &row) && row.line < data->line &&
           has_units(layout, &row, data)) {
        TSUM_NOTE_AT(row.line, "passing over %s, as a row of units",
                     tsum_quote(tsum_trim(row.text)).text);
        keep_heading_row(layout, &row);
    }
    tsum_free_row(&row);
}

void tsum_use_heading(tsum_text_layout *layout, const tsum_heading *head) {
    layout->start = head->after;
    layout->width = head->row.count;
    for (int i = 0; i < layout->summed; i++)
        layout->has_numeric_name |=
            tsum_is_numeric(tsum_kind_at(&head->row, layout->columns[i].index));
    layout->has_numeric_name &= tsum_count_cells(&head->row, TSUM_CELL_PERCENT) <
                                tsum_count_cells(&head->row, TSUM_CELL_TEXT);
    keep_heading_row(layout, &head->row);
    find_units(layout);
}
