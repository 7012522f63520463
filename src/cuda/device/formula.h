/* The shared memory of the general walk over a formula. Compiles as C and as CUDA.
 *
 * The walk sees every term as a product of two floats, or of two doubles. A ratio has two totals,
 * which go through the same bins in turn. Each of its outputs then needs room for long division. */
#pragma once

#include "cuda/device/params.h"
#include "exact/number.h"

enum { TSUM_RATIO_TILE_BITS = 3 }; /* more outputs' room would not fit beside the bins of doubles */

/* An output's room holds its totals, and then the work. These say where each part ends. */
typedef struct {
    int elements;
    int products;
    int work;
} tsum_room_ends;

TSUM_CONSTEXPR tsum_room_ends tsum_lay_out_room(truesum_type real) {
    int element_words = tsum_range_of(real, TSUM_VALUE).words;
    int elements = TSUM_NUMBER_DIGITS(element_words);
    int products = elements + TSUM_NUMBER_DIGITS(tsum_range_of(real, TSUM_PRODUCT).words);
    /* An odd length starts each room in another bank. */
    tsum_room_ends ends = {elements, products, (products + TSUM_SPREAD_DIGITS(element_words)) | 1};
    return ends;
}

/* What a team needs beside its bins. */
TSUM_CONSTEXPR int tsum_ratio_room_words(truesum_type real) {
    return tsum_lay_out_room(real).work << TSUM_RATIO_TILE_BITS;
}
