/* Chooses how to sum a plan's outputs, and whether threads share the outputs or their terms. */
#include "cpu/pool.h"
#include "cpu/threads.h"
#include "cpu/walk.h"

enum {
    MIN_TILE = 32,         /* elements; smaller tiles cost more than they save */
    MIN_PANEL = 32,        /* outputs in a panel of transposed rows */
    BATCHES_PER_THREAD = 4 /* enough for threads that share the outputs to end together */
};

typedef struct {
    tsum_place origin;
    int64_t terms;
    bool in_panels;
    int batch; /* outputs taken at once */
} output_walk;

static void choose_method(const tsum_job *job, output_walk *walk) {
    const tsum_plan *plan = &job->plan;
    int64_t run = tsum_min(plan->summed[0].size, walk->terms);
    int64_t across = plan->kept[0].stride[TSUM_X];
    bool by_columns = across != 0 && across < plan->summed[0].stride[TSUM_X];
    walk->in_panels = plan->outputs > 1 && tsum_fits_panels(&job->source) &&
                      plan->outputs * tsum_max(run, 1) >= MIN_TILE &&
                      (by_columns || walk->terms <= TSUM_SHORT_ROW);
    if (!walk->in_panels)
        walk->batch = by_columns ? TSUM_GROUP : 1;
    else if (by_columns || run <= TSUM_BLOCK / TSUM_PANEL)
        walk->batch = TSUM_PANEL;
    else
        walk->batch = (int)tsum_max(TSUM_BLOCK / run / MIN_PANEL, 1) * MIN_PANEL;
}

static void sum_range(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const output_walk *walk = context;
    const tsum_plan *plan = &walker->job->plan;
    while (begin < end && !tsum_is_cancelled(walker)) {
        int count = (int)tsum_min(end - begin, walk->batch);
        if (walk->in_panels) {
            tsum_line line;
            tsum_trace_line(&line, plan->kept, plan->kept_rank, walk->origin, begin, count,
                            &walker->workspace->output_offsets);
            tsum_sum_panel(walker, &line, walk->terms, NULL);
            count = line.count;
        } else {
            tsum_place places[TSUM_GROUP];
            for (int i = 0; i < count; i++) {
                places[i] = walk->origin;
                tsum_locate(plan->kept, plan->kept_rank, begin + i, places[i].at);
            }
            tsum_sum_exactly(walker, places, count, walk->terms);
        }
        begin += count;
    }
}

void tsum_sum_outputs(const tsum_walker *walker, tsum_place origin, int64_t terms) {
    int64_t outputs = walker->job->plan.outputs;
    if (outputs == 1) {
        tsum_sum_exactly(walker, &origin, 1, terms);
        return;
    }
    output_walk walk = {origin, terms, false, 1};
    choose_method(walker->job, &walk);
    int64_t bytes = tsum_term_bytes(&walker->job->source);
    int64_t batches = tsum_ceil_div(outputs, walk.batch);
    int threads = tsum_threads_for(
        outputs, bytes * tsum_min(terms, INT32_MAX) + bytes * TSUM_TERMS_PER_FINISH,
        walker->threads);
    int threads_per_batch = tsum_threads_for(terms, bytes * tsum_min(outputs, walk.batch), threads);
    bool share_outputs = batches >= (int64_t)BATCHES_PER_THREAD * threads ||
                         (threads_per_batch < threads && batches > threads_per_batch);
    if (threads > 1 && share_outputs)
        tsum_parallel_for(walker, outputs, walk.batch, threads, sum_range, &walk);
    else
        sum_range(walker, &walk, 0, outputs);
}
