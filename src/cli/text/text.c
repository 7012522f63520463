/* Text: one number a line, or columns of a table. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/readers.h"
#include "cli/text/missing.h"
#include "cli/text/table.h"

enum { SAMPLE_LINES = 4 }; /* at the least, however long they are */

static bool skip_lines(tsum_text_window *window, int64_t count) {
    while (window->rest.line <= count) {
        if (tsum_is_empty(window->rest.text) && !tsum_window_extend(window)) return false;
        if (tsum_is_empty(window->rest.text))
            return TSUM_REFUSE("the file has fewer lines than --skip %" PRId64 "%s", count,
                               window->footer_lines ? " and --skip-last together" : "");
        tsum_skip_line(&window->rest);
    }
    return true;
}

static bool has_sample(tsum_cursor cursor) {
    size_t size = tsum_span_size(cursor.text);
    for (int i = 0; i < SAMPLE_LINES && !tsum_is_empty(cursor.text); i++) tsum_skip_line(&cursor);
    return size > TSUM_MAX_ROW_BYTES / 2 ||
           (size > TSUM_WINDOW_STEP / 2 && !tsum_is_empty(cursor.text));
}

/* Reads enough to guess the layout from. Blank lines at the start are dropped, or they might fill
 * it. */
static bool take_sample(tsum_text_window *window) {
    for (;;) {
        tsum_cursor *rest = &window->rest;
        for (tsum_cursor next = *rest; !tsum_is_empty(next.text); *rest = next) {
            tsum_skip_line(&next);
            if (!tsum_is_empty(tsum_trim((tsum_string){rest->text.begin, next.text.begin}))) break;
        }
        if (window->ended || has_sample(*rest)) return true;
        if (!tsum_window_extend(window)) return false;
    }
}

static bool add_all_rows(tsum_table *table) {
    tsum_text_window *window = &table->window;
    for (;;) {
        tsum_row_status status = TSUM_ROW_NONE;
        if (!tsum_table_add(table, window->ended ? 0 : TSUM_TAIL_BYTES, &status)) return false;
        if (status == TSUM_ROW_TOO_WIDE)
            return TSUM_REFUSE_AT(window->rest.line, "the row passes the limit of %d columns",
                                  TSUM_MAX_COLUMNS);
        if (status == TSUM_ROW_STRAY_QUOTE || (status == TSUM_ROW_OPEN_QUOTE && window->ended))
            return TSUM_REFUSE_AT(window->rest.line,
                                  "a quote opens a cell here, and none closes it");
        if (window->ended) return true;
        for (int i = 0; i < table->layout.summed; i++)
            tsum_totals_keep_text(&table->readers[i].totals, window);
        if (!tsum_window_extend(window)) return false;
    }
}

static bool read_all(tsum_table *table) {
    tsum_text_window *window = &table->window;
    tsum_text_layout *layout = &table->layout;
    if (!skip_lines(window, layout->settings->skip_lines) || !take_sample(window)) return false;
    layout->start = window->rest;
    if (!tsum_choose_delimiter(layout) || !tsum_choose_columns(layout)) return false;
    for (int i = 0; i < layout->summed; i++) {
        tsum_column_reader *reader = &table->readers[i];
        reader->column = &layout->columns[i];
        tsum_survey_alignment(&reader->alignment, layout, reader->column);
        tsum_survey_marks(layout, reader->column);
        tsum_totals_start(&reader->totals, layout, reader->column->index, &table->terms);
    }
    if (layout->key) tsum_survey_alignment(&table->key_alignment, layout, layout->key);
    table->seeks_totals =
        layout->settings->totals != TSUM_TOTALS_ADD && layout->delimiter != TSUM_WHOLE_LINES;
    window->rest = layout->start;
    bool ok = add_all_rows(table);
    for (int i = 0; ok && i < layout->summed; i++)
        ok = tsum_totals_finish(&table->readers[i].totals);
    return ok;
}

