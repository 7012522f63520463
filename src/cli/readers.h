/* One reader for each format. Each enters its input in the ledger, or says why it cannot. */
#pragma once

#include "cli/input.h"
#include "cli/sums/ledger.h"

#define TSUM_NPY_MAGIC "\x93NUMPY"
#define TSUM_SAVED_MAGIC "\x89TRUESUM"

/* Of a .safetensors header, where that format sets it, and of a .npz file's list of members. */
enum { TSUM_MAX_INDEX_BYTES = 100000000 };

typedef bool tsum_reader(tsum_input *input, tsum_ledger *ledger);

tsum_reader tsum_read_npy;
tsum_reader tsum_read_npz;
tsum_reader tsum_read_raw;
tsum_reader tsum_read_safetensors;
tsum_reader tsum_read_saved;
tsum_reader tsum_read_text;

/* Reads a .npy file as the array of that name. */
bool tsum_read_npy_member(tsum_input *input, tsum_string name, tsum_ledger *ledger);

/* Chooses among the readers by the input's first bytes. */
tsum_reader tsum_read_any;

/* Whether it is a .npy, .npz or .safetensors file. */
bool tsum_holds_arrays(const tsum_input *input);
