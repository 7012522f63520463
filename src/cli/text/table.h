/* Takes the numbers and the key out of each row of a text whose layout is known. */
#pragma once

#include "cli/text/align.h"
#include "cli/text/totals.h"

/* The reading of one column that is summed. */
typedef struct {
    tsum_text_column *column;
    const tsum_row *row; /* the latest, as this column's alignment splits it */
    bool has_percent;
    bool has_plain;
    bool mixed_currencies;
    uint32_t currency;
    tsum_alignment alignment;
    tsum_totals totals;
    tsum_number number; /* scratch, which a long term points into */
} tsum_column_reader;

typedef struct {
    tsum_text_layout layout;
    tsum_text_window window;
    tsum_terms terms;
    tsum_column_reader *readers;
    tsum_alignment key_alignment;
    tsum_buffer key; /* scratch */
    bool seeks_totals;
    bool has_rules;
} tsum_table;

/* Adds rows until the window has at most `keep` bytes left, or *status says that one cannot be
 * split. */
bool tsum_table_add(tsum_table *table, size_t keep, tsum_row_status *status);

/* Rows this near the end of the input are looked at closely, since one may be the last number. */
enum { TSUM_TAIL_BYTES = TSUM_WINDOW_STEP / 16 };
