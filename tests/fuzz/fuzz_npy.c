/* The first byte chooses the options, and the rest is the file. */
#include <stdlib.h>

#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const truesum_op ops[] = {TRUESUM_SUM, TRUESUM_MEAN, TRUESUM_NORM};
    if (size == 0) return 0;
    tsum_settings settings = {.op = ops[data[0] % 3], .skip_nan = data[0] & 4, .threads = 1};
    tsum_subtotal total;
    bool ok = fuzz_read(tsum_read_npy, data + 1, size - 1, &settings, &total);
    if (ok && (total.count + total.skipped) * tsum_type_size(total.type) >= (int64_t)size) abort();
    return 0;
}
