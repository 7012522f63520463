/* The unrounded total of some numbers: those of an input, a key or an array, or of several. */
#pragma once

#include "cli/sums/exact.h"

/* Empty when zeroed. */
typedef struct {
    /* The first sums the numbers, or for a norm their squares. The second sums their imaginary
     * parts, or for a variance their squares. */
    tsum_bins parts[2];
    int64_t count;
    int64_t skipped;
    truesum_type type;   /* of the elements; 0 for decimals, or before any input */
    uint8_t specials[2]; /* each part's NaNs and infinities, as in a tsum_term */
    bool has_squares;    /* in the first part */
} tsum_subtotal;

/* Refuses if the two are of kinds that do not add. */
bool tsum_subtotal_merge(tsum_subtotal *total, const tsum_subtotal *other);
void tsum_subtotal_free(tsum_subtotal *total);

/* Adding a binary term or an accumulator leaves the count to the caller. */
static inline void tsum_subtotal_add_term(tsum_subtotal *total, int part, tsum_term term) {
    if (term.special)
        total->specials[part] |= term.special;
    else
        tsum_bins_add_term(&total->parts[part], term);
}

void tsum_subtotal_add_acc(tsum_subtotal *total, int part, const truesum_acc *acc);
truesum_acc tsum_subtotal_to_acc(const tsum_subtotal *total);

static inline tsum_exact tsum_exact_part(const tsum_subtotal *total, int part) {
    return tsum_exact_of(&total->parts[part], !total->type);
}
