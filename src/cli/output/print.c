/* The results on standard output: as rows, as a table, or as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/output/output.h"

/* There may be millions of rows, so they are gathered here and written in large pieces. */
typedef struct {
    const tsum_ledger *ledger;
    tsum_buffer out;
    size_t *widths; /* of a table's columns */
} printer;

enum { PIECE_BYTES = 64 << 10 };

static void flush_over(printer *self, size_t size) {
    if (self->out.size <= size) return;
    (void)fwrite(self->out.bytes, 1, self->out.size, stdout);
    self->out.size = 0;
}

/* A byte that is not UTF-8 becomes a lone surrogate, as in Python's file names. */
static void write_json_string(tsum_buffer *out, tsum_string text) {
    tsum_append_byte(out, '"');
    while (!tsum_is_empty(text)) {
        uint32_t code = 0;
        if (!tsum_take_utf8(&text, &code)) {
            tsum_append_format(out, "\\udc%02" PRIx32, code);
        } else if (tsum_is_control(code)) {
            tsum_append_format(out, "\\u%04" PRIx32, code);
        } else {
            if (code == '"' || code == '\\') tsum_append_byte(out, '\\');
            tsum_append_utf8(out, code);
        }
    }
    tsum_append_byte(out, '"');
}

/* A variance is in the square of the column's unit, for which there is no sign. */
static void write_value(printer *self, const tsum_subtotal *row, int column) {
    const tsum_settings *settings = self->ledger->settings;
    tsum_write_result(&self->out, &row[column], settings);
    if (self->ledger->columns[column].is_percent && settings->op != TSUM_OP_VAR &&
        tsum_is_digit(self->out.bytes[self->out.size - 1]))
        tsum_append_byte(&self->out, '%');
}

static tsum_string column_name(const printer *self, int column) {
    return tsum_contents(&self->ledger->columns[column].name);
}

/* ---- JSON ----------------------------------------------------------------------------------- */

/* The value is a string: JSON has no NaN, and most parsers would round a long number. */
static void write_json_cell(printer *self, const tsum_subtotal *row, int column) {
    tsum_append_text(&self->out, "\"value\": \"");
    write_value(self, row, column);
    tsum_append_format(&self->out,
                       "\", \"type\": \"%s\", \"count\": %" PRId64 ", \"skipped\": %" PRId64,
                       tsum_result_type_name(&row[column], self->ledger->settings),
                       row[column].count, row[column].skipped);
}

/* Starts an object in a list. */
static void open_json_item(printer *self, const char *label, tsum_string name) {
    bool is_first = self->out.size && self->out.bytes[self->out.size - 1] == '[';
    tsum_append_format(&self->out, "%s{\"%s\": ", is_first ? "" : ", ", label);
    write_json_string(&self->out, name);
    tsum_append_text(&self->out, ", ");
}

static void write_json_fields(printer *self, const tsum_subtotal *row) {
    if (self->ledger->width == 1) {
        write_json_cell(self, row, 0);
        return;
    }
    tsum_append_text(&self->out, "\"columns\": [");
    for (int i = 0; i < self->ledger->width; i++) {
        open_json_item(self, "name", column_name(self, i));
        write_json_cell(self, row, i);
        tsum_append_byte(&self->out, '}');
    }
    tsum_append_byte(&self->out, ']');
}

static void write_json_row(printer *self, const char *label, tsum_string name,
                           const tsum_subtotal *row) {
    open_json_item(self, label, name);
    write_json_fields(self, row);
    tsum_append_byte(&self->out, '}');
    flush_over(self, PIECE_BYTES);
}

static void write_json(printer *self) {
    static const char *const operations[] = {[TSUM_OP_SUM] = "sum",
                                             [TSUM_OP_MEAN] = "mean",
                                             [TSUM_OP_NORM] = "norm",
                                             [TSUM_OP_VAR] = "var",
                                             [TSUM_OP_STD] = "std"};
    const tsum_ledger *ledger = self->ledger;
    const tsum_settings *settings = ledger->settings;
    tsum_append_format(&self->out, "{\"operation\": \"%s\", ", operations[settings->op]);
    if (tsum_is_spread(settings))
        tsum_append_format(&self->out, "\"correction\": %" PRId64 ", ", settings->correction);
    write_json_fields(self, tsum_total_row(ledger));
    tsum_append_text(&self->out, ", \"files\": [");
    for (int i = 0; i < settings->file_count; i++)
        write_json_row(self, "file", tsum_span_of(settings->files[i]), tsum_file_row(ledger, i));
    if (ledger->has_names)
        tsum_append_text(&self->out, settings->key.text ? "], \"keys\": [" : "], \"arrays\": [");
    for (int i = 0; i < ledger->names.count; i++)
        if (ledger->is_listed[i])
            write_json_row(self, settings->key.text ? "key" : "name",
                           tsum_name_at(&ledger->names, i), tsum_named_row(ledger, i));
    tsum_append_text(&self->out, "]}\n");
}

/* ---- Rows ----------------------------------------------------------------------------------- */

/* A byte that is not UTF-8 is a control character if it is one in Latin-1. */
static bool has_control(tsum_string text) {
    uint32_t code = ' ';
    while (!tsum_is_empty(text) && !tsum_is_control(code)) (void)tsum_take_utf8(&text, &code);
    return tsum_is_control(code);
}

