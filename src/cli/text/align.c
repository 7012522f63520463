#include "cli/text/align.h"

#include <stdlib.h>

#include "cli/message.h"

enum { TAB_STOP = 8, NOWHERE = -1 };

/* Moves along a row, and knows its place on the line. */
typedef struct {
    const char *at;
    int place;
} pen;

static int advance(pen *self, const char *to) {
    for (; self->at < to; self->at++) {
        if (*self->at == '\033' && self->at[1] == '[') /* a colour code, which takes no room */
            self->at += 2 + strspn(self->at + 2, "0123456789;");
        else if (*self->at == '\t')
            self->place += TAB_STOP - self->place % TAB_STOP;
        else
            self->place += (*self->at & 0xc0) != 0x80; /* the first byte of a character */
    }
    return self->place;
}

static tsum_extent measure(pen *self, tsum_string word) {
    int begin = advance(self, word.begin);
    return (tsum_extent){begin, advance(self, word.end)};
}

static tsum_extent extent_of(const tsum_row *row, tsum_string word) {
    return measure(&(pen){row->text.begin, 0}, word);
}

static bool overlap(tsum_extent a, tsum_extent b) { return a.begin < b.end && b.begin < a.end; }
static bool share_an_edge(tsum_extent a, tsum_extent b) {
    return a.begin == b.begin || a.end == b.end;
}

/* The gaps of more than one space, counting any before the first word. */
static int count_wide_gaps(const tsum_row *row) {
    int count = row->fields[0].begin > row->text.begin;
    for (int word = 1; word < row->count; word++) count += !tsum_is_joined(row, word);
    return count;
}

static void add_to_cell(tsum_row *cells, int column, tsum_string words) {
    while (cells->count <= column)
        cells->fields[cells->count++] = (tsum_string){words.begin, words.begin};
    cells->fields[column].end = words.end;
}

/* Fills alignment->cells, or returns false if the row does not line up with the guide. A word
 * under nothing joins the word that is one space from it, as in "New York". */
static bool line_up(tsum_alignment *alignment, const tsum_row *row, int summed) {
    const tsum_extent *guide = alignment->guide;
    int last = alignment->count - 1;
    tsum_row *cells = &alignment->cells;
    cells->count = 0;
    cells->text = row->text;
    cells->line = row->line;
    pen place = {row->text.begin, 0};
    tsum_extent extent = {0, 0};
    const char *waiting = NULL; /* the start of words that have no cell yet */
    for (int word = 0, under = 0; word < row->count; word++) {
        tsum_string text = row->fields[word];
        tsum_extent before = extent;
        extent = measure(&place, text);
        while (under < last && guide[under].end <= extent.begin) under++;
        int column = overlap(extent, guide[under]) ? under : NOWHERE;
        bool straddles = under < last && overlap(extent, guide[under + 1]);
        if (straddles && (under == summed || under + 1 == summed ||
                          guide[under + 1].begin - guide[under].end > 1))
            return false;

        int previous = cells->count - 1;
        bool joined = tsum_is_joined(row, word);
        bool in_free_text = previous == last && last != summed && row->count > alignment->count;
        if (in_free_text || (column == NOWHERE && joined && !waiting)) column = previous;
        if (waiting && !joined) {
            /* Only the row labels of R and pandas, left of the header, stand under nothing. */
            if (cells->count || before.end > guide->begin) return false;
            waiting = NULL;
        }
        if (column == NOWHERE) {
            if (!waiting) waiting = text.begin;
            continue;
        }
        if (column == previous && !joined && !in_free_text) return false;
        /* In "x 1 234", the 1 may end the label or begin the number. */
        if (column == summed && column != previous && joined && !waiting &&
            tsum_is_digit(text.begin[-2]) && previous >= 0 && !overlap(before, guide[previous]))
            return false;
        add_to_cell(cells, column, (tsum_string){waiting ? waiting : text.begin, text.end});
        waiting = NULL;
    }
    return !waiting;
}

