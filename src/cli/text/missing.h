/* What --na and --strip-flags say about cells. Every guess at a layout reads cells, and all must
 * read them alike, so the rules are set once for each input. */
#pragma once

#include "cli/options.h"
#include "cli/text/number.h"

void tsum_set_cell_rules(const tsum_settings *settings);
void tsum_clear_cell_rules(void);

/* Takes off a flag under --strip-flags. Returns whether --na names the cell, with or without it. */
bool tsum_apply_cell_rules(tsum_string *cell);

/* Whether --na names this number in another spelling, as -999 does -999.00. The column's decimal
 * mark says what --na 9.999 means. */
bool tsum_is_missing_number(tsum_addend term, bool is_percent, char decimal_mark);

/* A flag is a blank and up to three lower-case letters, as in "1.5 p". */
tsum_string tsum_without_flag(tsum_string cell);
