/* Whatever loads must save as the same bytes. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

/* Mutations would otherwise never get past the checksum. */
static void mend_checksum(unsigned char *bytes) {
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * (TRUESUM_ACC_BYTES - sizeof crc); bit++)
        crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xEDB88320U : 0);
    crc = ~crc;
    memcpy(bytes + TRUESUM_ACC_BYTES - sizeof crc, &crc, sizeof crc);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tsum_settings settings = {.op = size % 3 ? TRUESUM_MEAN : TRUESUM_NORM};
    tsum_subtotal total;
    (void)fuzz_read(tsum_read_saved, data, size, &settings, &total);

    unsigned char twice[2][TRUESUM_ACC_BYTES] = {{0}};
    memcpy(twice[0], data, size < sizeof twice[0] ? size : sizeof twice[0]);
    mend_checksum(twice[0]);
    if (!fuzz_read(tsum_read_saved, twice[0], sizeof twice[0], &settings, &total)) return 0;
    if (truesum_acc_to_bytes(total.parts, twice[1], sizeof twice[1]) != TRUESUM_OK ||
        memcmp(twice[0], twice[1], sizeof twice[0]) != 0)
        abort();
    (void)fuzz_read(tsum_read_saved, twice, sizeof twice, &settings, &total);
    return 0;
}
