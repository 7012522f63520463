#include "cli/text/terms.h"

#include <math.h>
#include <stdlib.h>

#include "cli/message.h"

static size_t record_bytes(const tsum_terms *terms) {
    return sizeof(tsum_record) + (size_t)terms->ledger->width * sizeof(tsum_entry);
}

void tsum_terms_start(tsum_terms *terms, tsum_ledger *ledger) {
    const tsum_settings *settings = ledger->settings;
    *terms =
        (tsum_terms){.ledger = ledger,
                     .file = tsum_ledger_take_file(ledger),
                     .parse = settings->parse,
                     .needs_squares = settings->op == TSUM_OP_NORM || tsum_is_spread(settings)};
    terms->row = tsum_allocate(record_bytes(terms), 1);
    terms->row->key = TSUM_NO_KEY;
    for (int i = 0; i < ledger->width; i++) terms->file[i].type = settings->parse;
}

void tsum_terms_free(tsum_terms *terms) {
    if (terms->held) tsum_terms_release(terms, terms->held);
    free(terms->row);
}

static void add_product(tsum_bins *bins, uint64_t a, uint64_t b, int exponent) {
    tsum_u128 product = (tsum_u128)a * b;
    if (product >> 64) {
        tsum_bins_add(bins, (uint64_t)(product / TSUM_U64_POWER_OF_TEN), exponent + TSUM_U64_DIGITS,
                      false);
        product %= TSUM_U64_POWER_OF_TEN;
    }
    tsum_bins_add(bins, (uint64_t)product, exponent, false);
}

/* A long number is added in pieces of 19 digits, and its square as their products. */
static void add_decimal(tsum_subtotal *total, tsum_addend term, bool with_square) {
    uint64_t pieces[TSUM_MAX_NUMBER_BYTES / TSUM_U64_DIGITS + 1]; /* lowest first */
    int count = 0;
    if (!term.digits) pieces[count++] = term.magnitude;
    for (int end = term.digits ? (int)strlen(term.digits) : 0; end > 0; end -= TSUM_U64_DIGITS) {
        uint64_t piece = 0;
        for (int64_t i = tsum_max(end - TSUM_U64_DIGITS, 0); i < end; i++)
            piece = piece * 10 + (uint64_t)(term.digits[i] - '0');
        pieces[count++] = piece;
    }
    for (int i = 0; i < count; i++) {
        tsum_bins_add(total->parts, pieces[i], term.exponent + i * TSUM_U64_DIGITS, term.negative);
        for (int j = 0; with_square && j < count; j++)
            add_product(&total->parts[1], pieces[i], pieces[j],
                        2 * term.exponent + (i + j) * TSUM_U64_DIGITS);
    }
}

static void add_float(const tsum_settings *settings, tsum_subtotal *total, double value) {
    tsum_term term = tsum_double_term(value);
    total->has_squares = settings->op == TSUM_OP_NORM;
    if (!total->has_squares) tsum_subtotal_add_term(total, 0, term);
    if (total->has_squares || tsum_is_spread(settings))
        tsum_subtotal_add_term(total, !total->has_squares, tsum_product_term(term, term));
}

static double float_of(const tsum_entry *entry, truesum_type type) {
    tsum_addend term = entry->term;
    if (entry->kind == TSUM_CELL_NAN) return NAN;
    if (entry->kind == TSUM_CELL_INFINITY) return term.negative ? -INFINITY : INFINITY;
    if (!term.digits)
        return tsum_decimal_to_float(term.magnitude, term.exponent, term.negative, type);
    tsum_digits number = {term.digits, (int)strlen(term.digits), term.exponent, term.negative};
    return tsum_digits_to_float(number, type);
}

void tsum_add_rare_entry(const tsum_settings *settings, tsum_subtotal *total,
                         const tsum_entry *entry) {
    total->type = settings->parse;
    if (entry->kind == TSUM_CELL_MISSING || (entry->kind == TSUM_CELL_NAN && settings->skip_nan)) {
        total->skipped++;
        return;
    }
    total->count++;
    if (entry->kind == TSUM_CELL_NUMBER && !settings->parse)
        add_decimal(total, entry->term, tsum_is_spread(settings));
    else
        add_float(settings, total, float_of(entry, settings->parse));
}

/* The copy's first holder is the row's own reader, which has yet to give it a key. */
tsum_record *tsum_terms_hold(tsum_terms *terms) {
    if (!terms->held) {
        size_t size = record_bytes(terms);
        terms->held = memcpy(tsum_allocate(size, 1), terms->row, size);
        terms->held->holders = 1;
        for (int i = 0; i < terms->ledger->width; i++) {
            char **digits = &terms->held->entries[i].term.digits;
            if (!*digits) continue;
            size = strlen(*digits) + 1;
            *digits = memcpy(tsum_allocate(size, 1), *digits, size);
        }
    }
    terms->held->holders++;
    return terms->held;
}

static void skip_total(tsum_terms *terms) {
    terms->totals++;
    for (int i = 0; i < terms->ledger->width; i++) terms->file[i].skipped++;
}

void tsum_terms_release(tsum_terms *terms, tsum_record *record) {
    if (--record->holders) return;
    if (record->is_total) {
        skip_total(terms);
    } else {
        tsum_add_record(terms, record, terms->ledger->width);
        int64_t line = record->doubted_line;
        if (line && (!terms->doubted_line || line < terms->doubted_line))
            terms->doubted_line = line;
    }
    for (int i = 0; i < terms->ledger->width; i++) free(record->entries[i].term.digits);
    free(record);
}

void tsum_terms_set_aside(tsum_terms *terms) {
    if (terms->held) {
        terms->held->key = terms->row->key;
        terms->held->is_total |= terms->row->is_total;
        tsum_terms_release(terms, terms->held);
    } else {
        skip_total(terms);
    }
    terms->held = NULL;
    terms->row->is_total = false;
}
