#include "cli/text/align.h"

#include <stdlib.h>

#include "cli/message.h"

enum { TAB_STOP = 8, NOWHERE = -1 };

/* Moves along a row, and knows its place on the line. */
typedef struct {
    const char *at;
    int place;
    bool by_width;
} pen;

/* East Asian letters and emoji take two places on a terminal, and combining accents none. wcwidth
 * would need a locale to be installed. */
static int width_of(uint32_t c) {
    if ((c >= 0x300 && c < 0x370) || (c >= 0xfe00 && c < 0xfe10)) return 0;
    bool wide = (c >= 0x2e80 && c < 0xa4d0) || (c >= 0xac00 && c < 0xd7a4) ||
                (c >= 0xff01 && c <= 0xff60) || c >= 0x1f300;
    return 1 + wide;
}

static int advance(pen *self, const char *to) {
    for (; self->at < to; self->at++) {
        if (*self->at == '\033' && self->at[1] == '[') /* a colour code, which takes no room */
            self->at += 2 + strspn(self->at + 2, "0123456789;");
        else if (*self->at == '\t')
            self->place += TAB_STOP - self->place % TAB_STOP;
        else if ((*self->at & 0xc0) != 0x80) /* the first byte of a character */
            self->place +=
                self->by_width ? width_of(tsum_next_character(&(tsum_string){self->at, to})) : 1;
    }
    return self->place;
}

static tsum_extent measure(pen *self, tsum_string word) {
    int begin = advance(self, word.begin);
    return (tsum_extent){begin, advance(self, word.end)};
}

static tsum_extent extent_of(const tsum_alignment *alignment, const tsum_row *row,
                             tsum_string word) {
    return measure(&(pen){row->text.begin, 0, alignment->by_width}, word);
}

static bool overlap(tsum_extent a, tsum_extent b) { return a.begin < b.end && b.begin < a.end; }
static bool share_an_edge(tsum_extent a, tsum_extent b) {
    return a.begin == b.begin || a.end == b.end;
}

/* The gaps of more than one space between words. */
static int count_inner_gaps(const tsum_row *row) {
    int count = 0;
    for (int word = 1; word < row->count; word++) count += !tsum_is_joined(row, word);
    return count;
}

static bool is_padded(const tsum_row *row) {
    return row->fields[0].begin > row->text.begin || count_inner_gaps(row);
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
    pen place = {row->text.begin, 0, alignment->by_width};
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

/* `summed` is NOWHERE for the alignment of a key, which any number will serve. */
static bool has_number_in(const tsum_row *row, int summed) {
    return summed == NOWHERE ? tsum_has_number(row) : tsum_is_numeric(tsum_kind_at(row, summed));
}

/* The row with the most columns. Among those, the one with no cell of two words. */
static bool find_full_row(tsum_text_layout *layout, int summed, tsum_row *full_row) {
    const tsum_row *row = &layout->row;
    tsum_cursor best = layout->start;
    int most_gaps = 0;
    int fewest_words = 0;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);) {
        if (!has_number_in(row, summed)) continue;
        int gaps = count_inner_gaps(row);
        if (gaps < most_gaps || (gaps == most_gaps && row->count >= fewest_words)) continue;
        best = at.before;
        most_gaps = gaps;
        fewest_words = row->count;
    }
    return most_gaps > 0 && tsum_next_filled_row(&best, TSUM_BLANKS, full_row);
}

/* Whether the rows have the header's columns, though each has a cell of several words. */
static bool only_header_is_plain(tsum_text_layout *layout, int column) {
    const tsum_row *row = &layout->row;
    int columns = layout->heading->count;
    if (column >= columns || count_inner_gaps(layout->heading) != columns - 1) return false;
    int most_gaps = 0;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);) {
        if (!tsum_has_number(row)) continue;
        if (row->count == columns && count_inner_gaps(row) == columns - 1) return false;
        most_gaps = (int)tsum_max(most_gaps, count_inner_gaps(row));
    }
    return most_gaps > 0 && most_gaps == columns - 1;
}

/* Returns how many of the sample's words then share an edge with one of the guide's. */
static int set_guide(tsum_alignment *alignment, tsum_text_layout *layout, const tsum_row *guide,
                     bool by_width) {
    alignment->by_width = by_width;
    pen place = {guide->text.begin, 0, by_width};
    for (int word = 0; word < guide->count; word++)
        alignment->guide[word] = measure(&place, guide->fields[word]);
    int shared = 0;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);) {
        place = (pen){layout->row.text.begin, 0, by_width};
        for (int word = 0, under = 0; word < layout->row.count; word++) {
            tsum_extent extent = measure(&place, layout->row.fields[word]);
            while (under < guide->count - 1 && alignment->guide[under].end <= extent.begin) under++;
            shared += share_an_edge(extent, alignment->guide[under]);
        }
    }
    return shared;
}

/* With no header, a column is the last if a row ends with it. */
static bool is_last_column(tsum_text_layout *layout, int column) {
    for (tsum_sample at = tsum_sample_from(layout->start);
         !layout->heading_rows && tsum_next_sample_row(layout, &at);)
        if (layout->row.count == column + 1 && tsum_has_number(&layout->row)) return true;
    return column == layout->width - 1;
}

