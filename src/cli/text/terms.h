/* Where the numbers of a text go: into the totals of the file and of their row's key, as decimals
 * or, under --parse, rounded to floats. A row that may be a total waits until that is known. */
#pragma once

#include "cli/sums/ledger.h"
#include "cli/text/number.h"

enum { TSUM_NO_KEY = -1 };

/* A cell of a column that is summed. */
typedef struct {
    tsum_cell_kind kind; /* NUMBER, NAN, INFINITY or MISSING */
    tsum_addend term;
} tsum_entry;

/* What a row has to add. */
typedef struct {
    int key; /* its row in the ledger */
    int holders;
    bool is_total;
    int64_t doubted_line; /* its line, if its label says "total" and yet it is no sum of others */
    tsum_entry entries[];
} tsum_record;

typedef struct {
    tsum_ledger *ledger;
    tsum_subtotal *file;
    truesum_type parse;
    bool needs_squares;
    tsum_record *row;  /* that is being read */
    tsum_record *held; /* a copy of it, if it must wait */
    int64_t missing;
    int64_t totals;       /* the rows that were skipped as totals */
    int64_t doubted_line; /* the first */
} tsum_terms;

void tsum_terms_start(tsum_terms *terms, tsum_ledger *ledger);
void tsum_terms_free(tsum_terms *terms);

void tsum_add_rare_entry(const tsum_settings *settings, tsum_subtotal *total,
                         const tsum_entry *entry);

static inline tsum_term tsum_double_term(double value) {
    uint64_t bits = tsum_load_bits((const char *)&value, sizeof value);
    return tsum_float_term(bits, tsum_format_of(TRUESUM_F64));
}

static inline __attribute__((always_inline)) void
tsum_add_entry(const tsum_terms *terms, tsum_subtotal *total, const tsum_entry *entry) {
    const tsum_addend *term = &entry->term;
    if (terms->needs_squares || entry->kind != TSUM_CELL_NUMBER || term->digits) {
        tsum_add_rare_entry(terms->ledger->settings, total, entry);
        return;
    }
    if (terms->parse)
        tsum_subtotal_add_term(total, 0,
                               tsum_double_term(tsum_decimal_to_float(
                                   term->magnitude, term->exponent, term->negative, terms->parse)));
    else
        tsum_bins_add(total->parts, term->magnitude, term->exponent, term->negative);
    total->type = terms->parse;
    total->count++;
}

static inline void tsum_add_record(tsum_terms *terms, const tsum_record *record, int width) {
    for (int i = 0; i < width; i++) {
        terms->missing += record->entries[i].kind == TSUM_CELL_MISSING;
        tsum_add_entry(terms, &terms->file[i], &record->entries[i]);
    }
    if (record->key == TSUM_NO_KEY) return;
    terms->ledger->is_listed[record->key] = true;
    tsum_subtotal *row = tsum_named_row(terms->ledger, record->key);
    for (int i = 0; i < width; i++) tsum_add_entry(terms, &row[i], &record->entries[i]);
}

/* Keeps the row that is being read out of the totals, until each hold on it has been released. */
tsum_record *tsum_terms_hold(tsum_terms *terms);
void tsum_terms_release(tsum_terms *terms, tsum_record *record);

/* Ends a row that is held, or is a total. */
void tsum_terms_set_aside(tsum_terms *terms);

static inline void tsum_terms_end_row(tsum_terms *terms, int width) {
    if (terms->held || terms->row->is_total)
        tsum_terms_set_aside(terms);
    else
        tsum_add_record(terms, terms->row, width);
}
