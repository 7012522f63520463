/* The exact walk: each output's terms go, a block at a time, into an integer accumulator. */
#include <pthread.h>

#include "cpu/pool.h"
#include "cpu/threads.h"
#include "cpu/walk.h"

/* Outputs of a group take turns this often, while the cache lines that they share are at hand. */
enum { TERMS_PER_TURN = 2 * TSUM_BLOCK };

/* Of floats that need no copy. A line that needs a list is never longer than a panel. */
enum { MAX_LINE = 64 * TSUM_BLOCK };
static_assert((int)TSUM_PANEL <= (int)TSUM_BLOCK, "a listed line must fit a block");

static void add_elements(const tsum_walker *walker, tsum_total *total, tsum_elements elements,
                         int count, uintptr_t ahead) {
    const tsum_leaves *leaves = walker->leaves;
    truesum_type type = walker->job->source.type;
    tsum_float_context context = {&walker->workspace->bins, walker->workspace->guesses, ahead};
    tsum_parts *parts = &walker->workspace->parts;
    if (tsum_is_integer(type) && (!elements.y || tsum_type_size(type) == 8)) {
        leaves->add_integers(total, elements.x, elements.y, count, type);
        return;
    }
    if (!elements.y) {
        leaves->add_floats(total, &context, elements.x, count, type);
        return;
    }
    tsum_split split = leaves->split(parts, elements.x, elements.y, count, type);
    if (split == TSUM_UNSPLIT) {
        tsum_total_add_doubles(total, elements.x, elements.y, count);
        return;
    }
    leaves->add_floats(total, &context, (const char *)parts->high, count, TRUESUM_F64);
    if (split == TSUM_ONE_PART) return;
    context.guess++;
    leaves->add_floats(total, &context, (const char *)parts->low, count, TRUESUM_F64);
}

static void add_line(const tsum_walker *walker, tsum_total *total, const tsum_line *line) {
    const tsum_source *source = &walker->job->source;
    if (source->type == TRUESUM_ACC) {
        for (int i = 0; i < line->count; i++)
            tsum_total_add_acc(
                total, (const truesum_acc *)(source->x + tsum_line_offset(line, TSUM_X, i)));
        return;
    }
    tsum_patch grid = {line, 1, line->stride, NULL};
    tsum_elements elements = tsum_fetch(source, &grid, walker->leaves, &walker->workspace->fetched);
    uintptr_t ahead = (uintptr_t)source->x + (uintptr_t)line->start.at[TSUM_X];
    if (tsum_is_read_in_place(source, line->stride))
        ahead += TSUM_PREFETCH_DISTANCE;
    else
        ahead += (uintptr_t)line->stride[TSUM_X] * (uintptr_t)line->count;
    add_elements(walker, total, elements, line->count, ahead);
    total->tally.count += elements.kept;
    if (source->kind == TSUM_SQUARE) total->tally.squares += elements.kept;
}

static void add_terms(const tsum_walker *walker, tsum_total *total, tsum_place output,
                      int64_t begin, int64_t end) {
    const tsum_plan *plan = &walker->job->plan;
    tsum_workspace *workspace = walker->workspace;
    int limit =
        tsum_is_read_in_place(&walker->job->source, plan->summed[0].stride) ? MAX_LINE : TSUM_BLOCK;
    tsum_line line;
    workspace->bins.in_use = false;
    for (; begin < end; begin += line.count) {
        tsum_trace_line(&line, plan->summed, plan->summed_rank, output, begin,
                        (int)tsum_min(end - begin, limit), &workspace->term_offsets);
        if (!tsum_may_go_on(walker, line.count * tsum_term_bytes(&walker->job->source))) break;
        add_line(walker, total, &line);
    }
    tsum_bins_drain(&workspace->bins, total);
}

typedef struct {
    const tsum_walker *owner;
    const tsum_place *outputs;
    int count;
    pthread_mutex_t lock; /* of the owner's totals */
} group;

static void add_group(const tsum_walker *walker, const group *work, tsum_total *totals,
                      int64_t begin, int64_t end) {
    while (begin < end && !tsum_is_cancelled(walker)) {
        int64_t turn = work->count == 1 ? end - begin : tsum_min(end - begin, TERMS_PER_TURN);
        for (int i = 0; i < work->count; i++)
            add_terms(walker, &totals[i], work->outputs[i], begin, begin + turn);
        begin += turn;
    }
}

static void add_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    group *work = context;
    tsum_workspace *workspace = walker->workspace;
    for (int i = 0; i < work->count; i++) tsum_total_clear(&workspace->share_totals[i]);
    add_group(walker, work, workspace->share_totals, begin, end);
    if (tsum_is_cancelled(walker)) return;
    pthread_mutex_lock(&work->lock);
    for (int i = 0; i < work->count; i++)
        tsum_total_merge(&work->owner->workspace->totals[i], &workspace->share_totals[i]);
    pthread_mutex_unlock(&work->lock);
}

void tsum_sum_exactly(const tsum_walker *walker, const tsum_place *outputs, int count,
                      int64_t terms) {
    const tsum_job *job = walker->job;
    tsum_total *totals = walker->workspace->totals;
    group work = {walker, outputs, count, PTHREAD_MUTEX_INITIALIZER};
    int threads = tsum_threads_for(terms, count * tsum_term_bytes(&job->source), walker->threads);
    for (int i = 0; i < count; i++) tsum_total_clear(&totals[i]);
    if (threads == 1)
        add_group(walker, &work, totals, 0, terms);
    else
        tsum_parallel_for(walker, terms, TSUM_BLOCK, threads, add_share, &work);
    if (!tsum_may_go_on(walker, (int64_t)count * TSUM_STEP_BYTES)) return;
    for (int i = 0; i < count; i++)
        tsum_total_finish(&totals[i], job->finish, job->out + outputs[i].at[TSUM_OUT]);
}
