/* Byte order, signs, masks and NaN skipping. These are plain loops, which the compiler vectorises.
 * The casts keep it from working in 64 bits. */
#pragma once

#include "cpu/leaves/integers.h"

static void swap_bytes(char *x, int count, int size) {
    unaligned_u16 *x16 = (unaligned_u16 *)x;
    unaligned_u32 *x32 = (unaligned_u32 *)x;
    unaligned_u64 *x64 = (unaligned_u64 *)x;
    if (size == 2)
        for (int i = 0; i < count; i++) x16[i] = __builtin_bswap16(x16[i]);
    if (size == 4)
        for (int i = 0; i < count; i++) x32[i] = __builtin_bswap32(x32[i]);
    if (size == 8)
        for (int i = 0; i < count; i++) x64[i] = __builtin_bswap64(x64[i]);
}

static void set_signs(char *to, const char *from, int count, int size, tsum_sign sign) {
    const uint64_t signs = (UINT64_MAX / (UINT64_MAX >> (64 - 8 * size))) << (8 * size - 1);
    const uint64_t cleared = sign == TSUM_ABSOLUTE ? signs : 0;
    const int bytes = count * size;
    for (int at = 0; at < bytes; at += VECTOR_BYTES) {
        vf64 bits =
            at + VECTOR_BYTES <= bytes ? load(from + at) : load_bytes(from + at, bytes - at);
        store(to + at, (vf64)(((vu64)bits | cleared) ^ signs));
    }
}

static void read_mask(uint8_t *restrict keep, const char *restrict mask, int count, bool inverted) {
    if (!mask)
        memset(keep, 1, (size_t)count);
    else
        for (int i = 0; i < count; i++) keep[i] = (uint8_t)(mask[i] != 0) ^ (uint8_t)inverted;
}

SPECIALISED void drop_nans_of(uint8_t *restrict keep, const char *restrict x, int count,
                              truesum_type type) {
    tsum_format format = tsum_format_of(type);
    uint64_t infinity = tsum_infinity_bits(format);
    for (int i = 0; i < count; i++) {
        uint64_t size = bits_at(x, i, format.width / 8) & (tsum_sign_bit(format) - 1);
        keep[i] &= format.width == 32 ? (int32_t)size <= (int32_t)infinity
                                      : (int64_t)size <= (int64_t)infinity;
    }
}

static void drop_nans(uint8_t *keep, const char *x, int count, truesum_type type){
    WITH_FLOAT_TYPE(type, known, drop_nans_of(keep, x, count, known))}

SPECIALISED void select_of(char *restrict to, const char *restrict from,
                           const uint8_t *restrict keep, int count, int size) {
    for (int i = 0; i < count; i++)
        set_bits_at(to, i, size, bits_at(from, i, size) & (uint64_t)(int8_t)-keep[i]);
}

static int select_kept(char *to, const char *from, const uint8_t *keep, int count, int size) {
    WITH_SIZE(size, known, select_of(to, from, keep, count, known))
    static_assert(TSUM_MAX_FETCH <= UINT16_MAX, "the count could wrap");
    uint16_t kept = 0;
    for (int i = 0; i < count; i++) kept += keep[i];
    return kept;
}
