/* Finds the header, if there is one, and the column to sum. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/text/layout.h"

enum { LISTED_COLUMNS = 12, FIRST_YEAR = 1800, LAST_YEAR = 2100 };

/* The row that may be the header. */
typedef struct {
    tsum_row row; /* no cells, if there is none */
    tsum_cursor after;
    int titles; /* rows above it */
} heading;

typedef struct {
    char text[LISTED_COLUMNS * (sizeof(tsum_quoted) + 2) + sizeof ", ..."];
    size_t size;
    int count;
} column_list;

static bool next_row(tsum_text_layout *layout, tsum_cursor *cursor) {
    return tsum_next_filled_row(cursor, layout->delimiter, &layout->row);
}

static tsum_cell_kind kind_at(const tsum_row *row, int column) {
    return tsum_kind_of(tsum_cell(row, column));
}

static int count_cells(const tsum_row *row, tsum_cell_kind least) {
    int count = 0;
    for (int column = 0; column < row->count; column++) count += kind_at(row, column) >= least;
    return count;
}

static void set_heading(const tsum_text_layout *layout, tsum_cursor at, int titles, heading *head) {
    (void)tsum_next_filled_row(&at, layout->delimiter, &head->row);
    head->after = at;
    head->titles = titles;
}

static tsum_quoted label_of(const heading *head, int column) {
    tsum_string name = tsum_cell(&head->row, column);
    if (!tsum_is_empty(name)) return tsum_quote(name);
    tsum_quoted label;
    (void)snprintf(label.text, sizeof label.text, "%d", column + 1);
    return label;
}

static void list_column(column_list *list, const heading *head, int column) {
    if (list->count++ > LISTED_COLUMNS) return;
    list->size +=
        (size_t)snprintf(list->text + list->size, sizeof list->text - list->size, "%s%s",
                         list->count > 1 ? ", " : "",
                         list->count > LISTED_COLUMNS ? "..." : label_of(head, column).text);
}

/* The width of most rows that hold a number, if most have one width. */
static int usual_width(tsum_text_layout *layout) {
    tsum_cursor cursor = layout->start;
    int width = 0;
    int lead = 0;
    for (int i = 0; i < TSUM_SAMPLE_ROWS && lead < 32 && next_row(layout, &cursor); i++) {
        if (!count_cells(&layout->row, TSUM_CELL_NUMBER)) continue;
        if (lead == 0) width = layout->row.count;
        lead += layout->row.count == width ? 1 : -1;
    }
    return width;
}

/* Of the rows above the data, the first of the fullest: a later one as full is data, though bad.
 * But a line that stands apart above a single column is its title. */
static void find_heading(tsum_text_layout *layout, heading *head) {
    tsum_cursor cursor = layout->start;
    const tsum_row *row = &layout->row;
    int fullest = 0;
    bool narrow_data = false;
    for (int i = 0; i < TSUM_SAMPLE_ROWS; i++) {
        tsum_cursor before = cursor;
        if (!next_row(layout, &cursor)) return;
        if (count_cells(row, TSUM_CELL_NUMBER)) {
            if (row->count >= layout->width) return;
            narrow_data = true;
            continue;
        }
        int filled = count_cells(row, TSUM_CELL_MISSING);
        if (narrow_data && filled < layout->width) continue;
        bool apart = i == 1 && row->line > before.line && layout->width == 1 &&
                     kind_at(row, 0) == TSUM_CELL_TEXT;
        if (filled <= fullest && !apart) continue;
        fullest = filled;
        set_heading(layout, before, i, head);
    }
}

/* The last row that has the name, above the first number under it: a title may have it too. */
static bool find_named_heading(tsum_text_layout *layout, heading *head, bool *twice) {
    tsum_cursor cursor = layout->start;
    bool found = false;
    int data_above = 0;
    for (int i = 0; i < TSUM_SAMPLE_ROWS; i++) {
        tsum_cursor before = cursor;
        if (!next_row(layout, &cursor)) break;
        if (found && tsum_is_numeric(kind_at(&layout->row, layout->column))) return true;
        bool repeated = false;
        int column = tsum_find_name(&layout->row, layout->settings->column, &repeated);
        if (column >= 0 && (!found || layout->row.count >= head->row.count)) {
            found = true;
            *twice = repeated;
            layout->column = column;
            set_heading(layout, before, i, head);
        }
        if (!found) data_above += count_cells(&layout->row, TSUM_CELL_NUMBER) > 0;
    }
    /* With data above it and none below, the name is only a row's label. */
    return found && data_above == 0;
}

