/* Chooses the column to sum. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/text/heading.h"

enum { LISTED_COLUMNS = 12 };

typedef struct {
    char text[LISTED_COLUMNS * (sizeof(tsum_quoted) + 2) + sizeof ", ..."];
    size_t size;
    int count;
} column_list;

static tsum_quoted label_of(const tsum_heading *head, int column) {
    tsum_string name = tsum_cell(&head->row, column);
    if (!tsum_is_empty(name)) return tsum_quote(name);
    tsum_quoted label;
    (void)snprintf(label.text, sizeof label.text, "%d", column + 1);
    return label;
}

static void list_column(column_list *list, const tsum_heading *head, int column) {
    if (list->count++ > LISTED_COLUMNS) return;
    list->size +=
        (size_t)snprintf(list->text + list->size, sizeof list->text - list->size, "%s%s",
                         list->count > 1 ? ", " : "",
                         list->count > LISTED_COLUMNS ? "..." : label_of(head, column).text);
}

/* The width that most rows with a number in them have, found by a running majority vote. */
static int usual_width(tsum_text_layout *layout) {
    enum { SAFE_LEAD = 32 };
    int width = 0;
    int lead = 0;
    tsum_sample at = tsum_sample_from(layout->start);
    while (lead < SAFE_LEAD && tsum_next_sample_row(layout, &at)) {
        if (!tsum_count_cells(&layout->row, TSUM_CELL_NUMBER)) continue;
        if (lead == 0) width = layout->row.count;
        lead += layout->row.count == width ? 1 : -1;
    }
    return width;
}

/* As when R or pandas prints a table, with no name over the rows' labels. */
static bool rows_are_one_wider(tsum_text_layout *layout) {
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);)
        if (layout->row.count > layout->column && layout->row.count != layout->width + 1)
            return false;
    return true;
}

static bool choose_by_name(tsum_text_layout *layout, tsum_heading *head) {
    tsum_quoted name = tsum_quote(tsum_span_of(layout->settings->column));
    if (tsum_find_named_heading(layout, head)) {
        tsum_use_heading(layout, head);
        layout->label = label_of(head, layout->column);
        layout->has_unnamed_column = rows_are_one_wider(layout);
        return !head->has_name_twice ||
               TSUM_REFUSE_AT(head->row.line, "several columns are named %s; give -c NUMBER",
                              name.text);
    }
    head->row.count = 0;
    tsum_find_heading(layout, head);
    if (head->row.count == 0) tsum_take_first_row(layout, head);
    column_list list = {.text = "nothing"};
    for (int column = 0; column < head->row.count; column++) list_column(&list, head, column);
    return TSUM_REFUSE("there is no column %s; the first row has %s", name.text, list.text);
}

/* `flags` has one for each column. */
static void flag_numeric_columns(tsum_text_layout *layout, const tsum_heading *head, bool *flags) {
    const tsum_row *row = &layout->row;
    /* Split at its comma, "1,5 kg" must not pass for a column of numbers beside one of remarks. */
    bool may_be_one_number = layout->delimiter == ',' && head->row.count == 0;
    tsum_sample at = tsum_sample_from(head->row.count ? head->after : layout->start);
    while (tsum_next_sample_row(layout, &at)) {
        for (int column = 0; column < row->count && column < layout->width; column++) {
            tsum_string cell = tsum_cell(row, column);
            flags[column] =
                flags[column] || tsum_is_numeric(tsum_kind_of(cell)) ||
                (may_be_one_number && column && flags[column - 1] && tsum_starts_like_number(cell));
        }
    }
}

static bool choose_only_numeric_column(tsum_text_layout *layout, const tsum_heading *head) {
    if (layout->width <= 1) return true;
    bool *numeric = tsum_allocate((size_t)layout->width, sizeof *numeric);
    flag_numeric_columns(layout, head, numeric);
    column_list list = {.count = 0};
    for (int column = 0; column < layout->width; column++) {
        if (!numeric[column]) continue;
        layout->column = column;
        list_column(&list, head, column);
    }
    free(numeric);
    if (list.count == 0) return TSUM_REFUSE("no column holds numbers; choose one with -c");
    if (list.count > 1)
        return TSUM_REFUSE("several columns hold numbers (%s); choose one with -c", list.text);
    TSUM_NOTE("using column %s, the only one that holds numbers", list.text);
    return true;
}

