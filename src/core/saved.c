/* The saved form of an accumulator, as docs/format.md specifies it. */
#include <string.h>

#include "core/acc.h"
#include "core/error.h"

static const unsigned char MAGIC[8] = {0x89, 'T', 'R', 'U', 'E', 'S', 'U', 'M'};

enum {
    FORMAT_VERSION = 1,
    VERSION_AT = sizeof MAGIC,
    SPECIAL_AT = VERSION_AT + 4,
    COUNT_AT = SPECIAL_AT + 4,
    SQUARES_AT = COUNT_AT + 8,
    DIGITS_AT = SQUARES_AT + 8,
    CHECKSUM_AT = DIGITS_AT + 4 * TSUM_DIGITS
};
static_assert(CHECKSUM_AT + 4 == TRUESUM_ACC_BYTES, "the header states another size");

static void put(unsigned char *at, uint64_t value, int size) {
    for (int i = 0; i < size; i++) at[i] = (unsigned char)(value >> (8 * i));
}

static uint64_t get(const unsigned char *at, int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; i++) value |= (uint64_t)at[i] << (8 * i);
    return value;
}

/* The CRC-32 of zlib and PNG. */
static uint32_t checksum(const unsigned char *bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320U : 0);
    }
    return ~crc;
}

static void encode(truesum_acc acc, unsigned char *bytes) {
    tsum_acc_normalize(&acc);
    tsum_tally tally = tsum_read_tally(acc.words);
    memcpy(bytes, MAGIC, sizeof MAGIC);
    put(bytes + VERSION_AT, FORMAT_VERSION, 4);
    put(bytes + SPECIAL_AT, tally.specials, 4);
    put(bytes + COUNT_AT, (uint64_t)tally.count, 8);
    put(bytes + SQUARES_AT, (uint64_t)tally.squares, 8);
    for (size_t i = 0; i < TSUM_DIGITS; i++)
        put(bytes + DIGITS_AT + 4 * i, (uint64_t)acc.words[i], 4);
    put(bytes + CHECKSUM_AT, checksum(bytes, CHECKSUM_AT), 4);
}

static truesum_acc decode(const unsigned char *bytes) {
    truesum_acc acc;
    tsum_tally tally = {(int64_t)get(bytes + COUNT_AT, 8), (int64_t)get(bytes + SQUARES_AT, 8),
                        (unsigned)get(bytes + SPECIAL_AT, 4)};
    for (size_t i = 0; i < TSUM_DIGITS; i++)
        acc.words[i] = tsum_low_digit((int64_t)get(bytes + DIGITS_AT + 4 * i, 4));
    for (int i = TSUM_DIGITS; i < TRUESUM_ACC_WORDS; i++) acc.words[i] = tsum_tally_word(tally, i);
    return acc;
}

/* Each term is below 2^2048. Holding a loaded total to that keeps later merges in range. */
static bool count_could_reach_total(const truesum_acc *acc) {
    tsum_wide total = tsum_leading_bits(acc->words, 0, TSUM_DIGITS);
    int64_t count = acc->words[TRUESUM_ACC_COUNT];
    if (total.magnitude == 0) return true;
    if (count == 0) return false;
    int shift = 2 * DBL_MAX_EXP - total.exponent;
    return shift >= 128 || (shift > 0 && total.magnitude >> shift < (tsum_u128)count);
}

truesum_status truesum_acc_to_bytes(const truesum_acc *acc, void *bytes, size_t size) {
    TSUM_TRY(tsum_acc_check(acc));
    if (!bytes || size < TRUESUM_ACC_BYTES)
        return tsum_fail(TRUESUM_ERROR_VALUE, "saving an accumulator needs a buffer of %d bytes",
                         TRUESUM_ACC_BYTES);
    encode(*acc, bytes);
    return TRUESUM_OK;
}

truesum_status truesum_acc_from_bytes(truesum_acc *acc, const void *bytes, size_t size) {
    const unsigned char *saved = bytes;
    if (!acc || (!saved && size))
        return tsum_fail(TRUESUM_ERROR_VALUE, "the accumulator or its bytes are a null pointer");
    if (size < sizeof MAGIC || memcmp(saved, MAGIC, sizeof MAGIC) != 0)
        return tsum_fail(TRUESUM_ERROR_FORMAT, "the bytes are not a saved truesum accumulator");
    if (size >= SPECIAL_AT && get(saved + VERSION_AT, 4) > FORMAT_VERSION)
        return tsum_fail(TRUESUM_ERROR_FORMAT,
                         "the accumulator was saved in format version %u, and this release reads "
                         "up to %d; upgrade truesum",
                         (unsigned)get(saved + VERSION_AT, 4), FORMAT_VERSION);
    if (size != TRUESUM_ACC_BYTES)
        return tsum_fail(TRUESUM_ERROR_FORMAT, "the saved accumulator is %s: %zu bytes, not %d",
                         size < TRUESUM_ACC_BYTES ? "truncated" : "too long", size,
                         TRUESUM_ACC_BYTES);
    if (get(saved + CHECKSUM_AT, 4) != checksum(saved, CHECKSUM_AT))
        return tsum_fail(TRUESUM_ERROR_FORMAT,
                         "the saved accumulator is damaged: its checksum does not match");

    truesum_acc loaded = decode(saved);
    unsigned char canonical[TRUESUM_ACC_BYTES];
    encode(loaded, canonical);
    if (memcmp(saved, canonical, size) != 0 || tsum_acc_check(&loaded) != TRUESUM_OK ||
        !count_could_reach_total(&loaded))
        return tsum_fail(TRUESUM_ERROR_FORMAT,
                         "the saved accumulator is damaged: its fields contradict each other");
    *acc = loaded;
    return TRUESUM_OK;
}
