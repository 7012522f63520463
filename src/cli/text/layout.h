/* Works out, from the start of a text, how it is laid out. Where two readings are both likely and
 * give different sums, it refuses and names the option that settles the matter. */
#pragma once

#include "cli/options.h"
#include "cli/text/number.h"
#include "cli/text/row.h"

enum { TSUM_SAMPLE_ROWS = 1000, TSUM_MAX_HEADING_ROWS = 4 };

/* A column that is summed, or that holds the keys. */
typedef struct {
    tsum_column_choice choice; /* which has no text if the column is to be found */
    int index;                 /* from 0 */
    tsum_quoted label;         /* its name in quotes, or its number */

    char mark;          /* the decimal mark, or 0 while no cell has shown it */
    char others_mark;   /* the decimal mark that the other columns agree on, or 0 */
    bool small_numbers; /* the column has whole numbers of up to three digits */
    bool ungrouped;     /* it has longer whole numbers with no separator */
    int ambiguous;      /* how many of its cells are like 1,234 */
} tsum_text_column;

typedef struct {
    const tsum_settings *settings;
    tsum_row row;      /* scratch */
    tsum_cursor start; /* of the sample; once the header is known, of the data */

    tsum_text_column *columns; /* those that are summed, and then any key */
    int summed;
    int chosen;            /* all of them */
    tsum_text_column *key; /* or NULL */

    char delimiter;
    int width;                               /* the cells in a row */
    tsum_row heading[TSUM_MAX_HEADING_ROWS]; /* the header, and any rows of units under it */
    int heading_rows;
    bool has_plain_number;   /* in the sample, as against only percentages */
    bool has_numeric_name;   /* such as 2024, so that a repeated header would pass for data */
    bool has_unnamed_column; /* every row of the sample has one cell more than the header */
    bool has_loose_names;    /* the header's words may not be one for each column */
} tsum_text_layout;

/* The first column that was chosen by its name, or NULL. The header is the row that has it. */
static inline tsum_text_column *tsum_named_column(const tsum_text_layout *layout) {
    for (int i = 0; i < layout->chosen; i++)
        if (tsum_is_name(layout->columns[i].choice)) return &layout->columns[i];
    return NULL;
}

/* Whether -c or --by says that the text has columns. */
static inline bool tsum_expects_columns(const tsum_text_layout *layout) {
    return layout->columns->choice.text || layout->key;
}

/* Between blanks, makes one cell of the words of each name that was given. */
static inline void tsum_join_names(const tsum_text_layout *layout, tsum_row *row) {
    for (int i = 0; i < layout->chosen; i++)
        if (tsum_is_name(layout->columns[i].choice))
            tsum_join_name(row, layout->columns[i].choice.text);
}

/* A pass over the first rows that are not blank. Each in turn is split into layout->row. */
typedef struct {
    tsum_cursor before; /* the latest row */
    tsum_cursor after;
    int rows;
} tsum_sample;

static inline tsum_sample tsum_sample_from(tsum_cursor start) {
    return (tsum_sample){start, start, 0};
}

static inline bool tsum_next_sample_row(tsum_text_layout *layout, tsum_sample *at) {
    at->before = at->after;
    return at->rows++ < TSUM_SAMPLE_ROWS &&
           tsum_next_filled_row(&at->after, layout->delimiter, &layout->row);
}

static inline bool tsum_has_sample_row(tsum_text_layout *layout, tsum_cursor start) {
    return tsum_next_filled_row(&start, layout->delimiter, &layout->row);
}

/* The steps, in order. */
bool tsum_choose_delimiter(tsum_text_layout *layout);
bool tsum_choose_columns(tsum_text_layout *layout);
void tsum_survey_marks(tsum_text_layout *layout, tsum_text_column *column);

/* Files that separate cells with commas rarely have a decimal comma. So there one cell "12,5" may
 * be a slip, and is not enough to read "12,426" as 12.426. */
static inline bool tsum_mark_is_doubtful(const tsum_text_layout *layout,
                                         const tsum_text_column *column) {
    return column->mark == ',' && layout->delimiter == ',' && !layout->settings->decimal_mark;
}

/* The decimal mark that tsum_scan_plain may assume. */
static inline char tsum_plain_mark(const tsum_text_layout *layout, const tsum_text_column *column) {
    return (char)(column->mark && !tsum_mark_is_doubtful(layout, column) ? column->mark : '0');
}

/* The power of ten that scales the digits of the row's cell. It may settle the mark. */
bool tsum_choose_scale(const tsum_text_layout *layout, tsum_text_column *column,
                       const tsum_row *row, const tsum_number *number, int *exponent);

/* Always false. Says where the cell is, and then `before`, the cell, and `after`. */
bool tsum_refuse_cell(const tsum_text_column *column, const tsum_row *row, const char *before,
                      const char *after);
