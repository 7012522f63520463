#include "cli/text/totals.h"

#include "cli/message.h"

void tsum_totals_start(tsum_totals *totals, const tsum_text_layout *layout, int column,
                       tsum_terms *terms) {
    totals->layout = layout;
    totals->column = column;
    totals->terms = terms;
    totals->watched_rows = TSUM_SAMPLE_ROWS;
}

/* About how many other values the term might as well have had: its digits, less trailing zeros. */
static uint64_t odds_of(tsum_addend term) {
    if (term.digits) return UINT64_MAX;
    while (term.magnitude && term.magnitude % 10 == 0) term.magnitude /= 10;
    return term.magnitude;
}

static void start_section(tsum_totals *totals) {
    tsum_add_section(&totals->sections, totals->now);
    totals->section_row = totals->rows;
}

static bool count_total(tsum_totals *totals, int64_t line) {
    totals->found++;
    start_section(totals);
    /* The next row may be the total of the section under it. */
    totals->watched_rows = tsum_max(totals->watched_rows, totals->rows + 1);
    return totals->layout->settings->totals == TSUM_TOTALS_SKIP ||
           TSUM_REFUSE_AT(line, "the row looks like a total, which would count others twice; give "
                                "--totals skip or --totals add");
}

static void forget(tsum_totals *totals, tsum_held_row *row) {
    tsum_terms_release(totals->terms, row->record);
    totals->held_count--;
    memmove(row, row + 1, (size_t)(totals->held + totals->held_count - row) * sizeof *row);
}

static void release_as_data(tsum_totals *totals, tsum_held_row *row) {
    if (row->label == TSUM_LABEL_TOTAL) row->record->doubted_line = row->line;
    forget(totals, row);
}

static void take_out(tsum_running_sum *running, tsum_residue value) {
    *running =
        (tsum_running_sum){tsum_residue_minus(running->sum, value), running->terms - (value != 0)};
}

static bool release_as_total(tsum_totals *totals, tsum_held_row *row) {
    int64_t line = row->line;
    take_out(&totals->now, row->value);
    for (tsum_held_row *later = row + 1; later < totals->held + totals->held_count; later++)
        take_out(&later->after, row->value);
    row->record->is_total = true;
    forget(totals, row);
    return count_total(totals, line);
}

/* Where rows of data have this kind of label too, some of them will add up by chance. Returns
 * about how many there have been, given that only the first rows all had their labels read. */
static uint64_t count_lookalikes(const tsum_totals *totals, tsum_label label) {
    int64_t samples = 1 + totals->rows / TSUM_SAMPLE_ROWS;
    int64_t misses = totals->misses[label] + (samples > 1 && label < TSUM_LABEL_TOTAL);
    return misses <= totals->found + (label == TSUM_LABEL_TOTAL) ? 0 : (uint64_t)(misses * samples);
}

/* Whether a row that equals the sum of `terms` others is their total. */
static bool is_proof(const tsum_totals *totals, const tsum_held_row *row, int64_t terms) {
    if (row->label <= TSUM_LABEL_NAME) return row->label && terms >= 2 && totals->has_named_totals;
    uint64_t lookalikes = count_lookalikes(totals, row->label);
    if (lookalikes) return terms >= 2 && row->odds / TSUM_LONG_ODDS >= lookalikes;
    if (row->label == TSUM_LABEL_TOTAL) return true;
    if (row->label == TSUM_LABEL_BLANK) return terms >= 1 || totals->found;
    return terms >= (totals->found ? 1 : 2);
}

/* A section ends here. Looks for held rows that stand above it as its total. */
static bool end_section(tsum_totals *totals) {
    for (int i = totals->held_count - 1; i >= 0; i--) {
        tsum_held_row *row = &totals->held[i];
        int64_t terms = totals->now.terms - row->after.terms;
        if (row->opens_section && row->label >= TSUM_LABEL_HINT && terms &&
            tsum_residue_minus(totals->now.sum, row->after.sum) == row->value &&
            is_proof(totals, row, terms) && !release_as_total(totals, row))
            return false;
    }
    return true;
}

bool tsum_totals_break(tsum_totals *totals) {
    if (!end_section(totals)) return false;
    start_section(totals);
    return true;
}

bool tsum_totals_skip(tsum_totals *totals, const tsum_row *row) {
    totals->rows++;
    totals->terms->row->is_total = true;
    return end_section(totals) && count_total(totals, row->line);
}

static void hold(tsum_totals *totals, tsum_held_row row) {
    if (totals->held_count == TSUM_MAX_HELD)
        release_as_data(totals, &totals->held[TSUM_MAX_HELD - 1]);
    row.record = tsum_terms_hold(totals->terms);
    row.after = totals->now;
    totals->held[totals->held_count++] = row;
    totals->last_held_row = totals->rows;
    if (row.opens_section) totals->awaited = tsum_residue_plus(totals->now.sum, row.value);
    if (row.label >= (row.opens_section ? TSUM_LABEL_HINT : TSUM_LABEL_TOTAL) || row.closes_section)
        start_section(totals);
}

/* A held row is a total after all if the next section starts just under it, and ends with a like
 * row that adds up. That catches a total that was rounded, and those whose label is only a name. */
