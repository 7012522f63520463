/* Works out, from the start of a text, how it is laid out. Where two readings are both likely and
 * give different sums, it refuses and names the option that settles the matter. */
#pragma once

#include "cli/options.h"
#include "cli/text/number.h"
#include "cli/text/row.h"

enum { TSUM_SAMPLE_ROWS = 1000, TSUM_MAX_HEADING_ROWS = 4 };

typedef struct {
    const tsum_settings *settings;
    tsum_row row;      /* scratch */
    tsum_cursor start; /* of the sample; once the header is known, of the data */

    char delimiter;
    int width;                               /* the cells in a row */
    int column;                              /* from 0 */
    tsum_row heading[TSUM_MAX_HEADING_ROWS]; /* the header, and any rows of units under it */
    int heading_rows;
    bool has_numeric_name;   /* such as 2024, so that a repeated header would pass for data */
    bool has_unnamed_column; /* every row of the sample has one cell more than the header */
    tsum_quoted label;       /* the column's name in quotes, or its number */

    char mark;          /* the decimal mark, or 0 while no cell has shown it */
    char others_mark;   /* the decimal mark that the other columns agree on, or 0 */
    bool small_numbers; /* the column has whole numbers of up to three digits */
    bool ungrouped;     /* it has longer whole numbers with no separator */
    int ambiguous;      /* how many of its cells are like 1,234 */
} tsum_text_layout;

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
bool tsum_choose_column(tsum_text_layout *layout);
void tsum_survey_marks(tsum_text_layout *layout);

/* Files that separate cells with commas rarely have a decimal comma. So there one cell "12,5" may
 * be a slip, and is not enough to read "12,426" as 12.426. */
static inline bool tsum_mark_is_doubtful(const tsum_text_layout *layout) {
    return layout->mark == ',' && layout->delimiter == ',' && !layout->settings->decimal_mark;
}

/* The decimal mark that tsum_scan_plain may assume. */
static inline char tsum_plain_mark(const tsum_text_layout *layout) {
    return (char)(layout->mark && !tsum_mark_is_doubtful(layout) ? layout->mark : '0');
}

/* The power of ten that scales the digits of the row's cell. It may settle the mark. */
bool tsum_choose_scale(tsum_text_layout *layout, const tsum_row *row, const tsum_number *number,
                       int *exponent);

/* Always false. Says where the cell is, and then `before`, the cell, and `after`. */
bool tsum_refuse_cell(const tsum_text_layout *layout, const tsum_row *row, const char *before,
                      const char *after);
