/* Text: one number a line, or one column of a table. */
#include <inttypes.h>

#include "cli/message.h"
#include "cli/readers.h"
#include "cli/text/table.h"

enum { SAMPLE_LINES = 4 }; /* at the least, however long they are */

static bool skip_lines(tsum_text_window *window, int64_t count) {
    while (window->rest.line <= count) {
        if (tsum_is_empty(window->rest.text) && !tsum_window_extend(window)) return false;
        if (tsum_is_empty(window->rest.text))
            return TSUM_REFUSE("the file has fewer lines than --skip %" PRId64, count);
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

static bool add_all_rows(tsum_text_window *window, tsum_table *table) {
    for (;;) {
        tsum_row_status status = TSUM_ROW_NONE;
        if (!tsum_table_add(table, &window->rest, window->ended ? 0 : TSUM_TAIL_BYTES, &status))
            return false;
        if (status == TSUM_ROW_TOO_WIDE)
            return TSUM_REFUSE_AT(window->rest.line, "the row passes the limit of %d columns",
                                  TSUM_MAX_COLUMNS);
        if (status == TSUM_ROW_STRAY_QUOTE || (status == TSUM_ROW_OPEN_QUOTE && window->ended))
            return TSUM_REFUSE_AT(window->rest.line,
                                  "a quote opens a cell here, and none closes it");
        if (window->ended) return true;
        tsum_totals_keep_text(&table->totals, window);
        if (!tsum_window_extend(window)) return false;
    }
}

static bool read_all(tsum_text_window *window, tsum_table *table) {
    tsum_text_layout *layout = &table->layout;
    if (!skip_lines(window, layout->settings->skip_lines) || !take_sample(window)) return false;
    layout->start = window->rest;
    if (!tsum_choose_delimiter(layout) || !tsum_choose_column(layout)) return false;
    tsum_survey_alignment(&table->alignment, layout);
    tsum_survey_marks(layout);
    table->seeks_totals =
        layout->settings->totals != TSUM_TOTALS_ADD && layout->delimiter != TSUM_WHOLE_LINES;
    window->rest = layout->start;
    return add_all_rows(window, table) && tsum_totals_finish(&table->totals) &&
           tsum_succeeded(tsum_terms_flush(&table->terms));
}

static void report(const tsum_table *table) {
    if (table->missing)
        TSUM_NOTE("skipped %" PRId64 " empty or missing cell%s", table->missing,
                  table->missing == 1 ? "" : "s");
    if (table->has_rules) TSUM_NOTE("passed over the table's rules, and any count of its rows");
    if (table->mixed_currencies)
        TSUM_NOTE("the column has several currencies, which were added as they stand");
}

bool tsum_read_text(tsum_input *input, const tsum_settings *settings, tsum_subtotal *total) {
    tsum_table table = {
        .layout = {.settings = settings},
        .totals = {.layout = &table.layout,
                   .terms = &table.terms,
                   .watched_rows = TSUM_SAMPLE_ROWS},
    };
    tsum_terms_start(&table.terms, settings, total);
    tsum_text_window window;
    bool ok = tsum_window_open(&window, input, settings->encoding);
    if (ok && !settings->parse && (settings->op == TRUESUM_NORM || settings->save))
        ok = TSUM_MISUSE(
            "%s needs binary numbers; add --parse f64 or --parse f32 to round each cell first",
            settings->save ? "--save" : "--norm");
    ok = ok && read_all(&window, &table);
    if (ok) report(&table);
    total->skipped += table.missing + table.totals.found;
    tsum_totals_free(&table.totals);
    tsum_free_alignment(&table.alignment);
    tsum_free_row(&table.layout.row);
    for (int i = 0; i < table.layout.heading_rows; i++) tsum_free_row(&table.layout.heading[i]);
    tsum_window_close(&window);
    return ok;
}
