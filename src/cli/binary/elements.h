/* Sums a run of binary elements, a chunk at a time, on the CPU or a GPU. */
#ifndef TSUM_CLI_BINARY_ELEMENTS_H
#define TSUM_CLI_BINARY_ELEMENTS_H

#include "cli/readers.h"

typedef struct {
    truesum_type type;
    bool big_endian;
    int64_t bytes; /* that the rest of the input must hold, or -1 for any whole number of them */
} tsum_binary_run;

bool tsum_sum_elements(tsum_input *input, tsum_binary_run elements, const tsum_settings *settings,
                       tsum_subtotal *total);

#endif
