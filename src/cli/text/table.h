/* Takes the number out of each row of a text whose layout is known. */
#ifndef TSUM_CLI_TEXT_TABLE_H
#define TSUM_CLI_TEXT_TABLE_H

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

/* Adds the cursor's rows. Unless the input has ended, the last few are left for the next call. */
bool tsum_table_add(tsum_table *table, tsum_cursor *cursor, bool ended);

#endif
