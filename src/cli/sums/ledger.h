/* All the totals of a run. There is a row for each input, for each key or named array, and for
 * everything. A row has a subtotal for each -c, or just one. */
#pragma once

#include "cli/options.h"
#include "cli/sums/names.h"
#include "cli/sums/subtotal.h"

typedef struct {
    tsum_buffer name;
    bool is_percent;
    int files;    /* that had it */
    bool in_file; /* the input being read has it */
    bool file_is_percent;
} tsum_ledger_column;

typedef struct {
    const tsum_settings *settings;
    int width;
    tsum_ledger_column *columns;
    tsum_buffer key_name;

    tsum_names names;     /* of the keys or arrays; all inputs share them */
    tsum_subtotal *named; /* a row for each */
    bool *is_listed;      /* false for a name that only rows of totals had */
    bool has_names;       /* the results are listed by name, even if there turn out to be none */
    tsum_list passed;     /* the arrays that no -c named */

    int file;             /* that is being read */
    tsum_subtotal *files; /* a row for each, and then one for everything */
    bool *has_own_row;    /* for each: it has a result, which is not listed by name */
} tsum_ledger;

void tsum_ledger_open(tsum_ledger *ledger, const tsum_settings *settings);
void tsum_ledger_free(tsum_ledger *ledger);

static inline tsum_subtotal *tsum_file_row(const tsum_ledger *ledger, int file) {
    return ledger->files + (size_t)file * (size_t)ledger->width;
}

static inline tsum_subtotal *tsum_total_row(const tsum_ledger *ledger) {
    return tsum_file_row(ledger, ledger->settings->file_count);
}

static inline tsum_subtotal *tsum_named_row(const tsum_ledger *ledger, int number) {
    return ledger->named + (size_t)number * (size_t)ledger->width;
}

/* The number of the name's row, which is made if need be; or -1, after refusing. */
int tsum_ledger_find(tsum_ledger *ledger, tsum_string name);

/* For an input that has no named arrays: its row, for the reader to add to. */
tsum_subtotal *tsum_ledger_take_file(tsum_ledger *ledger);

/* For one that has: its reader says so, asks about each array, and enters those that are wanted. */
void tsum_ledger_expect_arrays(tsum_ledger *ledger);
bool tsum_ledger_wants(tsum_ledger *ledger, tsum_string name);
bool tsum_ledger_enter(tsum_ledger *ledger, tsum_string name, const tsum_subtotal *total);

/* After each input, and after them all. */
bool tsum_ledger_end_file(tsum_ledger *ledger);
bool tsum_ledger_check_columns(const tsum_ledger *ledger);
