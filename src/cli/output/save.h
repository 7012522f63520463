/* Writes the accumulator that --save asks for, without ever leaving half a file. */
#ifndef TSUM_CLI_OUTPUT_SAVE_H
#define TSUM_CLI_OUTPUT_SAVE_H

#include "cli/options.h"
#include "cli/subtotal.h"

/* Writes a temporary file beside the target. A device or a pipe cannot be replaced, so it is
 * written at once. */
bool tsum_save_begin(const tsum_subtotal *total, const tsum_settings *settings);

/* Puts the temporary file, if there is one, in the target's place if `keep`, or else removes it. */
void tsum_save_end(const tsum_settings *settings, bool keep);

#endif
