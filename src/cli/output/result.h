/* A total, rounded and written out. */
#ifndef TSUM_CLI_OUTPUT_RESULT_H
#define TSUM_CLI_OUTPUT_RESULT_H

#include "cli/options.h"
#include "cli/subtotal.h"

typedef struct {
    char *value; /* release it with free() */
    const char *type;
    int64_t count;
    int64_t skipped;
} tsum_result;

/* `name` is for messages. */
bool tsum_make_result(const tsum_subtotal *total, const tsum_settings *settings, const char *name,
                      tsum_result *result);

/* `results` has one for each file, and then one for them all. */
void tsum_print_results(const tsum_result *results, const tsum_settings *settings);

#endif
