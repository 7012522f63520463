#include "cpu/finish.h"

#include <string.h>

#include "core/acc.h"
#include "core/ratio.h"

void tsum_need_parts(const tsum_job *job, int parts) {
    int *needed = job->expansion.needed;
    int seen = __atomic_load_n(needed, __ATOMIC_RELAXED);
    while (seen < parts && !__atomic_compare_exchange_n(needed, &seen, parts, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static tsum_digits digits_of(const tsum_total *total) {
    return (tsum_digits){total->words + total->first, total->first, total->end - total->first,
                         total->tally};
}

/* Rounds the total to a double and takes that away, until nothing is left. Returns how often. */
static int expand(tsum_total *total, const tsum_expansion *expansion, bool negate, char *out) {
    const tsum_finish to_double = {TSUM_ROUND, TRUESUM_F64, negate};
    for (int part = 0; part < expansion->parts; part++)
        memset(out + part * expansion->part_stride, 0, sizeof(double));
    for (int part = 0;; part++) {
        tsum_digits rest = digits_of(total);
        tsum_wide value = tsum_leading_bits(rest.words, rest.first_index, rest.count);
        if (!value.magnitude && !rest.tally.specials) return part;
        uint64_t bits = tsum_round(value, rest.tally, to_double);
        if (part < expansion->parts)
            memcpy(out + part * expansion->part_stride, &bits, sizeof bits);
        if (rest.tally.specials) return 1;
        tsum_term taken = tsum_float_term(bits, tsum_format_of(TRUESUM_F64));
        if (taken.special || !taken.magnitude) return TSUM_NO_DOUBLES;
        taken.negative = !value.negative;
        tsum_total_add_term(total, taken);
    }
}

static void leave_unrounded(const tsum_job *job, tsum_total *totals, int64_t at) {
    const tsum_expansion *expansion = &job->expansion;
    tsum_finish finish = job->finish;
    if (expansion->counts) memcpy(expansion->counts + at, &totals->tally.count, sizeof(int64_t));
    for (int i = 0; i < tsum_count_totals(&job->formula); i++, finish.negate = false) {
        char *out = job->out + at + i * expansion->total_stride;
        if (expansion->parts)
            tsum_need_parts(job, expand(&totals[i], expansion, finish.negate, out));
        else
            tsum_total_finish(&totals[i], finish, out);
    }
}

void tsum_finish_output(const tsum_job *job, tsum_total *totals, tsum_place place) {
    const tsum_formula *formula = &job->formula;
    char *out = job->out + place.at[TSUM_OUT];
    for (int i = 0; formula->counts && i < tsum_count_totals(formula); i++)
        memcpy(&totals[i].tally.count, formula->counts + place.at[TSUM_MASK], sizeof(int64_t));
    if (tsum_finish_is_acc(job->finish)) {
        leave_unrounded(job, totals, place.at[TSUM_OUT]);
    } else if (formula->ratio) {
        tsum_ratio_room room;
        uint64_t bits =
            tsum_round_ratio(formula->ratio, digits_of(&totals[0]), digits_of(&totals[1]),
                             formula->correction, job->finish, &room);
        tsum_store_bits(out, bits, job->finish.type);
    } else {
        tsum_total_finish(totals, job->finish, out);
    }
}
