/* What the libFuzzer targets share. */
#ifndef TSUM_FUZZ_HARNESS_H
#define TSUM_FUZZ_HARNESS_H

#include "cli/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads the bytes as a file and, if the reader takes them, formats the result. The caller frees
 * the total either way. */
bool fuzz_read(tsum_reader *reader, const void *data, size_t size, const tsum_settings *settings,
               tsum_subtotal *total);

#endif
