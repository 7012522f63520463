/* Where the numbers of a text go: into a decimal sum, or, under --parse, rounded into floats. */
#pragma once

#include "cli/options.h"
#include "cli/subtotal.h"
#include "cli/text/number.h"

enum { TSUM_TERM_BATCH = 4096 };

typedef struct {
    const tsum_settings *settings;
    tsum_subtotal *total;
    truesum_status status;
    int64_t pending;
    double batch[TSUM_TERM_BATCH];
} tsum_terms;

void tsum_terms_start(tsum_terms *terms, const tsum_settings *settings, tsum_subtotal *total);

/* Adds the pending floats to the total. A failure is kept, and returned from then on. */
truesum_status tsum_terms_flush(tsum_terms *terms);

static inline void tsum_add_float(tsum_terms *terms, double value) {
    terms->total->count++;
    terms->batch[terms->pending++] = value;
    if (terms->pending == TSUM_TERM_BATCH) (void)tsum_terms_flush(terms);
}

void tsum_add_long_term(tsum_terms *terms, tsum_addend term);

static inline void tsum_terms_add(tsum_terms *terms, tsum_addend number) {
    tsum_subtotal *total = terms->total;
    if (number.digits) {
        tsum_add_long_term(terms, number);
    } else if (total->decimal) {
        tsum_decimal_add(total->decimal, number.magnitude, number.exponent, number.negative);
        total->count++;
    } else {
        tsum_add_float(terms, tsum_decimal_to_float(number.magnitude, number.exponent,
                                                    number.negative, total->type));
    }
}