static void use_heading(tsum_text_layout *layout, const heading *head) {
    layout->has_header = true;
    layout->start = head->after;
    layout->width = head->row.count;
    layout->label = label_of(head, layout->column);
}

/* As when R or pandas prints a table, with no name over the rows' labels. */
static bool rows_are_one_wider(tsum_text_layout *layout) {
    tsum_cursor cursor = layout->start;
    for (int i = 0; i < TSUM_SAMPLE_ROWS && next_row(layout, &cursor); i++)
        if (layout->row.count > layout->column && layout->row.count != layout->width + 1)
            return false;
    return true;
}

static bool choose_by_name(tsum_text_layout *layout, heading *head) {
    tsum_quoted name = tsum_quote(tsum_span_of(layout->settings->column));
    bool twice = false;
    if (find_named_heading(layout, head, &twice)) {
        use_heading(layout, head);
        layout->has_unnamed_column = rows_are_one_wider(layout);
        return !twice || TSUM_REFUSE("%s:%" PRId64 ": several columns are named %s; give -c NUMBER",
                                     layout->name, head->row.line, name.text);
    }
    head->row.count = 0;
    find_heading(layout, head);
    if (head->row.count == 0) set_heading(layout, layout->start, 0, head);
    column_list list = {.text = "nothing"};
    for (int column = 0; column < head->row.count; column++) list_column(&list, head, column);
    return TSUM_REFUSE("%s: there is no column %s; the first row has %s", layout->name, name.text,
                       list.text);
}

/* `flags` has one for each column. */
static void flag_numeric_columns(tsum_text_layout *layout, const heading *head, bool *flags) {
    tsum_cursor cursor = head->row.count ? head->after : layout->start;
    const tsum_row *row = &layout->row;
    bool may_be_one_number = layout->delimiter == ',' && head->row.count == 0;
    for (int i = 0; i < TSUM_SAMPLE_ROWS && next_row(layout, &cursor); i++) {
        for (int column = 0; column < row->count && column < layout->width; column++) {
            tsum_string cell = tsum_cell(row, column);
            /* "1,5 kg" is not 1 and a remark. */
            flags[column] =
                flags[column] || tsum_is_numeric(tsum_kind_of(cell)) ||
                (may_be_one_number && column && flags[column - 1] && tsum_starts_like_number(cell));
        }
    }
}

static bool choose_only_numeric_column(tsum_text_layout *layout, const heading *head) {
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
    if (list.count == 0)
        return TSUM_REFUSE("%s: no column holds numbers; choose one with -c", layout->name);
    if (list.count > 1)
        return TSUM_REFUSE("%s: several columns hold numbers (%s); choose one with -c",
                           layout->name, list.text);
    TSUM_NOTE("%s: using column %s, the only one that holds numbers", layout->name, list.text);
    return true;
}

static int whole_number_at(const tsum_row *row, int column) {
    tsum_string cell = tsum_cell(row, column);
    int value = 0;
    for (const char *at = cell.begin; at < cell.end && value >= 0; at++)
        value = tsum_is_digit(*at) && value <= LAST_YEAR ? value * 10 + (*at - '0') : -1;
    return tsum_is_empty(cell) ? -1 : value;
}

static bool is_year(int number) { return number >= FIRST_YEAR && number <= LAST_YEAR; }

/* Years name columns, and so do 0, 1, 2 from pandas; and a name can stand over numbers. */
static bool may_be_header(const tsum_row *first, const tsum_row *second, int summed) {
    int years = 0;
    int in_order = 0;
    int indexed = kind_at(first, 0) == TSUM_CELL_EMPTY && whole_number_at(second, 0) == 0;
    for (int column = 0; column < first->count; column++) {
        tsum_string cell = tsum_cell(first, column);
        if (tsum_kind_of(cell) == TSUM_CELL_TEXT && !tsum_has_digit(cell) &&
            tsum_is_numeric(kind_at(second, column)))
            return true;
        years += is_year(whole_number_at(first, column));
        in_order += whole_number_at(first, column) == column - indexed && column >= indexed;
    }
    if (indexed && in_order == first->count - 1) return true;
    if (in_order == first->count && in_order > 1 && whole_number_at(second, 0) < 0) return true;
    return years > 1 && is_year(whole_number_at(first, summed)) &&
           !is_year(whole_number_at(second, summed));
}

