/* The archive, and the arrays in it. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_arrays(tsum_read_npz, data, size, true);
}