static tsum_held_row *find_twin(tsum_totals *totals, const tsum_held_row *row) {
    for (tsum_held_row *twin = totals->held; twin < totals->held + totals->held_count; twin++) {
        bool worded = twin->label == TSUM_LABEL_TOTAL && row->label == TSUM_LABEL_TOTAL;
        bool alike = worded ? !twin->opens_section : twin->closes_section && row->closes_section;
        if (alike && tsum_residue_plus(twin->after.sum, row->value) == totals->now.sum) return twin;
    }
    return NULL;
}

/* `end` is any later place in the window. */
static void split_above(tsum_totals *totals, const char *end) {
    if (!totals->above_text) return;
    tsum_cursor cursor = {{totals->above_text, end}, 0};
    (void)tsum_split_row(&cursor, totals->layout->delimiter, &totals->above);
    totals->above_text = NULL;
}

void tsum_totals_keep_text(tsum_totals *totals, const tsum_text_window *window) {
    split_above(totals, window->rest.text.end);
    tsum_keep_row(&totals->above);
}

/* The first row is always held, since its label can only be judged beside the next. Returns
 * whether it looks like a total. */
static bool label_first_row(tsum_totals *totals, const tsum_row *neighbour) {
    tsum_held_row *first = totals->held;
    if (totals->held_count == 0 || totals->rows != totals->first_row + 1) return false;
    first->label = tsum_label_of(&totals->above, neighbour, totals->column);
    if (first->label < TSUM_LABEL_BLANK) return false;
    tsum_add_section(&totals->sections, first->after);
    return true;
}

bool tsum_totals_examine(tsum_totals *totals, const tsum_row *row, const tsum_addend *term,
                         bool outweighs) {
    tsum_held_row entry = {
        .odds = odds_of(*term), .value = tsum_residue_of(term), .line = row->line};
    split_above(totals, row->text.begin);
    bool is_first = totals->above.count == 0;
    if (!is_first) entry.label = tsum_label_of(row, &totals->above, totals->column);
    int64_t found = totals->found;
    entry.opens_section = label_first_row(totals, row) || totals->section_row == totals->rows - 1;
    if (entry.label >= TSUM_LABEL_BLANK && !end_section(totals)) return false;
    entry.opens_section |= totals->found > found;

    const tsum_running_sum *section = tsum_section_summing_to(totals, entry.value);
    if (section) {
        int64_t terms = totals->now.terms - section->terms;
        entry.closes_section =
            entry.label == TSUM_LABEL_NAME && terms >= 2 && entry.odds >= TSUM_LONG_ODDS;
        tsum_held_row *twin = find_twin(totals, &entry);
        totals->has_named_totals |= twin && entry.closes_section;
        if (is_proof(totals, &entry, terms)) {
            totals->terms->row->is_total = true;
            return (!twin || release_as_total(totals, twin)) && count_total(totals, entry.line);
        }
    }

    totals->now.sum = tsum_residue_plus(totals->now.sum, entry.value);
    totals->now.terms += entry.value != 0;
    totals->misses[entry.label] += !(entry.opens_section && entry.label >= TSUM_LABEL_HINT);
    if (entry.label != TSUM_LABEL_BLANK && entry.label != TSUM_LABEL_SPARSE)
        totals->above_text = row->text.begin;
    if (is_first) totals->first_row = totals->rows;
    if (is_first || entry.label > TSUM_LABEL_NAME || (entry.label && (section || outweighs)))
        hold(totals, entry);
    return true;
}

/* The strongest evidence: a row equals all the others, wherever they stand. */
static bool is_grand_total(const tsum_totals *totals, const tsum_held_row *row) {
    int64_t terms = totals->now.terms - 1;
    if (!row->value || tsum_residue_minus(totals->now.sum, row->value) != row->value) return false;
    if (row->label == TSUM_LABEL_NAME) return terms >= 3 && row->odds >= TSUM_LONG_ODDS;
    return row->label >= TSUM_LABEL_HINT || (row->label && terms >= 2);
}

/* The last row need not add up, since rounding or hidden rows may spoil the sum. It is enough that
 * it says "total", or is a blank row on its own under other totals. */
static bool is_closing_total(const tsum_totals *totals, const tsum_held_row *last) {
    return last->label == TSUM_LABEL_TOTAL ||
           (last->label == TSUM_LABEL_BLANK && last->opens_section && totals->found);
}

bool tsum_totals_finish(tsum_totals *totals) {
    tsum_held_row *last = &totals->held[tsum_max(totals->held_count - 1, 0)];
    if (totals->held_count && totals->last_held_row == totals->rows &&
        is_closing_total(totals, last) && !release_as_total(totals, last))
        return false;
    if (!end_section(totals)) return false;
    while (totals->held_count) {
        last = &totals->held[totals->held_count - 1];
        if (!is_grand_total(totals, last))
            release_as_data(totals, last);
        else if (!release_as_total(totals, last))
            return false;
    }
    return true;
}

void tsum_totals_free(tsum_totals *totals) {
    while (totals->held_count) forget(totals, totals->held);
    tsum_free_row(&totals->above);
}