void tsum_survey_alignment(tsum_alignment *alignment, tsum_text_layout *layout,
                           const tsum_text_column *column) {
    alignment->column = column;
    if (layout->delimiter != TSUM_BLANKS) return;
    alignment->is_last = column == layout->key && is_last_column(layout, column->index);
    int summed = column == layout->key ? NOWHERE : column->index;
    bool by_header = tsum_is_name(column->choice) || only_header_is_plain(layout, column->index);
    tsum_row full_row = {.count = 0};
    if (!by_header && !find_full_row(layout, summed, &full_row)) return;
    const tsum_row *guide = by_header ? layout->heading : &full_row;
    alignment->count = guide->count;
    alignment->guide = tsum_allocate((size_t)guide->count, sizeof *alignment->guide);
    alignment->cells.fields = tsum_allocate((size_t)guide->count, sizeof(tsum_string));
    /* Some programs pad by width, and others by counting characters. */
    int shared_by_width = set_guide(alignment, layout, guide, true);
    if (set_guide(alignment, layout, guide, false) < shared_by_width)
        (void)set_guide(alignment, layout, guide, true);

    const tsum_row *row = &layout->row;
    bool padded = is_padded(guide);
    bool number_in_place = false;
    for (tsum_sample at = tsum_sample_from(layout->start); tsum_next_sample_row(layout, &at);) {
        if (!tsum_has_number(row)) continue;
        padded = padded || is_padded(row);
        alignment->has_full_row |= row->count >= alignment->count;
        number_in_place = number_in_place || (line_up(alignment, row, summed) &&
                                              has_number_in(&alignment->cells, summed));
    }
    alignment->lines_up = padded && number_in_place;
    tsum_free_row(&full_row);
}

void tsum_free_alignment(tsum_alignment *alignment) {
    free(alignment->guide);
    tsum_free_row(&alignment->cells);
}

bool tsum_is_in_place(const tsum_alignment *alignment, const tsum_text_layout *layout,
                      const tsum_row *row) {
    if (row->count != alignment->count) return false;
    if (!alignment->lines_up || !layout->heading_rows) return true;
    tsum_string word = row->fields[alignment->column->index];
    tsum_extent bytes = {(int)(word.begin - row->text.begin), (int)(word.end - row->text.begin)};
    /* Only a cell of two words could make up the count for an empty one. */
    return share_an_edge(bytes, alignment->guide[alignment->column->index]) ||
           (alignment->column->choice.number && count_inner_gaps(row) == row->count - 1);
}

static bool refuse_shifted(const tsum_row *row) {
    return TSUM_REFUSE_AT(
        row->line,
        "the row %s does not line up with the others, and a cell may be empty or a name may have "
        "two words; put quotes around such a name, or separate the columns with tabs or commas",
        tsum_quote(row->text).text);
}

const tsum_row *tsum_align_row(tsum_alignment *alignment, const tsum_text_layout *layout,
                               const tsum_row *row) {
    int column = alignment->column->index;
    bool has_number = tsum_has_number(row);
    if (!has_number && !layout->heading_rows) return row; /* it may be a header that is short */
    tsum_extent target = alignment->guide[column];
    bool counted_is_under =
        column < row->count && overlap(extent_of(alignment, row, row->fields[column]), target);
    bool may_have_shifted = row->count < alignment->count && layout->heading_rows &&
                            (is_padded(row) || !alignment->has_full_row);
    tsum_row *cells = &alignment->cells;
    if (alignment->lines_up && line_up(alignment, row, column)) {
        if (tsum_is_empty(tsum_cell(cells, column))) {
            /* "Route 66" may be a label before an empty cell, or a label and a number. */
            if (is_padded(row) || !tsum_is_numeric(tsum_kind_at(row, column))) return cells;
            may_have_shifted = layout->heading_rows;
        } else if (counted_is_under && row->fields[column].begin == cells->fields[column].begin &&
                   !tsum_is_numeric(tsum_kind_at(cells, column))) {
            return row; /* a remark follows the number, as in "512 kB" */
        } else if (counted_is_under || row->count != alignment->count ||
                   share_an_edge(extent_of(alignment, row, cells->fields[column]), target)) {
            return cells;
        }
    }
    bool by_chance = !alignment->lines_up && column > 0 && is_padded(row);
    if (!may_have_shifted || !has_number || (counted_is_under && !by_chance)) return row;
    (void)refuse_shifted(row);
    return NULL;
}

/* Whether lining up has left a cell as it was found. If words are to spare, some may have joined
 * it. */
static bool has_kept(const tsum_row *cells, tsum_string cell, bool has_spare_words) {
    for (const tsum_string *kept = cells->fields; kept < cells->fields + cells->count; kept++)
        if (kept->begin == cell.begin && (kept->end == cell.end || has_spare_words)) return true;
    return tsum_is_empty(cell);
}

bool tsum_align_key(tsum_alignment *alignment, const tsum_text_layout *layout, const tsum_row *row,
                    tsum_string number, tsum_string *key) {
    int column = alignment->column->index;
    if (alignment->lines_up && column < alignment->count && line_up(alignment, row, NOWHERE) &&
        has_kept(&alignment->cells, number, row->count > alignment->count)) {
        *key = tsum_field_at(&alignment->cells, column);
        return true;
    }
    *key = tsum_field_at(row, column);
    if (alignment->is_last && column < row->count && key->begin > number.begin)
        key->end = row->fields[row->count - 1].end;
    /* The words up to the number have been counted rightly, if it is the word that they lead to. */
    bool is_counted = number.begin == tsum_field_at(row, layout->columns->index).begin;
    bool may_have_shifted = row->count < layout->width && layout->heading_rows && is_padded(row) &&
                            column < row->count && key->begin > number.begin;
    return tsum_is_empty(number) || (is_counted && !may_have_shifted) || refuse_shifted(row);
}
