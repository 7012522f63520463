/* Chooses the columns to sum, and that of the keys. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/text/heading.h"

static tsum_quoted label_of(const tsum_heading *head, int column) {
    tsum_string name = tsum_cell(&head->row, column);
    if (!tsum_is_empty(name)) return tsum_quote(name);
    tsum_quoted label;
    (void)snprintf(label.text, sizeof label.text, "%d", column + 1);
    return label;
}

/* The width that most rows with a number in them have, found by a running majority vote. */
static int usual_width(tsum_text_layout *layout) {
    enum { SAFE_LEAD = 32 };
    int width = 0;
    int lead = 0;
    tsum_sample at = tsum_sample_from(layout->start);
    while (lead < SAFE_LEAD && tsum_next_sample_row(layout, &at)) {
        if (!tsum_has_number(&layout->row)) continue;
        layout->has_plain_number =
            layout->has_plain_number || tsum_count_cells(&layout->row, TSUM_CELL_NUMBER);
        if (lead == 0) width = layout->row.count;
        lead += layout->row.count == width ? 1 : -1;
    }
    return width;
}

/* As when R or pandas prints a table, with no name over the rows' labels. */
static bool rows_are_one_wider(tsum_text_layout *layout, int column) {
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);)
        if (layout->row.count > column && layout->row.count != layout->width + 1) return false;
    return true;
}

/* `kinds` has one for each column: NUMBER if any of its cells is one, or else perhaps PERCENT. */
static void survey_columns(tsum_text_layout *layout, const tsum_heading *head,
                           tsum_cell_kind *kinds) {
    const tsum_row *row = &layout->row;
    /* Split at its comma, "1,5 kg" must not pass for a column of numbers beside one of remarks. */
    bool may_be_one_number = layout->delimiter == ',' && head->row.count == 0;
    tsum_sample at = tsum_sample_from(head->row.count ? head->after : layout->start);
    while (tsum_next_sample_row(layout, &at)) {
        for (int column = 0; column < row->count && column < layout->width; column++) {
            if (kinds[column] == TSUM_CELL_NUMBER) continue;
            tsum_string cell = tsum_cell(row, column);
            tsum_cell_kind kind = tsum_kind_of(cell);
            if (may_be_one_number && column && kinds[column - 1] && tsum_starts_like_number(cell))
                kind = TSUM_CELL_NUMBER;
            if (tsum_is_numeric(kind)) kinds[column] = tsum_min(kind, TSUM_CELL_NUMBER);
        }
    }
}

/* Percentages beside plain numbers are usually their shares, and not what is to be summed. */
static bool choose_only_numeric_column(tsum_text_layout *layout, const tsum_heading *head) {
    if (layout->width <= 1 && !layout->key) return true;
    tsum_cell_kind *kinds = tsum_allocate((size_t)layout->width, sizeof *kinds);
    survey_columns(layout, head, kinds);
    if (layout->key) kinds[layout->key->index] = TSUM_CELL_TEXT;
    tsum_list list = {.count = 0};
    for (tsum_cell_kind kind = TSUM_CELL_NUMBER; tsum_is_numeric(kind) && !list.count; kind--) {
        for (int column = 0; column < layout->width; column++) {
            if (kinds[column] != kind) continue;
            layout->columns->index = column;
            tsum_list_add(&list, label_of(head, column));
        }
    }
    free(kinds);
    if (list.count == 0) return TSUM_REFUSE("no column holds numbers; choose one with -c");
    if (list.count > 1)
        return TSUM_REFUSE("several columns hold numbers (%s); choose one with -c", list.text);
    TSUM_NOTE("using column %s, the only one that holds numbers", list.text);
    return true;
}

/* In Markdown a bar may open every row, and the empty cell before it is no column to the eye. */
static bool opens_with_bar(tsum_text_layout *layout, const tsum_heading *head) {
    tsum_cursor cursor = head->after;
    return layout->delimiter == '|' && head->row.count && tsum_is_empty(tsum_cell(&head->row, 0)) &&
           tsum_split_row(&cursor, '|', &layout->row) == TSUM_ROW_READ &&
           tsum_is_rule(&layout->row) && tsum_is_empty(tsum_cell(&layout->row, 0));
}

static bool refuse_name(const tsum_text_column *column, const tsum_heading *head, const char *row) {
    tsum_list list = {.text = "nothing"};
    for (int i = 0; i < head->row.count; i++) tsum_list_add(&list, label_of(head, i));
    return TSUM_REFUSE("there is no column %s; the %s has %s",
                       tsum_quote(tsum_span_of(column->choice.text)).text, row, list.text);
}

/* In a header that is known for one, a number past the last column may be a name, as 2024 is. */
static bool place_column(tsum_text_layout *layout, const tsum_heading *head, bool is_header,
                         tsum_text_column *column) {
    tsum_column_choice choice = column->choice;
    int hidden = opens_with_bar(layout, head);
    if (choice.number && choice.number <= layout->width - hidden) {
        column->index = (int)choice.number - 1 + hidden;
        return true;
    }
    bool twice = false;
    column->index = is_header ? tsum_find_name(&head->row, choice.text, &twice) : -1;
    if (twice)
        return TSUM_REFUSE_AT(head->row.line, "several columns are named %s; give %s NUMBER",
                              tsum_quote(tsum_span_of(choice.text)).text,
                              column == layout->key ? "--by" : "-c");
    if (column->index >= 0) return true;
    if (!choice.number) return refuse_name(column, head, "header");
    return TSUM_REFUSE(
        "there is no column %s: the rows have %d; if that is wrong, give the delimiter with -d",
        choice.text, layout->width - 2 * hidden);
}