/* The row with the most columns. Among those, the one with no cell of two words. */
static bool find_full_row(tsum_text_layout *layout) {
    const tsum_row *row = &layout->row;
    tsum_cursor best = layout->start;
    int most_gaps = 0;
    int fewest_words = 0;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);) {
        if (!tsum_is_numeric(tsum_kind_at(row, layout->column))) continue;
        int gaps = count_wide_gaps(row) - (row->fields[0].begin > row->text.begin);
        if (gaps < most_gaps || (gaps == most_gaps && row->count >= fewest_words)) continue;
        best = at.before;
        most_gaps = gaps;
        fewest_words = row->count;
    }
    return most_gaps > 0 && tsum_has_sample_row(layout, best);
}

void tsum_survey_alignment(tsum_alignment *alignment, tsum_text_layout *layout) {
    bool by_name = tsum_column_name(layout->settings);
    if (layout->delimiter != TSUM_BLANKS || (!by_name && !find_full_row(layout))) return;
    const tsum_row *guide = by_name ? layout->heading : &layout->row;
    alignment->count = guide->count;
    alignment->guide = tsum_allocate((size_t)guide->count, sizeof *alignment->guide);
    alignment->cells.fields = tsum_allocate((size_t)guide->count, sizeof(tsum_string));
    pen place = {guide->text.begin, 0};
    for (int word = 0; word < guide->count; word++)
        alignment->guide[word] = measure(&place, guide->fields[word]);

    const tsum_row *row = &layout->row;
    bool padded = count_wide_gaps(guide);
    bool number_in_place = false;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);) {
        if (!tsum_count_cells(row, TSUM_CELL_NUMBER)) continue;
        padded = padded || count_wide_gaps(row);
        alignment->has_full_row |= row->count >= alignment->count;
        number_in_place =
            number_in_place || (line_up(alignment, row, layout->column) &&
                                tsum_is_numeric(tsum_kind_at(&alignment->cells, layout->column)));
    }
    alignment->lines_up = padded && number_in_place;
}

void tsum_free_alignment(tsum_alignment *alignment) {
    free(alignment->guide);
    tsum_free_row(&alignment->cells);
}

bool tsum_is_in_place(const tsum_alignment *alignment, const tsum_text_layout *layout,
                      const tsum_row *row) {
    if (row->count != alignment->count) return false;
    if (!alignment->lines_up || layout->settings->column_number) return true;
    tsum_string word = row->fields[layout->column];
    tsum_extent bytes = {(int)(word.begin - row->text.begin), (int)(word.end - row->text.begin)};
    return share_an_edge(bytes, alignment->guide[layout->column]);
}

const tsum_row *tsum_align_row(tsum_alignment *alignment, const tsum_text_layout *layout,
                               const tsum_row *row) {
    int column = layout->column;
    bool has_number = tsum_count_cells(row, TSUM_CELL_NUMBER);
    if (!has_number && !layout->heading_rows) return row; /* it may be a header that is short */
    tsum_extent target = alignment->guide[column];
    bool counted_is_under =
        column < row->count && overlap(extent_of(row, row->fields[column]), target);
    bool may_have_shifted = row->count < alignment->count && layout->heading_rows &&
                            (count_wide_gaps(row) || !alignment->has_full_row);
    tsum_row *cells = &alignment->cells;
    if (alignment->lines_up && line_up(alignment, row, column)) {
        if (tsum_is_empty(tsum_cell(cells, column))) {
            /* "Route 66" may be a label before an empty cell, or a label and a number. */
            if (count_wide_gaps(row) || !tsum_is_numeric(tsum_kind_at(row, column))) return cells;
            may_have_shifted = layout->heading_rows;
        } else if (counted_is_under && row->fields[column].begin == cells->fields[column].begin &&
                   !tsum_is_numeric(tsum_kind_at(cells, column))) {
            return row; /* a remark follows the number, as in "512 kB" */
        } else if (counted_is_under || row->count != alignment->count ||
                   share_an_edge(extent_of(row, cells->fields[column]), target)) {
            return cells;
        }
    }
    bool by_chance = !alignment->lines_up && column > 0 && count_wide_gaps(row);
    if (!may_have_shifted || !has_number || (counted_is_under && !by_chance)) return row;
    (void)TSUM_REFUSE_AT(
        row->line,
        "the row %s does not line up with the others, and a cell may be empty or a name may have "
        "two words; put quotes around such a name, or separate the columns with tabs or commas",
        tsum_quote(row->text).text);
    return NULL;
}
