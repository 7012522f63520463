/* A term of a sum, taken apart into integers. Compiles as C and as CUDA. */
#pragma once

#include "exact/types.h"

typedef enum { TSUM_VALUE, TSUM_SQUARE, TSUM_PRODUCT, TSUM_TERM_KINDS } tsum_term_kind;

/* +-magnitude * 2^exponent, unless `special` is set. */
typedef struct {
    tsum_u128 magnitude;
    int exponent;
    bool negative;
    unsigned special;
} tsum_term;

TSUM_INLINE tsum_term tsum_float_term(uint64_t bits, tsum_format format) {
    tsum_float parts = tsum_split_float(bits, format);
    tsum_term term = {parts.magnitude, parts.exponent, parts.negative, parts.special};
    return term;
}

/* bits holds the element, zero-extended. */
TSUM_INLINE tsum_term tsum_integer_term(uint64_t bits, truesum_type type) {
    /* NOLINTNEXTLINE(*UndefinedBinaryOperatorResult): an integer has at most 8 bytes */
    uint64_t sign = (uint64_t)1 << (8 * tsum_type_size(type) - 1);
    tsum_term term = {bits, 0, tsum_is_signed_integer(type) && (bits & sign) != 0, 0};
    if (term.negative) term.magnitude = 2 * sign - bits;
    if (type == TRUESUM_BOOL) term.magnitude = bits != 0;
    return term;
}

/* The exact product of two elements. */
TSUM_INLINE tsum_term tsum_product_term(tsum_term x, tsum_term y) {
    tsum_term term = {(tsum_u128)(uint64_t)x.magnitude * (uint64_t)y.magnitude,
                      x.exponent + y.exponent, x.negative != y.negative, 0};
    unsigned special = x.special | y.special;
    if (special) term.special = term.negative ? TSUM_MINUS_INF : TSUM_PLUS_INF;
    if ((special & TSUM_NAN) || (special && term.magnitude == 0)) term.special = TSUM_NAN;
    return term;
}
