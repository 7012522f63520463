/* Takes the number out of each row of a text whose layout is known. */
#pragma once

#include "cli/text/align.h"
#include "cli/text/totals.h"

typedef struct {
    tsum_text_layout layout;
    tsum_alignment alignment;
    tsum_terms terms;
    tsum_totals totals;
    bool seeks_totals;
    int64_t missing;
    bool has_rules;
    uint32_t currency;
    bool mixed_currencies;
} tsum_table;

/* Adds rows until the cursor has at most `keep` bytes left, or *status says that one cannot be
 * split. */
bool tsum_table_add(tsum_table *table, tsum_cursor *cursor, size_t keep, tsum_row_status *status);

/* Rows this near the end of the input are looked at closely, since one may be the last number. */
enum { TSUM_TAIL_BYTES = TSUM_WINDOW_STEP / 16 };
