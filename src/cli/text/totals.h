/* Keeps rows of totals out of the sum, in one pass and in fixed memory.
 *
 * A row is a total if its number equals the sum of a section of other rows, and its label makes
 * that unlikely to be chance: the weaker the label, the more is asked of the numbers. A row that
 * may be the total of rows still to come is held back until they have come.
 *
 * Each summed column is watched on its own, and a row that one shows to be a total is left out of
 * them all.
 *
 * Reading a label is slow. It is done for the first and last rows, and for those whose numbers
 * stand out. */
#pragma once

#include "cli/text/label.h"
#include "cli/text/layout.h"
#include "cli/text/sections.h"
#include "cli/text/terms.h"

enum { TSUM_MAX_HELD = 16 };

/* Small round numbers, such as 1, 2, 3 or 10, 20, 30, add up by chance all the time. */
enum { TSUM_LONG_ODDS = 100 };

typedef struct {
    tsum_record *record;
    uint64_t odds; /* against its number being what it is by chance */
    tsum_residue value;
    tsum_label label;
    int64_t line;
    tsum_running_sum after;
    bool opens_section;
    bool closes_section; /* it equals the rows above it, but its label is only a name */
} tsum_held_row;

typedef struct {
    const tsum_text_layout *layout;
    int column;
    tsum_terms *terms;
    tsum_row above;         /* the latest row that was added and has a label */
    const char *above_text; /* a later such row, which is only split again if it is needed */
    int64_t found;

    tsum_running_sum now;  /* over the rows that are not known to be totals */
    double weight;         /* roughly, the sum of the magnitudes so far */
    tsum_residue awaited;  /* the running sum at which a held row equals the rows under it */
    int64_t rows;          /* that had a number */
    int64_t watched_rows;  /* every label is read until there are more rows than this */
    int64_t first_row;     /* the rows up to the first that was added */
    int64_t section_row;   /* the rows above the latest section */
    int64_t last_held_row; /* the rows up to the latest held one */
    int64_t misses[TSUM_LABEL_TOTAL + 1]; /* rows with each kind of label that did not add up */
    bool has_named_totals; /* totals were found whose labels have no word that we know */
    int held_count;
    tsum_held_row held[TSUM_MAX_HELD];
    tsum_sections sections;
} tsum_totals;

/* For totals that are zeroed. */
void tsum_totals_start(tsum_totals *totals, const tsum_text_layout *layout, int column,
                       tsum_terms *terms);

/* Must be called before the window moves. */
void tsum_totals_keep_text(tsum_totals *totals, const tsum_text_window *window);

/* The rest return false after refusing a total that --totals does not say to skip. */

/* For a row that tsum_is_labelled_total. */
bool tsum_totals_skip(tsum_totals *totals, const tsum_row *row);

/* For a row with no number. */
bool tsum_totals_break(tsum_totals *totals);

/* Adds or skips the rows that are still held. */
bool tsum_totals_finish(tsum_totals *totals);
void tsum_totals_free(tsum_totals *totals);

/* The slow part of tsum_totals_watch. */
bool tsum_totals_examine(tsum_totals *totals, const tsum_row *row, const tsum_addend *term,
                         bool outweighs);

/* A total of totals may reach back over many sections. Until there is one to nest, looking so far
 * would only find coincidences. */
static inline const tsum_running_sum *tsum_section_summing_to(const tsum_totals *totals,
                                                              tsum_residue value) {
    return tsum_find_section(&totals->sections, tsum_residue_minus(totals->now.sum, value),
                             totals->found ? TSUM_MAX_SECTIONS : 4);
}

/* For a row with a number. Marks the row if it is a total, and holds it if it may be one. */
static inline __attribute__((always_inline)) bool tsum_totals_watch(tsum_totals *totals,
                                                                    const tsum_row *row,
                                                                    const tsum_addend *term,
                                                                    bool near_end) {
    tsum_residue value = tsum_residue_of(term);
    double weight = (double)term->magnitude * tsum_power(term->exponent)->size;
    bool outweighs = weight > totals->weight;
    totals->weight += weight;
    if (++totals->rows <= totals->watched_rows || near_end || outweighs ||
        (tsum_section_summing_to(totals, value) &&
         (term->magnitude >= TSUM_LONG_ODDS || totals->found)) ||
        totals->now.sum == totals->awaited)
        return tsum_totals_examine(totals, row, term, outweighs);
    totals->now.sum = tsum_residue_plus(totals->now.sum, value);
    totals->now.terms += value != 0;
    totals->above_text = row->text.begin;
    return true;
}