static bool check_first_row_is_data(tsum_text_layout *layout, heading *head) {
    set_heading(layout, layout->start, 0, head);
    tsum_cursor cursor = head->after;
    if (layout->delimiter == TSUM_BLANKS || !tsum_is_numeric(kind_at(&head->row, layout->column)) ||
        !next_row(layout, &cursor) || !may_be_header(&head->row, &layout->row, layout->column))
        return true;
    return tsum_refuse_cell(layout, &head->row, "cannot tell whether",
                            " is a number or the column's name; give --header or --no-header");
}

/* A bad number, or a missing one, must not pass for the column's name. */
static bool names_column(const tsum_text_layout *layout, const heading *head) {
    tsum_string cell = tsum_cell(&head->row, layout->column);
    if (tsum_is_empty(cell))
        return layout->column == 0 && head->row.count > 1 && !tsum_is_blank_from(&head->row, 1);
    if (tsum_kind_of(cell) != TSUM_CELL_TEXT || tsum_starts_like_number(cell)) return false;
    return head->row.count > 1 || *cell.begin != '#';
}

/* As in -c 2024. Any other number could be a cell of data, unless --header says it is not. */
static bool number_is_a_name(tsum_text_layout *layout, heading *head) {
    const tsum_settings *settings = layout->settings;
    bool twice = false;
    bool year = settings->column_number <= LAST_YEAR && is_year((int)settings->column_number);
    if (settings->header == TSUM_HEADER_PRESENT)
        return tsum_find_name(&head->row, settings->column, &twice) >= 0;
    if (settings->header == TSUM_HEADER_ABSENT || !year) return false;
    tsum_cursor cursor = layout->start;
    for (int i = 0; i < TSUM_SAMPLE_ROWS && next_row(layout, &cursor); i++)
        if (count_cells(&layout->row, TSUM_CELL_NUMBER) && layout->row.count >= layout->width)
            return tsum_find_name(&layout->row, settings->column, &twice) >= 0;
    return false;
}

static bool choose_by_position(tsum_text_layout *layout, heading *head) {
    const tsum_settings *settings = layout->settings;
    bool has_numbers = layout->width > 0;
    if (settings->header != TSUM_HEADER_ABSENT) find_heading(layout, head);
    if (settings->header == TSUM_HEADER_PRESENT && head->row.count == 0)
        set_heading(layout, layout->start, 0, head);
    layout->width = (int)tsum_max(layout->width, head->row.count);
    tsum_cursor cursor = layout->start;
    if (layout->width == 0 && next_row(layout, &cursor)) layout->width = layout->row.count;

    if (settings->column_number > layout->width) {
        if (number_is_a_name(layout, head)) return choose_by_name(layout, head);
        return TSUM_REFUSE("%s: there is no column %s: the rows have %d; if that is wrong, give "
                           "the delimiter with -d",
                           layout->name, settings->column, layout->width);
    }
    if (settings->column)
        layout->column = (int)settings->column_number - 1;
    else if (!choose_only_numeric_column(layout, head))
        return false;
    layout->label = label_of(&(heading){.titles = 0}, layout->column);

    if (settings->header == TSUM_HEADER_ABSENT) return true;
    if (settings->header == TSUM_HEADER_DETECT) {
        if (head->row.count == 0) return check_first_row_is_data(layout, head);
        /* A lone word is bad input, not an empty table. */
        cursor = head->after;
        bool alone = !has_numbers && layout->width == 1 && !next_row(layout, &cursor);
        if (alone || !names_column(layout, head)) return true;
    }
    use_heading(layout, head);
    bool has_digit = tsum_has_digit(tsum_cell(&head->row, layout->column));
    if (head->titles || (has_digit && settings->header == TSUM_HEADER_DETECT))
        TSUM_NOTE("%s: taking line %" PRId64 " as the header, and %s as the column's name",
                  layout->name, head->row.line, layout->label.text);
    return true;
}

bool tsum_choose_column(tsum_text_layout *layout) {
    const tsum_settings *settings = layout->settings;
    bool by_name = settings->column && !settings->column_number;
    layout->label = (tsum_quoted){"1"};
    layout->width = usual_width(layout);
    /* An empty input sums to 0, and a broken first row is for the reader to report. */
    tsum_cursor cursor = layout->start;
    if (!next_row(layout, &cursor) && !(by_name && tsum_is_empty(cursor.text))) {
        if (tsum_is_empty(cursor.text)) return true;
        return TSUM_REFUSE("%s:%" PRId64 ": cannot split the row: a quote is never closed, or "
                           "there are more than %d columns",
                           layout->name, cursor.line, TSUM_MAX_COLUMNS);
    }
    heading head = {.titles = 0};
    bool ok = by_name ? choose_by_name(layout, &head) : choose_by_position(layout, &head);
    free(head.row.fields);
    return ok;
}
