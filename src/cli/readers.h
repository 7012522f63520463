/* One reader for each format. Each fills in a zeroed total, or says why it cannot. */
#pragma once

#include "cli/input.h"
#include "cli/options.h"
#include "cli/subtotal.h"

#define TSUM_NPY_MAGIC "\x93NUMPY"
#define TSUM_SAVED_MAGIC "\x89TRUESUM"

typedef bool tsum_reader(tsum_input *input, const tsum_settings *settings, tsum_subtotal *total);

tsum_reader tsum_read_npy;
tsum_reader tsum_read_saved;
tsum_reader tsum_read_text;

typedef struct {
    truesum_type type;
    bool big_endian;
    int64_t bytes; /* that the rest of the input must hold, or -1 for any whole number of them */
} tsum_binary_run;

/* Reads what follows the header of a .npy file, or all of a --raw one. */
bool tsum_sum_elements(tsum_input *input, tsum_binary_run elements, const tsum_settings *settings,
                       tsum_subtotal *total);

/* Chooses among the readers by the input's first bytes. */
tsum_reader tsum_read_any;
