/* The saved form of an accumulator, as docs/format.md specifies it. */
#include <string.h>

#include "core/acc.h"
#include "core/error.h"

static const unsigned char MAGIC[8] = {0x89, 'T', 'R', 'U', 'E', 'S', 'U', 'M'};

enum { FORMAT_VERSION = 1 };

typedef struct __attribute__((packed)) {
    unsigned char magic[sizeof MAGIC];
    uint32_t version;
    uint32_t specials;
    int64_t count;
    int64_t squares;
    int32_t digits[TSUM_DIGITS];
    uint32_t checksum;
} saved_form;
static_assert(sizeof(saved_form) == TRUESUM_ACC_BYTES, "the header states another size");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

/* The CRC-32 of zlib and PNG. */
static uint32_t checksum(const saved_form *saved) {
    const unsigned char *bytes = (const unsigned char *)saved;
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < offsetof(saved_form, checksum); i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320U : 0);
    }
    return ~crc;
}

static saved_form encode(truesum_acc acc) {
    tsum_acc_normalize(&acc);
    tsum_tally tally = tsum_read_tally(acc.words);
    saved_form saved = {{0}, FORMAT_VERSION, tally.specials, tally.count, tally.squares, {0}, 0};
    memcpy(saved.magic, MAGIC, sizeof MAGIC);
    for (int i = 0; i < TSUM_DIGITS; i++) saved.digits[i] = (int32_t)acc.words[i];
    saved.checksum = checksum(&saved);
    return saved;
}

static truesum_acc decode(const saved_form *saved) {
    truesum_acc acc;
    tsum_tally tally = {saved->count, saved->squares, saved->specials};
    for (int i = 0; i < TSUM_DIGITS; i++) acc.words[i] = saved->digits[i];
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
    saved_form saved = encode(*acc);
    memcpy(bytes, &saved, sizeof saved);
    return TRUESUM_OK;
}

truesum_status truesum_acc_from_bytes(truesum_acc *acc, const void *bytes, size_t size) {
    if (!acc || (!bytes && size))
        return tsum_fail(TRUESUM_ERROR_VALUE, "the accumulator or its bytes are a null pointer");
    if (size < sizeof MAGIC || memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
        return tsum_fail(TRUESUM_ERROR_FORMAT, "the bytes are not a saved truesum accumulator");
    saved_form saved = {0};
    memcpy(&saved, bytes, size < sizeof saved ? size : sizeof saved);
    if (size >= offsetof(saved_form, specials) && saved.version > FORMAT_VERSION)
        return tsum_fail(TRUESUM_ERROR_FORMAT,
                         "the accumulator was saved in format version %u, and this release reads "
                         "up to %d; upgrade truesum",
                         saved.version, FORMAT_VERSION);
    if (size != TRUESUM_ACC_BYTES)
        return tsum_fail(TRUESUM_ERROR_FORMAT, "the saved accumulator is %s: %zu bytes, not %d",
                         size < TRUESUM_ACC_BYTES ? "truncated" : "too long", size,
                         TRUESUM_ACC_BYTES);
    if (saved.checksum != checksum(&saved))
        return tsum_fail(TRUESUM_ERROR_FORMAT,
                         "the saved accumulator is damaged: its checksum does not match");

    truesum_acc loaded = decode(&saved);
    saved_form canonical = encode(loaded);
    if (memcmp(&saved, &canonical, size) != 0 || tsum_acc_check(&loaded) != TRUESUM_OK ||
        !count_could_reach_total(&loaded))
        return tsum_fail(TRUESUM_ERROR_FORMAT,
                         "the saved accumulator is damaged: its fields contradict each other");
    *acc = loaded;
    return TRUESUM_OK;
}
