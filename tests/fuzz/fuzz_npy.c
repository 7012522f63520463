/* Plain arrays and records. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_arrays(tsum_read_npy, data, size, false);
}
