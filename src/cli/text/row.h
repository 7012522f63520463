/* Splits text into rows of cells, with CSV's quoting. */
#pragma once

#include "cli/buffer.h"
#include "cli/text/number.h"
#include "cli/text/window.h"

/* Two delimiters are special: one makes a cell of each line, and one splits at runs of blanks. */
enum { TSUM_WHOLE_LINES = '\n', TSUM_BLANKS = ' ' };

enum { TSUM_MAX_COLUMNS = 1 << 20 };

typedef struct {
    tsum_string text;    /* all of it, without the line end */
    tsum_string *fields; /* as written, with padding and quotes */
    int count;
    int capacity;
    int64_t line;
    char *copy; /* of the text, once the row is kept */
} tsum_row;

/* Gives the row its own copy of its text, so that it outlives a move of the window. */
void tsum_keep_row(tsum_row *row);
void tsum_free_row(tsum_row *row);

typedef enum {
    TSUM_ROW_READ,
    TSUM_ROW_NONE,       /* the text is used up */
    TSUM_ROW_OPEN_QUOTE, /* the text ends inside quotes */
    TSUM_ROW_STRAY_QUOTE,
    TSUM_ROW_TOO_WIDE
} tsum_row_status;

/* Advances the cursor only if a row is read. A comment, "# " and the rest of its line, reads as a
 * blank row under the two special delimiters. */
tsum_row_status tsum_split_row(tsum_cursor *cursor, char delimiter, tsum_row *row);

/* A line drawn across a table, such as ----+---- or |:--|--:|. */
bool tsum_is_rule(const tsum_row *row);

bool tsum_have_same_cells(const tsum_row *a, const tsum_row *b);

/* Reads the next row that is neither blank nor a rule. It is for looking ahead, so any trouble
 * counts as the end. */
bool tsum_next_filled_row(tsum_cursor *cursor, char delimiter, tsum_row *row);

/* Whether one space, and nothing else, parts this word from the one before it. */
static inline bool tsum_is_joined(const tsum_row *row, int word) {
    return word > 0 && word < row->count && *row->fields[word - 1].end == ' ' &&
           row->fields[word].begin == row->fields[word - 1].end + 1;
}

/* Between blanks, makes one cell of the words that spell `name`. */
void tsum_join_name(tsum_row *row, const char *name);

/* A field without its padding and quotes. Past the row's end it is empty. */
tsum_string tsum_cell(const tsum_row *row, int column);

/* A field's text, the same however the file was saved: in UTF-8, with no padding or quoting, with
 * LF for any line end and a space for a no-break one. It may be in `scratch`. */
tsum_string tsum_text_of(tsum_string field, tsum_buffer *scratch);

static inline tsum_string tsum_field_at(const tsum_row *row, int column) {
    return column < row->count ? row->fields[column] : (tsum_string){row->text.end, row->text.end};
}

static inline tsum_cell_kind tsum_kind_at(const tsum_row *row, int column) {
    return tsum_kind_of(tsum_cell(row, column));
}

/* The cells whose kind is `least` or a later one. */
int tsum_count_cells(const tsum_row *row, tsum_cell_kind least);

static inline bool tsum_has_number(const tsum_row *row) {
    return tsum_count_cells(row, TSUM_CELL_PERCENT) > 0;
}

/* Whether the cells from `first` on are all empty. */
bool tsum_is_blank_from(const tsum_row *row, int first);

/* The column of the cell that spells `name`, or -1. Exact case wins. *twice says that another
 * cell fits as well. */
int tsum_find_name(const tsum_row *row, const char *name, bool *twice);

static inline bool tsum_has_name(const tsum_row *row, const char *name) {
    return tsum_find_name(row, name, &(bool){false}) >= 0;
}
