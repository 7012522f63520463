/* Sums a run of binary records, a chunk at a time, on the CPU or a GPU. A plain array is a run
 * whose records are single elements. */
#pragma once

#include "cli/input.h"
#include "cli/options.h"
#include "cli/sums/subtotal.h"

enum { TSUM_MAX_RECORD_BYTES = 256 << 20 };

typedef struct {
    truesum_type type;
    bool big_endian;
    int64_t offset; /* in the record */
    int64_t count;  /* of its elements in each record */
} tsum_field;

typedef struct {
    const tsum_field *fields; /* those to sum */
    int field_count;
    int64_t record_bytes;
    int64_t bytes; /* or -1, for all the rest of the input */
} tsum_binary_run;

/* Adds each field to a zeroed total of its own. */
bool tsum_sum_records(tsum_input *input, tsum_binary_run run, const tsum_settings *settings,
                      tsum_subtotal *totals);
bool tsum_sum_array(tsum_input *input, tsum_field element, int64_t bytes,
                    const tsum_settings *settings, tsum_subtotal *total);

/* A header has promised `bytes` of data from here on. Refuses at once if the input is known to have
 * another length. */
bool tsum_check_length(const tsum_input *input, int64_t bytes);

/* Moves to where the header promised that the input ends, and refuses if it does not. */
bool tsum_check_end(tsum_input *input, int64_t end);

/* Refuses -c, for an input that is one array. */
bool tsum_check_no_columns(const tsum_settings *settings);
