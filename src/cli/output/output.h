/* A total: rounded, printed and saved. */
#pragma once

#include "cli/options.h"
#include "cli/subtotal.h"

typedef struct {
    char *value; /* release it with free() */
    const char *type;
    int64_t count;
    int64_t skipped;
} tsum_result;

bool tsum_make_result(const tsum_subtotal *total, const tsum_settings *settings,
                      tsum_result *result);

/* `results` has one for each file, and then one for them all. */
void tsum_print_results(const tsum_result *results, const tsum_settings *settings);

/* --save never leaves half a file: this writes a temporary one beside the target. A device or a
 * pipe cannot be replaced, so it is written at once. */
bool tsum_save_begin(const tsum_subtotal *total, const tsum_settings *settings);

/* Puts the temporary file, if there is one, in the target's place if `keep`, or else removes it. */
void tsum_save_end(bool keep);
