/* Chooses the panel walk's arithmetic, and the shape of its tiles. */
#include "cpu/panel.h"
#include "cpu/threads.h"

enum {
    MIN_RUNS = 8,        /* of terms in a tile: fewer do not repay loading and storing lanes */
    MIN_ROW_TERMS = 256, /* in a tile: fewer do not repay adding up the lanes of a vector */
    FOLDED_WIDTH = 32    /* runs of fewer outputs are folded, up to a multiple of this */
};

bool tsum_fits_panels(const tsum_job *job) {
    const tsum_source *source = &job->source;
    bool count_is_a_double = job->plan.terms <= (int64_t)1 << DBL_MANT_DIG;
    if (job->finish.kind == TSUM_WRAP) return true;
    if (job->formula.ratio && tsum_finish_is_acc(job->finish) && !job->expansion.parts)
        return false;
    bool has_doubles =
        source->kind == TSUM_VALUE || !tsum_is_long_integer(source->type) || tsum_is_converted(job);
    return source->type != TRUESUM_ACC && has_doubles && count_is_a_double &&
           tsum_can_round_upward();
}

static bool is_narrow(truesum_type type) {
    return type == TRUESUM_BOOL || (tsum_is_float(type) && type != TRUESUM_F64);
}

tsum_arithmetic tsum_first_arithmetic(const tsum_job *job) {
    if (job->finish.kind == TSUM_WRAP) return TSUM_MODULAR;
    if (job->expansion.parts > 2 && tsum_suits_cascades(job)) return TSUM_CASCADE;
    bool has_narrow_terms = is_narrow(job->source.type) && is_narrow(job->formula.y_type) &&
                            (tsum_is_float(job->source.type) || tsum_is_float(job->formula.y_type));
    bool is_enough =
        has_narrow_terms && tsum_finish_rounds(job->finish) && job->finish.type != TRUESUM_F64;
    if (job->expansion.parts == 1 && !job->groups.type) is_enough = true;
    return is_enough ? TSUM_TAIL_ALONE : TSUM_HEAD_AND_TAIL;
}

/* Folding needs each run of outputs to start where that of the term before ends. */
static int choose_folds(const tsum_plan *plan, int64_t terms, int64_t tile) {
    int64_t width = plan->kept[0].size;
    int64_t length = tsum_min(tsum_min(plan->summed[0].size, terms), tile / width);
    if (width >= FOLDED_WIDTH) return 1;
    for (int k = 0; k < TSUM_INPUTS; k++)
        if (plan->summed[0].stride[k] != width * plan->kept[0].stride[k]) return 1;
    int folds = 1;
    while (folds * width % FOLDED_WIDTH && 2 * folds * MIN_RUNS <= length) folds *= 2;
    return folds;
}

/* The terms of an output that lie before the next run of outputs begins. */
static int64_t count_near_terms(const tsum_plan *plan, bool by_columns) {
    if (plan->kept_rank == by_columns) return plan->terms;
    int64_t terms = 1;
    for (int a = 0; a < plan->summed_rank; a++)
        if (plan->summed[a].stride[TSUM_X] < plan->kept[by_columns].stride[TSUM_X])
            terms *= plan->summed[a].size;
    return terms;
}

/* A tile follows the order of memory, once each output has enough terms in it. */
void tsum_plan_panels(tsum_panels *panels, const tsum_walker *walker, int64_t terms,
                      bool by_columns) {
    const tsum_job *job = walker->job;
    const tsum_plan *plan = &job->plan;
    const tsum_axis *run = by_columns ? plan->kept : plan->summed;
    const tsum_arithmetic arithmetic = tsum_first_arithmetic(job);
    bool in_place = tsum_is_added_in_place(job, run->stride, arithmetic);
    int64_t tile = tsum_box_limit(in_place ? TSUM_TILE_BYTES / tsum_type_size(job->source.type)
                                           : TSUM_MAX_FETCH);
    int folds = by_columns && arithmetic != TSUM_CASCADE ? choose_folds(plan, terms, tile) : 1;
    panels->folds = folds;
    panels->lengths = NULL;
    int64_t enough = by_columns ? MIN_RUNS * folds
                                : tsum_max(MIN_RUNS * tsum_min(run->size, tile), MIN_ROW_TERMS);
    int64_t wanted = tsum_min(terms, tsum_max(count_near_terms(plan, by_columns), enough));
    int64_t outputs = tile / tsum_max(wanted, 1);
    if (by_columns) outputs = tsum_max(outputs, tsum_min(run->size, tile / enough));
    outputs = tsum_max(tsum_min(outputs, TSUM_PANEL / folds), 1);
    tile /=
        tsum_cut_outputs(&panels->outputs, plan, by_columns, outputs, &walker->workspace->outputs);
    tsum_offsets *list = &walker->workspace->panel_terms;
    if (folds == 1) {
        tsum_cut_terms(&panels->terms, plan, terms, !by_columns, tile, list);
        return;
    }
    /* A box is a stretch of the innermost summed axis, and the list has its folded runs. */
    tile = tsum_min(tsum_min(tile, plan->summed[0].size), (int64_t)folds * TSUM_PANEL);
    int runs = tsum_cut_terms(&panels->terms, plan, terms, true, tile, list) / folds;
    for (int k = 0; k < TSUM_INPUTS; k++)
        for (int i = 0; i < runs; i++) list->of[k][i] = i * folds * plan->summed[0].stride[k];
}
