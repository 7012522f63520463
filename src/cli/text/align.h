/* Tables whose columns are lined up with blanks. Counting words goes wrong there when a cell is
 * empty or has two words, so each word is matched with the one that it stands under in a guide
 * row: the header if the column was chosen by name, or else a full row of data, if one has no cell
 * of two words. */
#pragma once

#include "cli/text/layout.h"

/* Places on a line. */
typedef struct {
    int begin;
    int end;
} tsum_extent;

typedef struct {
    const tsum_text_column *column;
    tsum_extent *guide; /* one for each of the guide row's words; NULL if there is no guide */
    int count;
    bool by_width;     /* the table was padded for characters that take two places, or none */
    bool lines_up;     /* the sample shows that the table is aligned */
    bool has_full_row; /* a row of the sample has as many words as the guide */
    bool is_last;      /* the column may have the rest of a row's words */
    tsum_row cells;    /* the latest row, with one cell for each word of the guide */
} tsum_alignment;

void tsum_survey_alignment(tsum_alignment *alignment, tsum_text_layout *layout,
                           const tsum_text_column *column);
void tsum_free_alignment(tsum_alignment *alignment);

/* A quick test, true of most rows, that counting words finds the right cell. */
bool tsum_is_in_place(const tsum_alignment *alignment, const tsum_text_layout *layout,
                      const tsum_row *row);

/* Returns the row's cells by their places, or the row itself if its words should be counted. If
 * neither way is safe, it refuses and returns NULL. */
const tsum_row *tsum_align_row(tsum_alignment *alignment, const tsum_text_layout *layout,
                               const tsum_row *row);

/* Finds all the words of the row's key, or refuses. `number` is a cell whose place is known. */
bool tsum_align_key(tsum_alignment *alignment, const tsum_text_layout *layout, const tsum_row *row,
                    tsum_string number, tsum_string *key);
