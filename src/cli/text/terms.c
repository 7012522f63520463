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

void tsum_add_digits(tsum_terms *terms, tsum_digits number) {
    tsum_subtotal *total = terms->total;
    if (number.count <= TSUM_U64_DIGITS) {
        tsum_plain plain = {0, number.exponent, number.negative};
        for (int i = 0; i < number.count; i++)
            plain.magnitude = plain.magnitude * 10 + (uint64_t)(number.digits[i] - '0');
        tsum_add_plain(terms, plain);
    } else if (total->decimal) {
        tsum_decimal_add_digits(total->decimal, number);
        total->count++;
    } else {
        tsum_add_float(terms, tsum_digits_to_float(number, total->type));
    }
}