/* The first file that has a column names it: as its header does, or else as the user did. */
static void name_column(tsum_table *table, const tsum_text_column *column, tsum_buffer *name) {
    const tsum_text_layout *layout = &table->layout;
    if (name->size || !column->choice.text) return;
    if (layout->heading_rows && !(layout->has_loose_names && column->choice.number))
        tsum_append(name, tsum_text_of(tsum_field_at(layout->heading, column->index), &table->key));
    if (!name->size) tsum_append_text(name, column->choice.text);
}

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

static void report(tsum_table *table, tsum_ledger *ledger) {
    const tsum_text_layout *layout = &table->layout;
    const tsum_terms *terms = &table->terms;
    if (terms->totals)
        TSUM_NOTE("skipped %" PRId64 " row%s of totals", terms->totals, plural(terms->totals));
    if (terms->doubted_line)
        TSUM_NOTE_AT(terms->doubted_line,
                     "added this row despite its label, since it is not the sum of other rows");
    if (terms->missing)
        TSUM_NOTE("skipped %" PRId64 " empty or missing cell%s", terms->missing,
                  plural(terms->missing));
    if (table->has_rules) TSUM_NOTE("passed over the table's rules, and any count of its rows");
    if (layout->key) name_column(table, layout->key, &ledger->key_name);
    for (int i = 0; i < layout->summed; i++) {
        const tsum_column_reader *reader = &table->readers[i];
        const char *label = reader->column->label.text;
        name_column(table, reader->column, &ledger->columns[i].name);
        ledger->columns[i].file_is_percent = reader->has_percent;
        if (reader->mixed_currencies)
            TSUM_NOTE("column %s has several currencies, which were added as they stand", label);
        if (reader->has_percent && layout->settings->op == TSUM_OP_VAR)
            TSUM_NOTE("column %s has percentages, so its variance is in squared points", label);
    }
}

static void open_table(tsum_table *table, tsum_ledger *ledger) {
    const tsum_settings *settings = ledger->settings;
    int summed = ledger->width;
    tsum_text_column *columns = tsum_allocate((size_t)summed + 1, sizeof *columns);
    for (int i = 0; i < settings->column_count; i++) columns[i].choice = settings->columns[i];
    columns[summed].choice = settings->key;
    *table = (tsum_table){.layout = {.settings = settings,
                                     .columns = columns,
                                     .summed = summed,
                                     .chosen = summed + (settings->key.text != NULL),
                                     .key = settings->key.text ? &columns[summed] : NULL},
                          .readers = tsum_allocate((size_t)summed, sizeof *table->readers)};
    tsum_terms_start(&table->terms, ledger);
    tsum_set_cell_rules(settings);
}

static void close_table(tsum_table *table) {
    tsum_text_layout *layout = &table->layout;
    tsum_clear_cell_rules();
    for (int i = 0; i < layout->summed; i++) {
        tsum_totals_free(&table->readers[i].totals);
        tsum_free_alignment(&table->readers[i].alignment);
    }
    free(table->readers);
    tsum_terms_free(&table->terms);
    tsum_free_alignment(&table->key_alignment);
    free(table->key.bytes);
    free(layout->columns);
    tsum_free_row(&layout->row);
    for (int i = 0; i < layout->heading_rows; i++) tsum_free_row(&layout->heading[i]);
    tsum_window_close(&table->window);
}

bool tsum_read_text(tsum_input *input, tsum_ledger *ledger) {
    const tsum_settings *settings = ledger->settings;
    tsum_table table;
    open_table(&table, ledger);
    bool ok = tsum_window_open(&table.window, input, settings->encoding, settings->footer_lines);
    if (ok && !settings->parse && (settings->op == TSUM_OP_NORM || settings->save))
        ok = TSUM_MISUSE(
            "%s needs binary numbers; add --parse f64 or --parse f32 to round each cell first",
            settings->save ? "--save" : "--norm");
    ok = ok && read_all(&table);
    if (ok) report(&table, ledger);
    close_table(&table);
    return ok;
}
