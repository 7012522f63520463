/* What the libFuzzer targets share. */
#ifndef TSUM_FUZZ_HARNESS_H
#define TSUM_FUZZ_HARNESS_H

#include "cli/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads the bytes as a file and, if the reader takes them, prints the results. The caller frees the
 * ledger either way, while the settings last. */
bool fuzz_read(tsum_reader *reader, const void *data, size_t size, tsum_settings *settings,
               tsum_ledger *ledger);

/* For a binary format: the first byte chooses the options, and the rest is the file. Unless it
 * `may_be_packed`, it cannot hold more numbers than bytes. */
int fuzz_arrays(tsum_reader *reader, const uint8_t *data, size_t size, bool may_be_packed);

#endif
