#include "cli/text/table.h"

#include <stdio.h>

#include "cli/message.h"
#include "cli/text/advice.h"
#include "cli/text/missing.h"

/* The steps of every row. Inlined, they compile to a loop of their own for a single column. */
#define HOT static inline __attribute__((always_inline))

enum { CACHED_KEYS = 1 << 16 };

static bool refuse_over_limit(const tsum_column_reader *reader, const char *what, int limit) {
    char after[80];
    (void)snprintf(after, sizeof after, ": its %s passes the limit of %d", what, limit);
    return tsum_refuse_cell(reader->column, reader->row, "cannot read", after);
}

static void note_currency(tsum_column_reader *reader, uint32_t currency) {
    if (!currency) return;
    reader->mixed_currencies |= reader->currency && reader->currency != currency;
    reader->currency = currency;
}

/* As "(2 rows)" from psql, "2 rows in set" from mysql, or "2 record(s) selected." from Db2. */
static bool is_row_count(const tsum_row *row) {
    static const char *const nouns[] = {"row", "rows", "record", "records", NULL};
    const char *digits = row->text.begin + strspn(row->text.begin, " (");
    const char *space = digits + strspn(digits, "0123456789");
    if (space == digits || *space != ' ') return false;
    tsum_string noun = {space + 1, space + 1 + strcspn(space + 1, " ().\r\n")};
    return tsum_is_one_of(noun, nouns) && !tsum_is_numeric(tsum_kind_at(row, row->count - 1));
}

static bool is_ruling(tsum_table *table, const tsum_row *row) {
    bool ruling = tsum_is_rule(row) || (table->has_rules && is_row_count(row));
    table->has_rules |= ruling;
    return ruling;
}

/* Whether the row belongs to the table's frame. Files that were joined repeat their heading. */
static bool is_frame(tsum_table *table, const tsum_row *row) {
    const tsum_text_layout *layout = &table->layout;
    for (int i = 0; i < layout->heading_rows; i++)
        if (tsum_have_same_cells(row, &layout->heading[i])) return true;
    return is_ruling(table, row);
}

static bool pass_over_row(tsum_table *table) {
    for (int i = 0; i < table->layout.summed; i++)
        if (!tsum_totals_break(&table->readers[i].totals)) return false;
    return true;
}

static bool read_number(const tsum_table *table, tsum_column_reader *reader, tsum_entry *entry) {
    int exponent = 0;
    if (!tsum_choose_scale(&table->layout, reader->column, reader->row, &reader->number, &exponent))
        return false;
    tsum_addend term = tsum_addend_of(&reader->number, exponent);
    if (tsum_is_missing_number(term, entry->kind == TSUM_CELL_PERCENT, reader->column->mark)) {
        entry->kind = TSUM_CELL_MISSING;
        return true;
    }
    note_currency(reader, reader->number.currency);
    *(entry->kind == TSUM_CELL_PERCENT ? &reader->has_percent : &reader->has_plain) = true;
    *entry = (tsum_entry){TSUM_CELL_NUMBER, term};
    if (!reader->has_percent || !reader->has_plain) return true;
    return tsum_refuse_cell(reader->column, reader->row, "cannot read",
                            table->layout.heading_rows
                                ? ", since the column would mix percentages with plain numbers"
                                : ", since the column would mix percentages with plain numbers; if "
                                  "its first cell is its name, give --header");
}

/* Any cell that the quick scanners leave. Its kind stays TEXT if the row is part of the frame. */
static __attribute__((noinline)) bool read_rare_cell(tsum_table *table, tsum_column_reader *reader,
                                                     tsum_entry *entry) {
    tsum_string cell = tsum_cell(reader->row, reader->column->index);
    tsum_cell_kind kind = tsum_read_number(cell, &reader->number);
    *entry = (tsum_entry){kind, {.negative = reader->number.negative}};
    switch (kind) {
    case TSUM_CELL_PERCENT:
    case TSUM_CELL_NUMBER: return read_number(table, reader, entry);
    case TSUM_CELL_EMPTY:
    case TSUM_CELL_MISSING:
        entry->kind = tsum_is_blank_from(reader->row, 0) || is_ruling(table, reader->row)
                          ? TSUM_CELL_TEXT
                          : TSUM_CELL_MISSING;
        break;
    case TSUM_CELL_INFINITY:
    case TSUM_CELL_NAN: break;
    case TSUM_CELL_TOO_LONG:
        return refuse_over_limit(reader, "length in bytes", TSUM_MAX_NUMBER_BYTES);
    case TSUM_CELL_HUGE_EXPONENT: return refuse_over_limit(reader, "exponent", TSUM_MAX_EXPONENT);
    case TSUM_CELL_TEXT: return is_frame(table, reader->row) || tsum_refuse_text(table, reader);
    }
    return true;
}

