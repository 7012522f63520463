/* The panel walk: many outputs at once, one to a vector lane, in pairs of doubles. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "cpu/panel_finish.h"
#include "cpu/pool.h"
#include "cpu/threads.h"
#include "cpu/tiles.h"

enum {

    MIN_FOLDED_ROWS = 16 /* fewer do not repay merging the folds */
};

typedef struct {
    const tsum_walker *owner;
    const tsum_line *outputs;
    int folds; /* a narrow panel fills its lanes with this many successive terms of each output */
    pthread_mutex_t lock; /* of the owner's lanes */
} panel;

/* Lanes count down, from the number of terms, those that are left out. */
static void clear_lanes(tsum_lanes *lanes, int width, int64_t terms) {
    size_t padded = (size_t)tsum_ceil_div(width, TSUM_MAX_LANES) * TSUM_MAX_LANES;
    memset(lanes->head, 0, padded * sizeof(double));
    memset(lanes->tail, 0, padded * sizeof(double));
    memset(lanes->lost, 0, padded * sizeof(double));
    for (size_t i = 0; i < padded; i++) lanes->count[i] = (double)terms;
}

/* The outputs' line, repeated at `folds` steps along the axis. */
static tsum_line fold_line(const tsum_line *outputs, int folds, const tsum_axis *axis,
                           tsum_offsets *room) {
    tsum_line line = *outputs;
    int width = outputs->count;
    line.count *= folds;
    for (int k = 0; k < TSUM_INPUTS && folds > 1; k++) {
        if (!line.list[k] && axis->stride[k] % width == 0 &&
            axis->stride[k] / width == line.stride[k])
            continue;
        for (int fold = 0; fold < folds; fold++)
            for (int i = 0; i < width; i++)
                room->of[k][fold * width + i] =
                    tsum_line_offset(outputs, k, i) - line.start.at[k] + fold * axis->stride[k];
        line.list[k] = room->of[k];
    }
    return line;
}

static void add_terms(const tsum_walker *walker, const panel *work, tsum_lanes *lanes,
                      int64_t begin, int64_t end) {
    const tsum_plan *plan = &walker->job->plan;
    const tsum_axis *inner = &plan->summed[0];
    tsum_line line = fold_line(work->outputs, work->folds, inner, &walker->workspace->term_offsets);
    int max_rows = TSUM_BLOCK / line.count;
    int64_t step[TSUM_INPUTS];
    for (int k = 0; k < TSUM_INPUTS; k++) step[k] = work->folds * inner->stride[k];
    while (begin < end && tsum_may_go_on(walker, TSUM_BLOCK * sizeof(double))) {
        int64_t left = tsum_min(end - begin, inner->size - begin % inner->size);
        int folds = (int)tsum_min(left, work->folds);
        tsum_patch grid = {&line, (int)tsum_min(left / folds, max_rows), step, NULL};
        line.count = folds * work->outputs->count;
        line.start = work->outputs->start;
        tsum_locate(plan->summed, plan->summed_rank, begin, line.start.at);
        tsum_add_columns(walker, lanes, &grid);
        begin += (int64_t)grid.rows * folds;
    }
}

static void add_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    panel *work = context;
    tsum_lanes *share = &walker->workspace->share_lanes;
    tsum_lanes *lanes = &work->owner->workspace->lanes;
    int width = work->outputs->count;
    clear_lanes(share, work->folds * width, 0);
    add_terms(walker, work, share, begin, end);
    if (tsum_is_cancelled(walker)) return;
    /* An infinite sum has a NaN tail, which would hide its sign. `lost` is NaN, and stays so. */
    for (int i = 0; i < work->folds * width; i++)
        if (isnan(share->tail[i])) share->tail[i] = 0;

    tsum_tile sums = tsum_dense_tile(share->head, work->folds, width, TRUESUM_F64);
    tsum_tile tails = tsum_dense_tile(share->tail, work->folds, width, TRUESUM_F64);
    pthread_mutex_lock(&work->lock);
    walker->leaves->add_columns(lanes, &sums, TRUESUM_F64);
    walker->leaves->add_columns(lanes, &tails, TRUESUM_F64);
    for (int fold = 0; fold < work->folds; fold++) {
        for (int i = 0; i < width; i++) {
            lanes->lost[i] += share->lost[fold * width + i];
            lanes->count[i] += share->count[fold * width + i];
        }
    }
    pthread_mutex_unlock(&work->lock);
}

/* Folding pays where successive terms lie further apart than the outputs do. */
static int choose_folds(const tsum_line *outputs, const tsum_axis *inner, int64_t terms) {
    if (outputs->count >= TSUM_MAX_LANES && inner->stride[TSUM_X] < outputs->stride[TSUM_X])
        return 1;
    int64_t folds =
        tsum_min(tsum_min(TSUM_PANEL / outputs->count, terms / MIN_FOLDED_ROWS), inner->size);
    return (int)(folds > TSUM_MAX_LANES ? folds - folds % TSUM_MAX_LANES : tsum_max(folds, 1));
}

static bool lies_in_rows(const tsum_job *job, const tsum_line *outputs, int64_t terms) {
    return job->plan.summed_rank == 1 && !outputs->list[TSUM_X] && terms > 1 &&
           terms <= TSUM_SHORT_ROW && job->plan.summed[0].stride[TSUM_X] < outputs->stride[TSUM_X];
}

static void add_short_rows(const tsum_walker *walker, tsum_lanes *lanes, const tsum_line *outputs,
                           int terms) {
    tsum_line row = {.count = terms};
    memcpy(row.stride, walker->job->plan.summed[0].stride, sizeof row.stride);
    int max_rows = TSUM_BLOCK / terms / TSUM_MAX_LANES * TSUM_MAX_LANES;
    for (int first = 0; first < outputs->count; first += max_rows) {
        tsum_patch grid = {&row, (int)tsum_min(outputs->count - first, max_rows), outputs->stride,
                           NULL};
        row.start = tsum_line_place(outputs, first);
        tsum_add_rows(walker, lanes, first, &grid);
    }
}

void tsum_sum_panel(const tsum_walker *walker, const tsum_line *outputs, int64_t terms,
                    const int *lengths) {
    const tsum_job *job = walker->job;
    const tsum_axis *inner = &job->plan.summed[0];
    tsum_lanes *lanes = &walker->workspace->lanes;
    clear_lanes(lanes, outputs->count, terms);
    if (lengths) {
        tsum_patch grid = {outputs, (int)terms, inner->stride, lengths};
        for (int i = 0; i < outputs->count; i++) lanes->count[i] = lengths[i];
        if (terms) tsum_add_columns(walker, lanes, &grid);
    } else if (lies_in_rows(job, outputs, terms)) {
        add_short_rows(walker, lanes, outputs, (int)terms);
    } else {
        panel work = {walker, outputs, choose_folds(outputs, inner, terms),
                      PTHREAD_MUTEX_INITIALIZER};
        int threads = tsum_threads_for(terms, outputs->count * tsum_term_bytes(&job->source),
                                       walker->threads);
        if (threads == 1 && work.folds == 1)
            add_terms(walker, &work, lanes, 0, terms);
        else
            tsum_parallel_for(walker, terms, (int64_t)work.folds * MIN_FOLDED_ROWS, threads,
                              add_share, &work);
    }
    if (tsum_may_go_on(walker, (int64_t)outputs->count * TSUM_STEP_BYTES))
        tsum_finish_panel(walker, outputs, terms, lengths);
}
