/* Finds the header of a table, among titles and data. */
#pragma once

#include "cli/text/layout.h"

/* The row that may be the header. */
typedef struct {
    tsum_row row; /* no cells, if there is none */
    tsum_cursor after;
    int titles; /* rows above it */
} tsum_heading;

static inline bool tsum_is_year(int64_t number) { return number >= 1800 && number <= 2100; }

void tsum_take_first_row(const tsum_text_layout *layout, tsum_heading *head);

/* Looks among the rows above the first full row of numbers. */
void tsum_find_heading(tsum_text_layout *layout, tsum_heading *head);

/* Looks for the column's name. */
bool tsum_find_named_heading(tsum_text_layout *layout, const tsum_text_column *named,
                             tsum_heading *head);

/* Whether the heading's cell in the column is a name, as against a bad or missing number. */
bool tsum_names_column(const tsum_heading *head, int column);

/* Refuses if the first row has a number in a summed column, and yet may be a header. */
bool tsum_check_first_row_is_data(tsum_text_layout *layout, tsum_heading *head);

/* Makes it the layout's header, and moves the start past it. Rows of units are found too. */
void tsum_use_heading(tsum_text_layout *layout, const tsum_heading *head);
