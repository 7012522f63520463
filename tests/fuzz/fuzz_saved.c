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

static bool load(const void *data, size_t size, tsum_statistic op, truesum_acc *acc) {
    tsum_settings settings = {.op = op};
    tsum_ledger ledger;
    bool ok = fuzz_read(tsum_read_saved, data, size, &settings, &ledger);
    *acc = tsum_subtotal_to_acc(tsum_total_row(&ledger));
    tsum_ledger_free(&ledger);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tsum_statistic op = size % 3 ? TSUM_OP_MEAN : TSUM_OP_NORM;
    truesum_acc acc;
    (void)load(data, size, op, &acc);

    unsigned char twice[2][TRUESUM_ACC_BYTES] = {{0}};
    memcpy(twice[0], data, size < sizeof twice[0] ? size : sizeof twice[0]);
    mend_checksum(twice[0]);
    if (!load(twice[0], sizeof twice[0], op, &acc)) return 0;
    if (truesum_acc_to_bytes(&acc, twice[1], sizeof twice[1]) != TRUESUM_OK ||
        memcmp(twice[0], twice[1], sizeof twice[0]) != 0)
        abort();
    (void)load(twice, sizeof twice, op, &acc);
    return 0;
}
