/* The unrounded total of one input, or of several. */
#pragma once

#include "cli/decimal.h"

typedef struct {
    /* Real and imaginary. Decimals cannot hold NaN or infinity, so text puts those in the first. */
    truesum_acc parts[2];
    tsum_decimal *decimal; /* for text that is summed as written; else NULL. Its owner frees it */
    truesum_type type;     /* of the elements; 0 for decimals, or before any input */
    int64_t count;
    int64_t skipped;
} tsum_subtotal;

/* Refuses if the two are of kinds that do not add. */
bool tsum_subtotal_merge(tsum_subtotal *total, const tsum_subtotal *other);