HOT bool scan_field(const tsum_table *table, tsum_column_reader *reader, tsum_addend *term) {
    tsum_string field = tsum_field_at(reader->row, reader->column->index);
    char mark = tsum_plain_mark(&table->layout, reader->column);
    if (tsum_is_empty(field)) return false;
    if (*field.begin <= '"' || field.end[-1] == ' ') {
        while (!tsum_is_empty(field) && *field.begin == ' ') field.begin++;
        while (!tsum_is_empty(field) && field.end[-1] == ' ') field.end--;
        if (*field.begin == '"' && tsum_span_size(field) > 2 && field.end[-1] == '"')
            field = (tsum_string){field.begin + 1, field.end - 1};
    }
    if (tsum_scan_plain(field.begin, mark, term) == field.end) return true;
    tsum_addend amount;
    uint32_t currency = 0;
    if (!tsum_scan_amount(field, mark, &amount, &currency)) return false;
    note_currency(reader, currency);
    *term = amount;
    return true;
}

static bool is_declared_missing(const tsum_column_reader *reader, tsum_addend term) {
    tsum_string cell = tsum_cell(reader->row, reader->column->index);
    return tsum_is_missing_number(term, false, reader->column->mark) ||
           tsum_apply_cell_rules(&cell);
}

HOT bool read_cell(tsum_table *table, tsum_column_reader *reader, tsum_entry *entry) {
    if (!scan_field(table, reader, &entry->term) || reader->has_percent ||
        (table->layout.settings->missing_mark_count && is_declared_missing(reader, entry->term)))
        return read_rare_cell(table, reader, entry);
    entry->kind = TSUM_CELL_NUMBER;
    reader->has_plain = true;
    return true;
}

/* A row with no number makes no key if its key is empty, or if it is a remark with no delimiter. */
static bool find_key(tsum_table *table, const tsum_row *row) {
    const tsum_text_layout *layout = &table->layout;
    const tsum_column_reader *first = table->readers;
    tsum_record *record = table->terms.row;
    tsum_string key = tsum_field_at(row, layout->key->index);
    if (layout->delimiter == TSUM_BLANKS &&
        !tsum_align_key(&table->key_alignment, layout, row,
                        tsum_field_at(first->row, first->column->index), &key))
        return false;
    key = tsum_text_of(key, &table->key);
    bool is_void = tsum_is_empty(key) || (row->count == 1 && layout->delimiter != TSUM_BLANKS);
    for (int i = 0; is_void && i < layout->summed; i++)
        is_void = record->entries[i].kind == TSUM_CELL_MISSING;
    record->key = is_void ? TSUM_NO_KEY : tsum_ledger_find(table->terms.ledger, key);
    return is_void || record->key >= 0;
}

HOT bool is_displaced(const tsum_table *table, const tsum_column_reader *reader,
                      const tsum_row *row) {
    return reader->alignment.guide && !tsum_is_in_place(&reader->alignment, &table->layout, row);
}

/* Finds each column's cell in a row that is not like the others. */
static __attribute__((noinline)) bool place_cells(tsum_table *table, const tsum_row *row) {
    const tsum_text_layout *layout = &table->layout;
    for (tsum_column_reader *reader = table->readers; reader < table->readers + layout->summed;
         reader++) {
        if (is_displaced(table, reader, row))
            reader->row = tsum_align_row(&reader->alignment, layout, row);
        if (!reader->row || (reader->row == row && !tsum_check_width(table, row, reader->column)))
            return false;
    }
    bool key_is_counted = layout->delimiter == TSUM_BLANKS && table->readers->row == row &&
                          row->count > layout->width && !table->key_alignment.lines_up;
    return !layout->key || !key_is_counted || tsum_check_width(table, row, layout->key);
}

HOT bool is_labelled_total(const tsum_column_reader *reader) {
    int index = reader->column->index;
    return tsum_is_labelled_total(reader->row, index) &&
           tsum_has_digit(tsum_field_at(reader->row, index));
}

static bool skip_total(tsum_table *table) {
    for (int i = 0; i < table->layout.summed; i++)
        if (!tsum_totals_skip(&table->readers[i].totals, table->readers[i].row)) return false;
    tsum_terms_set_aside(&table->terms);
    return true;
}

