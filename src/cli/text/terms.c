#include "cli/text/terms.h"

void tsum_terms_start(tsum_terms *terms, const tsum_settings *settings, tsum_subtotal *total) {
    terms->settings = settings;
    terms->total = total;
    terms->status = TRUESUM_OK;
    terms->pending = 0;
    total->type = settings->parse;
    if (!settings->parse) total->decimal = tsum_decimal_new();
}

/* Reading is far slower than adding, so this stays on one thread of the CPU. */
truesum_status tsum_terms_flush(tsum_terms *terms) {
    truesum_view x = {
        .data = terms->batch, .type = TRUESUM_F64, .ndim = 1, .shape = &terms->pending};
    truesum_view out = {.data = terms->total->parts, .type = TRUESUM_ACC};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.threads = 1;
    options.flags = TRUESUM_ACCUMULATE;
    if (terms->status == TRUESUM_OK && terms->pending)
        terms->status = truesum_reduce(terms->settings->op, &x, NULL, NULL, 0, &out, &options);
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
