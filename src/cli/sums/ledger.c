#include "cli/sums/ledger.h"

#include <stdlib.h>

#include "cli/message.h"

void tsum_ledger_open(tsum_ledger *ledger, const tsum_settings *settings) {
    size_t width = (size_t)tsum_max(settings->column_count, 1);
    size_t files = (size_t)settings->file_count;
    *ledger = (tsum_ledger){.settings = settings,
                            .width = (int)width,
                            .columns = tsum_allocate(width, sizeof *ledger->columns),
                            .has_names = settings->key.text != NULL,
                            .files = tsum_allocate((files + 1) * width, sizeof *ledger->files),
                            .has_own_row = tsum_allocate(files, sizeof *ledger->has_own_row)};
}

static void free_rows(const tsum_ledger *ledger, tsum_subtotal *rows, int count) {
    for (int64_t i = 0; i < (int64_t)count * ledger->width; i++) tsum_subtotal_free(&rows[i]);
    free(rows);
}

void tsum_ledger_free(tsum_ledger *ledger) {
    free_rows(ledger, ledger->named, ledger->names.count);
    free_rows(ledger, ledger->files, ledger->settings->file_count + 1);
    for (int i = 0; i < ledger->width; i++) free(ledger->columns[i].name.bytes);
    free(ledger->columns);
    free(ledger->key_name.bytes);
    free(ledger->is_listed);
    free(ledger->has_own_row);
    tsum_names_free(&ledger->names);
}

static int add_row(tsum_ledger *ledger, tsum_string name) {
    int count = ledger->names.count;
    int number = tsum_names_add(&ledger->names, name);
    if (number == count) {
        ledger->named = tsum_grow(ledger->named, count, ledger->width * sizeof *ledger->named);
        ledger->is_listed = tsum_grow(ledger->is_listed, count, sizeof *ledger->is_listed);
    }
    return number;
}

int tsum_ledger_find(tsum_ledger *ledger, tsum_string name) {
    int number = add_row(ledger, name);
    if (number < 0) (void)TSUM_REFUSE("the keys or names pass the limit of %d", TSUM_MAX_NAMES);
    return number;
}

tsum_subtotal *tsum_ledger_take_file(tsum_ledger *ledger) {
    for (int i = 0; i < ledger->width; i++) ledger->columns[i].in_file = true;
    return tsum_file_row(ledger, ledger->file);
}

void tsum_ledger_expect_arrays(tsum_ledger *ledger) {
    ledger->has_names |= ledger->settings->column_count == 0;
}

static bool is_column(const tsum_ledger *ledger, int column, tsum_string name) {
    return tsum_is_same(name, tsum_span_of(ledger->settings->columns[column].text));
}

/* The row is made here, so that rows come in the order that the file lists its arrays. */
bool tsum_ledger_wants(tsum_ledger *ledger, tsum_string name) {
    if (ledger->settings->column_count == 0) {
        (void)add_row(ledger, name); /* past the limit, it is refused when it is entered */
        return true;
    }
    for (int i = 0; i < ledger->width; i++)
        if (is_column(ledger, i, name)) return true;
    tsum_list_add(&ledger->passed, tsum_quote(name));
    return false;
}

bool tsum_ledger_enter(tsum_ledger *ledger, tsum_string name, const tsum_subtotal *total) {
    tsum_subtotal *file = tsum_file_row(ledger, ledger->file);
    if (ledger->settings->column_count == 0) {
        int number = tsum_ledger_find(ledger, name);
        if (number < 0) return false;
        ledger->is_listed[number] = true;
        return tsum_subtotal_merge(tsum_named_row(ledger, number), total) &&
               tsum_subtotal_merge(file, total);
    }
    for (int i = 0; i < ledger->width; i++) {
        tsum_ledger_column *column = &ledger->columns[i];
        if (!is_column(ledger, i, name)) continue;
        if (!column->name.size) tsum_append(&column->name, name);
        column->in_file = true;
        if (!tsum_subtotal_merge(&file[i], total)) return false;
    }
    return true;
}

bool tsum_ledger_end_file(tsum_ledger *ledger) {
    const tsum_subtotal *file = tsum_file_row(ledger, ledger->file);
    tsum_subtotal *all = tsum_total_row(ledger);
    ledger->has_own_row[ledger->file++] = ledger->columns->in_file && !ledger->settings->key.text;
    for (int i = 0; i < ledger->width; i++) {
        tsum_ledger_column *column = &ledger->columns[i];
        if (file[i].count && all[i].count && column->file_is_percent != column->is_percent)
            return TSUM_REFUSE("cannot mix percentages with plain numbers, and %s has them",
                               column->is_percent ? "an earlier file" : "only this file");
        column->is_percent |= column->file_is_percent;
        column->files += column->in_file;
        column->in_file = column->file_is_percent = false;
        if (!tsum_subtotal_merge(&all[i], &file[i])) return false;
    }
    return true;
}

/* Each shard of a checkpoint has only some of its arrays, so one file with the name is enough. */
bool tsum_ledger_check_columns(const tsum_ledger *ledger) {
    const tsum_settings *settings = ledger->settings;
    for (int i = 0; i < settings->column_count; i++) {
        tsum_quoted name = tsum_quote(tsum_span_of(settings->columns[i].text));
        int files = ledger->columns[i].files;
        if (files == 0)
            return TSUM_REFUSE("there is no array or field %s; there %s %s", name.text,
                               ledger->passed.count == 1 ? "is" : "are",
                               ledger->passed.count ? ledger->passed.text : "no others");
        if (files < settings->file_count)
            TSUM_NOTE("%s is in only %d of the %d files", name.text, files, settings->file_count);
    }
    return true;
}