HOT bool watch_for_total(tsum_column_reader *reader, const tsum_entry *entry, bool near_end) {
    if (entry->kind == TSUM_CELL_NUMBER)
        return tsum_totals_watch(&reader->totals, reader->row, &entry->term, near_end);
    return entry->kind != TSUM_CELL_MISSING || tsum_totals_break(&reader->totals);
}

HOT bool add_row(tsum_table *table, const tsum_row *row, int width, bool near_end) {
    const tsum_text_layout *layout = &table->layout;
    tsum_column_reader *readers = table->readers;
    tsum_record *record = table->terms.row;
    bool is_odd = row->count != layout->width || layout->has_numeric_name;
    for (int i = 0; i < width; i++) {
        readers[i].row = row;
        is_odd |= is_displaced(table, &readers[i], row);
    }
    if (is_odd && is_frame(table, row)) return pass_over_row(table);
    if (is_odd && !place_cells(table, row)) return false;
    for (int i = 0; i < width; i++)
        if (table->seeks_totals && is_labelled_total(&readers[i])) return skip_total(table);
    for (int i = 0; i < width; i++) {
        if (!read_cell(table, &readers[i], &record->entries[i])) return false;
        if (record->entries[i].kind == TSUM_CELL_TEXT) return pass_over_row(table);
    }
    for (int i = 0; i < width; i++)
        if (table->seeks_totals && !watch_for_total(&readers[i], &record->entries[i], near_end))
            return false;
    if (layout->key && !record->is_total && !find_key(table, row)) return false;
    tsum_terms_end_row(&table->terms, width);
    return true;
}

/* Goes on for as long as each line is one plain number. */
static void add_plain_lines(tsum_table *table, tsum_cursor *rest) {
    tsum_cursor cursor = *rest;
    char mark = tsum_plain_mark(&table->layout, table->layout.columns);
    if (table->readers->has_percent) return;
    while (!tsum_is_empty(cursor.text)) {
        tsum_addend plain;
        const char *start = cursor.text.begin;
        while (*start == ' ') start++;
        const char *end = tsum_scan_plain(start, mark, &plain);
        if (!end || !tsum_is_line_end(*end)) break;
        tsum_add_entry(&table->terms, table->terms.file, &(tsum_entry){TSUM_CELL_NUMBER, plain});
        cursor.text.begin = tsum_after_line_end(end);
        cursor.line++;
    }
    table->readers->has_plain |= cursor.line > rest->line;
    *rest = cursor;
}

/* Once the keys outgrow the cache, each row waits for memory several times. Looking at the next
 * rows' keys together lets those waits overlap. Returns the line where it stopped. */
static int64_t prefetch_keys(tsum_table *table) {
    tsum_text_layout *layout = &table->layout;
    const tsum_ledger *ledger = table->terms.ledger;
    tsum_cursor cursor = table->window.rest;
    tsum_string keys[TSUM_PREFETCHED_NAMES];
    int numbers[TSUM_PREFETCHED_NAMES];
    int count = 0;
    while (count < TSUM_PREFETCHED_NAMES &&
           tsum_split_row(&cursor, layout->delimiter, &layout->row) == TSUM_ROW_READ)
        keys[count++] = tsum_cell(&layout->row, layout->key->index);
    tsum_names_prefetch(&ledger->names, keys, count, numbers);
    for (int i = 0; i < count; i++) {
        if (numbers[i] < 0) continue;
        const tsum_subtotal *row = tsum_named_row(ledger, numbers[i]);
        __builtin_prefetch(row);
        __builtin_prefetch(&row->type);
    }
    return cursor.line;
}

bool tsum_table_add(tsum_table *table, size_t keep, tsum_row_status *status) {
    tsum_text_layout *layout = &table->layout;
    tsum_cursor *cursor = &table->window.rest;
    bool has_plain_lines = layout->delimiter == TSUM_WHOLE_LINES && layout->chosen == 1 &&
                           !layout->settings->missing_mark_count;
    *status = TSUM_ROW_NONE;
    for (int64_t prefetched = 0;;) {
        if (has_plain_lines) add_plain_lines(table, cursor);
        if (tsum_span_size(cursor->text) <= keep) return true;
        if (layout->key && cursor->line >= prefetched &&
            table->terms.ledger->names.count > CACHED_KEYS)
            prefetched = prefetch_keys(table);
        *status = tsum_split_row(cursor, layout->delimiter, &layout->row);
        if (*status != TSUM_ROW_READ) return true;
        bool near_end = tsum_span_size(cursor->text) <= TSUM_TAIL_BYTES;
        if (layout->summed == 1 ? !add_row(table, &layout->row, 1, near_end)
                                : !add_row(table, &layout->row, layout->summed, near_end))
            return false;
    }
}
