/* The panel walk: many outputs at once, one to a vector lane, in pairs of doubles. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "cpu/panel_finish.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

enum {
    WIDEST_LANES = TSUM_CACHE_LINE / sizeof(double),
    LEAST_FOLDED_ROWS = 16 /* fewer do not repay merging the folds */
};

typedef struct {
    const tsum_walker *owner;
    const tsum_line *outputs;
    int folds; /* a narrow panel fills its lanes with this many successive terms of each output */
    pthread_mutex_t lock; /* of the owner's lanes */
} panel;

bool tsum_fits_panels(const tsum_source *source) {
    if (source->type == TRUESUM_ACC) return false;
    return source->kind == TSUM_VALUE || source->type < TRUESUM_I64 || source->type > TRUESUM_U64;
}

/* Lanes count down, from the number of terms, those that are left out. */
static void clear_lanes(tsum_lanes *lanes, int width, int64_t terms) {
    size_t padded = (size_t)tsum_ceil_div(width, WIDEST_LANES) * WIDEST_LANES;
    memset(lanes->sum, 0, padded * sizeof(double));
    memset(lanes->tail, 0, padded * sizeof(double));
    memset(lanes->lost, 0, padded * sizeof(double));
    for (size_t i = 0; i < padded; i++) lanes->count[i] = (double)terms;
}

static void add_doubles(const tsum_walker *walker, tsum_lanes *lanes, const double *x, int rows,
                        int width) {
    tsum_tile tile = {(const char *)x, width * (int64_t)sizeof *x, rows, width};
    walker->leaves->add_tile(lanes, &tile, TRUESUM_F64);
}

static void discount_dropped(tsum_lanes *lanes, const uint8_t *keep, int rows, int width) {
    uint16_t kept[TSUM_PANEL];
    memset(kept, 0, (size_t)width * sizeof *kept);
    for (int row = 0; row < rows; row++, keep += width)
        for (int i = 0; i < width; i++) kept[i] += keep[i];
    for (int i = 0; i < width; i++) lanes->count[i] -= rows - kept[i];
}

static bool is_ready_tile(const tsum_source *source, const tsum_line *line) {
    return tsum_is_float(source->type) && source->kind == TSUM_VALUE && !source->mask &&
           !source->skip_nan && !source->x_swapped && !line->list[TSUM_X] &&
           line->stride[TSUM_X] == tsum_type_size(source->type);
}

static void add_grid(const tsum_walker *walker, tsum_lanes *lanes, const tsum_grid *grid) {
    const tsum_source *source = &walker->job->source;
    const tsum_leaves *leaves = walker->leaves;
    int width = grid->line->count;
    if (is_ready_tile(source, grid->line) && !grid->heights) {
        tsum_tile tile = {source->x + grid->line->start.at[TSUM_X], grid->step[TSUM_X], grid->rows,
                          width};
        leaves->add_tile(lanes, &tile, source->type);
        return;
    }
    tsum_elements elements = tsum_fetch(source, grid, leaves, &walker->workspace->fetched);
    if (elements.kept < grid->rows * width)
        discount_dropped(lanes, elements.keep, grid->rows, width);
    if (tsum_is_float(source->type) && !elements.y) {
        tsum_tile tile = {elements.x, (int64_t)width * tsum_type_size(source->type), grid->rows,
                          width};
        leaves->add_tile(lanes, &tile, source->type);
        return;
    }
    tsum_parts *parts = &walker->workspace->parts;
    tsum_split split =
        leaves->split(parts, elements.x, elements.y, grid->rows * width, source->type);
    add_doubles(walker, lanes, parts->high, grid->rows, width);
    if (split != TSUM_ONE_PART) add_doubles(walker, lanes, parts->low, grid->rows, width);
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
    int most_rows = TSUM_BLOCK / line.count;
    int64_t step[TSUM_INPUTS];
    for (int k = 0; k < TSUM_INPUTS; k++) step[k] = work->folds * inner->stride[k];
    while (begin < end) {
        int64_t left = tsum_min(end - begin, inner->size - begin % inner->size);
        int folds = (int)tsum_min(left, work->folds);
        tsum_grid grid = {&line, (int)tsum_min(left / folds, most_rows), step, NULL};
        line.count = folds * work->outputs->count;
        line.start = work->outputs->start;
        tsum_locate(plan->summed, plan->summed_rank, begin, line.start.at);
        add_grid(walker, lanes, &grid);
        begin += (int64_t)grid.rows * folds;
    }
}

static void add_share(void *context, int64_t begin, int64_t end, tsum_workspace *workspace) {
    panel *work = context;
    tsum_walker walker = tsum_walker_for_share(work->owner, workspace);
    tsum_lanes *share = &workspace->share_lanes;
    tsum_lanes *lanes = &work->owner->workspace->lanes;
    int width = work->outputs->count;
    clear_lanes(share, work->folds * width, 0);
    add_terms(&walker, work, share, begin, end);
    /* An infinite sum has a NaN tail, which would hide its sign. `lost` is NaN, and stays so. */
    for (int i = 0; i < work->folds * width; i++)
        if (isnan(share->tail[i])) share->tail[i] = 0;

    pthread_mutex_lock(&work->lock);
    add_doubles(&walker, lanes, share->sum, work->folds, width);
    add_doubles(&walker, lanes, share->tail, work->folds, width);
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
    if (outputs->count >= WIDEST_LANES && inner->stride[TSUM_X] < outputs->stride[TSUM_X]) return 1;
    int64_t folds =
        tsum_min(tsum_min(TSUM_PANEL / outputs->count, terms / LEAST_FOLDED_ROWS), inner->size);
    return (int)(folds > WIDEST_LANES ? folds - folds % WIDEST_LANES : tsum_max(folds, 1));
}

void tsum_sum_panel(const tsum_walker *walker, const tsum_line *outputs, int64_t terms,
                    const int *lengths) {
    const tsum_job *job = walker->job;
    const tsum_axis *inner = &job->plan.summed[0];
    tsum_lanes *lanes = &walker->workspace->lanes;
    clear_lanes(lanes, outputs->count, terms);
    if (lengths) {
        tsum_grid grid = {outputs, (int)terms, inner->stride, lengths};
        for (int i = 0; i < outputs->count; i++) lanes->count[i] = lengths[i];
        if (terms) add_grid(walker, lanes, &grid);
    } else {
        panel work = {walker, outputs, choose_folds(outputs, inner, terms),
                      PTHREAD_MUTEX_INITIALIZER};
        int threads = tsum_threads_for(terms, outputs->count * tsum_term_bytes(&job->source),
                                       walker->threads);
        if (threads == 1 && work.folds == 1)
            add_terms(walker, &work, lanes, 0, terms);
        else
            tsum_parallel_for(terms, (int64_t)work.folds * LEAST_FOLDED_ROWS, threads, add_share,
                              &work, walker->workspace);
    }
    tsum_finish_panel(walker, outputs, terms, lengths);
}
