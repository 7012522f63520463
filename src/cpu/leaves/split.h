/* From elements to terms, each of which is exactly one double or the sum of two. */
#pragma once

#include "cpu/leaves/integers.h"

/* A product of at least this size has no bit below the least subnormal. */
enum { MIN_PRODUCT_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG + 2 * DBL_MANT_DIG };

/* Returns the lanes whose product does not fit two doubles. */
SPECIALISED vi64 store_product(tsum_parts *parts, int index, vf64 x, vf64 y, bool in_two_parts) {
    vf64 product = x * y;
    store(parts->high + index, product);
    if (!in_two_parts) return (vi64){0};
    vi64 tiny = (magnitude(product) < power_of_two(MIN_PRODUCT_EXPONENT)) & (x != 0) & (y != 0);
    vf64 low = choose(tiny, splat(NAN), product_excess(x, y, product));
    store(parts->low + index, low);
    return ~(magnitude(low) <= DBL_MAX);
}

SPECIALISED tsum_split multiply(tsum_parts *parts, const char *x, const char *y, int count,
                                truesum_type type, bool in_two_parts) {
    ptrdiff_t size = tsum_type_size(type);
    vi64 unsplit = {0};
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        prefetch((uintptr_t)(y + i * size) + TSUM_PREFETCH_DISTANCE);
        unsplit |= store_product(parts, i, load_floats(x + i * size, LANES, type),
                                 load_floats(y + i * size, LANES, type), in_two_parts);
    }
    if (i < count)
        unsplit |= store_product(parts, i, load_floats(x + i * size, count - i, type),
                                 load_floats(y + i * size, count - i, type), in_two_parts);
    if (!in_two_parts) return TSUM_ONE_PART;
    return any(unsplit) ? TSUM_UNSPLIT : TSUM_TWO_PARTS;
}

SPECIALISED void widen_of(char *restrict to, const char *restrict x, int count, truesum_type type,
                          truesum_type wide) {
    double scale = tsum_type_size(type) == 8 ? power_of_two(32) : 1;
    bool fits_int32 = type != TRUESUM_U32 && type != TRUESUM_U64;
    for (int i = 0; i < count && wide == TRUESUM_I64; i++)
        set_bits_at(to, i, 8, (uint64_t)integer_at(x, i, type));
    for (int i = 0; i < count && wide == TRUESUM_F64; i++) {
        int64_t value = integer_at(x, i, type);
        ((double *)to)[i] = scale * (fits_int32 ? (double)(int32_t)value : (double)(uint32_t)value);
    }
}

static tsum_split widen(tsum_parts *parts, const char *x, const char *y, int count,
                        truesum_type type, truesum_type wide) {
    for (int k = 0; k < (y ? 2 : 1); k++)
        WITH_INTEGER_TYPE(
            type, known,
            widen_of((char *)(k ? parts->low : parts->high), k ? y : x, count, known, wide))
    if (tsum_type_size(type) < 8) return TSUM_ONE_PART;
    for (int i = 0; i < count; i++) parts->low[i] = (uint32_t)bits_at(x, i, 8);
    return TSUM_TWO_PARTS;
}

SPECIALISED void widen_floats(double *to, const char *x, int count, truesum_type type) {
    ptrdiff_t size = tsum_type_size(type);
    int i = 0;
    for (; i + LANES <= count; i += LANES) store(to + i, load_floats(x + i * size, LANES, type));
    if (i < count) store(to + i, load_floats(x + i * size, count - i, type));
}

static tsum_split split(tsum_parts *parts, const char *x, const char *y, int count,
                        truesum_type type) {
    if (!y && tsum_is_integer(type)) return widen(parts, x, NULL, count, type, TRUESUM_F64);
    if (!y) {
        WITH_FLOAT_TYPE(type, known, widen_floats(parts->high, x, count, known))
        return TSUM_ONE_PART;
    }
    if (tsum_is_float(type))
        WITH_FLOAT_TYPE(type, known,
                        return multiply(parts, x, y, count, known, known == TRUESUM_F64))
    widen(parts, x, y, count, type, TRUESUM_F64);
    return multiply(parts, (const char *)parts->high, (const char *)parts->low, count, TRUESUM_F64,
                    2 * 8 * tsum_type_size(type) > DBL_MANT_DIG);
}

static void wrap(tsum_parts *parts, const char *x, const char *y, int count, truesum_type type) {
    char *terms = (char *)parts->high;
    if (tsum_type_size(type) < 8) {
        widen(parts, x, y, count, type, TRUESUM_I64);
        if (!y) return;
        x = terms;
        y = (const char *)parts->low;
    }
    for (int i = 0; i < count; i++)
        set_bits_at(terms, i, 8, bits_at(x, i, 8) * (y ? bits_at(y, i, 8) : 1));
}
