/* Totals: rounded, printed and saved. */
#pragma once

#include "cli/sums/ledger.h"

/* Refuses a --dtype that the total cannot be given as, and notes a sum that wraps. */
bool tsum_check_result(const tsum_subtotal *total, const tsum_settings *settings);

/* For a total that has passed that check. */
const char *tsum_result_type_name(const tsum_subtotal *total, const tsum_settings *settings);
void tsum_write_result(tsum_buffer *out, const tsum_subtotal *total, const tsum_settings *settings);

/* Checks every result that is to be printed, so that printing cannot stop half way. */
bool tsum_check_results(const tsum_ledger *ledger);
void tsum_print_results(const tsum_ledger *ledger);

/* --save never leaves half a file: this writes a temporary one beside the target. A device or a
 * pipe cannot be replaced, so it is written at once. */
bool tsum_save_begin(const tsum_ledger *ledger);

/* Puts the temporary file, if there is one, in the target's place if `keep`, or else removes it. */
void tsum_save_end(bool keep);
