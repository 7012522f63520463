#include "cli/text/terms.h"

/* Reading is far slower than adding, so this stays on one thread of the CPU. */
truesum_status tsum_terms_flush(tsum_terms *terms) {
    truesum_view x = {
        .data = terms->batch, .type = TRUESUM_F64, .ndim = 1, .shape = &terms->pending};
    truesum_view out = {.data = terms->total->parts, .type = TRUESUM_ACC};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.threads = 1;
    options.flags = TRUESUM_ACCUMULATE;
    if (terms->status == TRUESUM_OK && terms->pending)
        terms->status = truesum_reduce(terms->op, &x, NULL, NULL, 0, &out, &options);
    terms->pending = 0;
    return terms->status;
}

void tsum_add_long_term(tsum_terms *terms, tsum_addend term) {
    tsum_subtotal *total = terms->total;
    tsum_digits number = {term.digits, (int)strlen(term.digits), term.exponent, term.negative};
    if (total->decimal) {
        tsum_decimal_add_digits(total->decimal, number);
        total->count++;
    } else {
        tsum_add_float(terms, tsum_digits_to_float(number, total->type));
    }
}
