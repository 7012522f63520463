/* From elements to terms, each of which is exactly one double or the sum of two. */
#ifndef TSUM_CPU_LEAVES_SPLIT_H
#define TSUM_CPU_LEAVES_SPLIT_H

#include <math.h>

#include "cpu/leaves/integers.h"

/* Returns the lanes whose product does not fit two doubles. */
SPECIALISED vi64 store_product(tsum_parts *parts, int index, vf64 x, vf64 y, bool in_two_parts) {
    if (!in_two_parts) {
        store(parts->high + index, x * y);
        return (vi64){0};
    }
    exact_pair product = two_product(x, y);
    vi64 tiny =
        (magnitude(product.rounded) < power_of_two(MIN_PRODUCT_EXPONENT)) & (x != 0) & (y != 0);
    vf64 low = choose(tiny, splat(NAN), product.error);
    store(parts->high + index, product.rounded);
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
        unsplit |= store_product(parts, i, load_floats(x + i * size, type),
                                 load_floats(y + i * size, type), in_two_parts);
    }
    if (i < count)
        unsplit |= store_product(parts, i, load_some_floats(x + i * size, count - i, type),
                                 load_some_floats(y + i * size, count - i, type), in_two_parts);
    if (!in_two_parts) return TSUM_ONE_PART;
    return any(unsplit) ? TSUM_UNSPLIT : TSUM_TWO_PARTS;
}

SPECIALISED void convert_integers(double *restrict to, const char *restrict x, int count,
                                  truesum_type type) {
    double scale = tsum_type_size(type) == 8 ? power_of_two(32) : 1;
    bool fits_int32 = type != TRUESUM_U32 && type != TRUESUM_U64;
    for (int i = 0; i < count; i++) {
        int64_t value = integer_at(x, i, type);
        to[i] = scale * (fits_int32 ? (double)(int32_t)value : (double)(uint32_t)value);
    }
}

static void integers_to_doubles(double *to, const char *x, int count, truesum_type type) {
    WITH_INTEGER_TYPE(type, known, convert_integers(to, x, count, known))
}

static tsum_split split_integers(tsum_parts *restrict parts, const char *x, const char *y,
                                 int count, truesum_type type) {
    int size = tsum_type_size(type);
    integers_to_doubles(parts->high, x, count, type);
    if (size == 8) {
        for (int i = 0; i < count; i++) parts->low[i] = (uint32_t)bits_at(x, i, 8);
        return TSUM_TWO_PARTS;
    }
    if (!y) return TSUM_ONE_PART;
    integers_to_doubles(parts->low, y, count, type);
    return multiply(parts, (const char *)parts->high, (const char *)parts->low, count, TRUESUM_F64,
                    2 * 8 * size > DBL_MANT_DIG);
}

static_assert(2 * FLT_MANT_DIG <= DBL_MANT_DIG, "a product of floats must be one double");

static tsum_split split(tsum_parts *parts, const char *x, const char *y, int count,
                        truesum_type type) {
    if (tsum_is_integer(type)) return split_integers(parts, x, y, count, type);
    WITH_FLOAT_TYPE(type, known, return multiply(parts, x, y, count, known, known == TRUESUM_F64))
}

#endif