static bool place_columns(tsum_text_layout *layout, const tsum_heading *head, bool is_header) {
    for (int i = 0; i < layout->chosen; i++)
        if (layout->columns[i].choice.text &&
            !place_column(layout, head, is_header, &layout->columns[i]))
            return false;
    return layout->columns->choice.text || choose_only_numeric_column(layout, head);
}

static void label_columns(tsum_text_layout *layout, const tsum_heading *head) {
    for (int i = 0; i < layout->chosen; i++)
        layout->columns[i].label = label_of(head, layout->columns[i].index);
}

static bool choose_by_name(tsum_text_layout *layout, const tsum_text_column *named,
                           tsum_heading *head) {
    if (!tsum_find_named_heading(layout, named, head)) {
        head->row.count = 0;
        tsum_find_heading(layout, head);
        if (head->row.count == 0) tsum_take_first_row(layout, head);
        return refuse_name(named, head, "first row");
    }
    layout->width = head->row.count;
    if (!place_columns(layout, head, true)) return false;
    tsum_use_heading(layout, head);
    label_columns(layout, head);
    layout->has_unnamed_column = rows_are_one_wider(layout, named->index);
    return true;
}

/* Whether a number past the last column, as in -c 2024, is the name of one. Without --header only
 * a year is taken for a name, since any other number could be a cell of data. */
static bool number_is_a_name(tsum_text_layout *layout, const tsum_heading *head,
                             tsum_column_choice choice) {
    tsum_header_choice header = layout->settings->header;
    if (choice.number <= layout->width - opens_with_bar(layout, head)) return false;
    if (header == TSUM_HEADER_PRESENT) return tsum_has_name(&head->row, choice.text);
    if (header == TSUM_HEADER_ABSENT || !tsum_is_year(choice.number)) return false;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);)
        if (tsum_has_number(&layout->row) && layout->row.count >= layout->width)
            return tsum_has_name(&layout->row, choice.text);
    return false;
}

static bool names_a_summed_column(const tsum_text_layout *layout, const tsum_heading *head) {
    for (int i = 0; i < layout->summed; i++)
        if (tsum_names_column(head, layout->columns[i].index)) return true;
    return false;
}

static bool choose_by_position(tsum_text_layout *layout, tsum_heading *head) {
    const tsum_settings *settings = layout->settings;
    bool has_numbers = layout->width > 0;
    if (settings->header != TSUM_HEADER_ABSENT) tsum_find_heading(layout, head);
    if (settings->header == TSUM_HEADER_PRESENT && head->row.count == 0)
        tsum_take_first_row(layout, head);
    layout->width = (int)tsum_max(layout->width, head->row.count);
    if (layout->width == 0 && tsum_has_sample_row(layout, layout->start))
        layout->width = layout->row.count;

    for (int i = 0; i < layout->chosen; i++)
        if (number_is_a_name(layout, head, layout->columns[i].choice))
            return choose_by_name(layout, &layout->columns[i], head);
    if (!place_columns(layout, head, false)) return false;
    label_columns(layout, &(tsum_heading){.titles = 0});

    if (settings->header == TSUM_HEADER_ABSENT) return true;
    if (settings->header == TSUM_HEADER_DETECT) {
        if (head->row.count == 0) return tsum_check_first_row_is_data(layout, head);
        /* A lone word is bad input, not an empty table. */
        bool alone =
            !has_numbers && layout->width == 1 && !tsum_has_sample_row(layout, head->after);
        if (alone || !names_a_summed_column(layout, head)) return true;
    }
    tsum_use_heading(layout, head);
    label_columns(layout, head);
    bool has_digit = tsum_has_digit(tsum_cell(&head->row, layout->columns->index));
    if (head->titles || (has_digit && settings->header == TSUM_HEADER_DETECT))
        TSUM_NOTE("taking line %" PRId64 " as the header, and %s as the column's name",
                  head->row.line, layout->columns->label.text);
    return true;
}

bool tsum_choose_columns(tsum_text_layout *layout) {
    const tsum_text_column *named = tsum_named_column(layout);
    int data_width = layout->width = usual_width(layout);
    tsum_cursor cursor = layout->start;
    bool has_row = tsum_next_filled_row(&cursor, layout->delimiter, &layout->row);
    if (!has_row && !tsum_is_empty(cursor.text))
        return TSUM_REFUSE_AT(
            cursor.line,
            "cannot split the row: a quote is never closed, or there are more than %d columns",
            TSUM_MAX_COLUMNS);
    tsum_heading head = {.titles = 0};
    label_columns(layout, &head);
    if (!has_row && !named) return true; /* an empty input sums to 0 */
    bool ok = named ? choose_by_name(layout, named, &head) : choose_by_position(layout, &head);
    layout->has_loose_names = layout->delimiter == TSUM_BLANKS && layout->width != data_width;
    tsum_free_row(&head.row);
    return ok;
}