/* Whether a number past the last column, as in -c 2024, is the name of one. Without --header only
 * a year is taken for a name, since any other number could be a cell of data. */
static bool number_is_a_name(tsum_text_layout *layout, tsum_heading *head) {
    const tsum_settings *settings = layout->settings;
    if (settings->header == TSUM_HEADER_PRESENT) return tsum_has_name(&head->row, settings->column);
    if (settings->header == TSUM_HEADER_ABSENT || !tsum_is_year(settings->column_number))
        return false;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);)
        if (tsum_count_cells(&layout->row, TSUM_CELL_NUMBER) && layout->row.count >= layout->width)
            return tsum_has_name(&layout->row, settings->column);
    return false;
}

/* In Markdown a bar may open every row, and the empty cell before it is no column to the eye. */
static bool opens_with_bar(tsum_text_layout *layout, const tsum_heading *head) {
    tsum_cursor cursor = head->after;
    return layout->delimiter == '|' && head->row.count && tsum_is_empty(tsum_cell(&head->row, 0)) &&
           tsum_split_row(&cursor, '|', &layout->row) == TSUM_ROW_READ &&
           tsum_is_rule(&layout->row) && tsum_is_empty(tsum_cell(&layout->row, 0));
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

    int hidden = opens_with_bar(layout, head);
    if (settings->column_number > layout->width - hidden) {
        if (number_is_a_name(layout, head)) return choose_by_name(layout, head);
        return TSUM_REFUSE(
            "there is no column %s: the rows have %d; if that is wrong, give the delimiter with -d",
            settings->column, layout->width - 2 * hidden);
    }
    if (settings->column)
        layout->column = (int)settings->column_number - 1 + hidden;
    else if (!choose_only_numeric_column(layout, head))
        return false;
    layout->label = label_of(&(tsum_heading){.titles = 0}, layout->column);

    if (settings->header == TSUM_HEADER_ABSENT) return true;
    if (settings->header == TSUM_HEADER_DETECT) {
        if (head->row.count == 0) return tsum_check_first_row_is_data(layout, head);
        /* A lone word is bad input, not an empty table. */
        bool alone =
            !has_numbers && layout->width == 1 && !tsum_has_sample_row(layout, head->after);
        if (alone || !tsum_names_column(layout, head)) return true;
    }
    tsum_use_heading(layout, head);
    layout->label = label_of(head, layout->column);
    bool has_digit = tsum_has_digit(tsum_cell(&head->row, layout->column));
    if (head->titles || (has_digit && settings->header == TSUM_HEADER_DETECT))
        TSUM_NOTE("taking line %" PRId64 " as the header, and %s as the column's name",
                  head->row.line, layout->label.text);
    return true;
}

bool tsum_choose_column(tsum_text_layout *layout) {
    const tsum_settings *settings = layout->settings;
    bool by_name = tsum_column_name(settings);
    layout->label = (tsum_quoted){"1"};
    layout->width = usual_width(layout);
    tsum_cursor cursor = layout->start;
    bool has_row = tsum_next_filled_row(&cursor, layout->delimiter, &layout->row);
    if (!has_row && !tsum_is_empty(cursor.text))
        return TSUM_REFUSE_AT(
            cursor.line,
            "cannot split the row: a quote is never closed, or there are more than %d columns",
            TSUM_MAX_COLUMNS);
    if (!has_row && !by_name) return true; /* an empty input sums to 0 */
    tsum_heading head = {.titles = 0};
    bool ok = by_name ? choose_by_name(layout, &head) : choose_by_position(layout, &head);
    tsum_free_row(&head.row);
    return ok;
}