static void write_name(printer *self, tsum_string name, bool quoted) {
    if (quoted || has_control(name))
        write_json_string(&self->out, name);
    else
        tsum_append(&self->out, name);
}

/* Whether a key, as it stands, could be taken for none, for a quoted one, or for the total. */
static bool is_confusing(tsum_string key) {
    return tsum_is_empty(key) || *key.begin == '"' || tsum_is_same(key, tsum_span_of("total"));
}

/* Ends the cell that began at `start`. A column of a table grows to fit its widest cell. */
static void end_cell(printer *self, size_t start, int column) {
    size_t width = 0;
    for (size_t i = start; i < self->out.size; i++) width += (self->out.bytes[i] & 0xc0) != 0x80;
    if (self->widths) {
        if (self->widths[column] < width) self->widths[column] = width;
        for (; width < self->widths[column]; width++) tsum_append_byte(&self->out, ' ');
    }
    tsum_append_text(&self->out, "  ");
}

static void write_values(printer *self, const tsum_subtotal *row) {
    for (int i = 0; i < self->ledger->width; i++) {
        size_t start = self->out.size;
        write_value(self, row, i);
        end_cell(self, start, i);
    }
}

static void end_row(printer *self, tsum_string name, bool quoted) {
    write_name(self, name, quoted);
    tsum_append_byte(&self->out, '\n');
    flush_over(self, PIECE_BYTES);
}

static void write_rows(printer *self) {
    const tsum_ledger *ledger = self->ledger;
    for (int i = 0; i < ledger->names.count; i++) {
        if (!ledger->is_listed[i]) continue;
        tsum_string name = tsum_name_at(&ledger->names, i);
        write_values(self, tsum_named_row(ledger, i));
        end_row(self, name, is_confusing(name));
    }
    for (int i = 0; i < ledger->settings->file_count; i++) {
        if (!ledger->has_own_row[i]) continue;
        write_values(self, tsum_file_row(ledger, i));
        end_row(self, tsum_span_of(ledger->settings->files[i]), false);
    }
    write_values(self, tsum_total_row(ledger));
    end_row(self, tsum_span_of("total"), false);
}

/* The values are written twice: first to be measured, since keeping them would double the memory.
 */
static void write_table(printer *self) {
    const tsum_ledger *ledger = self->ledger;
    self->widths = tsum_allocate((size_t)ledger->width, sizeof *self->widths);
    for (int i = 0; i <= ledger->names.count; i++, self->out.size = 0)
        write_values(self,
                     i < ledger->names.count ? tsum_named_row(ledger, i) : tsum_total_row(ledger));
    for (int i = 0; i < ledger->width; i++) {
        size_t start = self->out.size;
        write_name(self, column_name(self, i), false);
        end_cell(self, start, i);
    }
    end_row(self, tsum_contents(&ledger->key_name), false);
    write_rows(self);
    free(self->widths);
}

static void write_columns(printer *self) {
    for (int i = 0; i < self->ledger->width; i++) {
        write_value(self, tsum_total_row(self->ledger), i);
        tsum_append_text(&self->out, "  ");
        end_row(self, column_name(self, i), false);
    }
}

void tsum_print_results(const tsum_ledger *ledger) {
    printer self = {.ledger = ledger};
    if (ledger->settings->json) {
        write_json(&self);
    } else if (ledger->width > 1) {
        (ledger->has_names ? write_table : write_columns)(&self);
    } else if (ledger->has_names || ledger->settings->file_count > 1) {
        write_rows(&self);
    } else {
        write_value(&self, tsum_total_row(ledger), 0);
        tsum_append_byte(&self.out, '\n');
    }
    flush_over(&self, 0);
    free(self.out.bytes);
}

static bool check_cell(const tsum_ledger *ledger, const tsum_subtotal *cell, tsum_string name) {
    tsum_quoted part = tsum_quote(name);
    tsum_set_part(tsum_is_empty(name) ? NULL : &part);
    return tsum_check_result(cell, ledger->settings);
}

static bool check_row(const tsum_ledger *ledger, const tsum_subtotal *row) {
    for (int i = 0; i < ledger->width; i++)
        if (!check_cell(ledger, &row[i],
                        ledger->width > 1 ? tsum_contents(&ledger->columns[i].name)
                                          : tsum_span_of("")))
            return false;
    return true;
}

/* Keys need no check, since they all have the type of their total. */
bool tsum_check_results(const tsum_ledger *ledger) {
    const tsum_settings *settings = ledger->settings;
    if (!check_row(ledger, tsum_total_row(ledger))) return false;
    if (settings->file_count > 1) tsum_set_subject(NULL);
    for (int i = 0; !settings->key.text && i < ledger->names.count; i++)
        if (!check_cell(ledger, tsum_named_row(ledger, i), tsum_name_at(&ledger->names, i)))
            return false;
    for (int i = 0; settings->file_count > 1 && i < settings->file_count; i++) {
        tsum_set_subject(settings->files[i]);
        bool is_printed = settings->json || (ledger->has_own_row[i] && ledger->width == 1);
        if (is_printed && !check_row(ledger, tsum_file_row(ledger, i))) return false;
    }
    return true;
}
