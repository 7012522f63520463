/* Writes the accumulator that --save asks for, without ever leaving half a file. */
#ifndef TSUM_CLI_OUTPUT_SAVE_H
#define TSUM_CLI_OUTPUT_SAVE_H

#include "cli/options.h"
#include "cli/subtotal.h"

bool tsum_save(const tsum_subtotal *total, const tsum_settings *settings);

#endif
