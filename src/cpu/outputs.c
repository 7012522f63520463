/* Chooses how to sum a plan's outputs, and whether threads share the outputs or their terms. */
#include <stdlib.h>

#include "cpu/panel.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

enum {
    TINY_ROW = 4,          /* terms, which are faster copied into columns */
    LONG_ROW = 512,        /* terms, which repay the exact walk's cost for each output */
    BATCHES_PER_THREAD = 4 /* enough for threads that share the outputs to end together */
};

/* The outputs go in batches: a panel each, or a group of the exact walk. */
typedef struct {
    tsum_place origin;
    int64_t terms;
    int group; /* 0 for panels */
    const tsum_panels *panels;
} output_walk;

/* How far a step moves in memory. An axis along which nothing moves counts as the farthest. */
static uint64_t reach(const tsum_axis *axis) {
    return (uint64_t)tsum_max(axis->stride[TSUM_X], llabs(axis->stride[TSUM_Y])) - 1;
}

bool tsum_lies_in_columns(const tsum_plan *plan, int64_t terms) {
    if (plan->terms <= TINY_ROW && plan->kept[0].size >= TINY_ROW * TSUM_MAX_LANES) return true;
    return plan->outputs > 1 && (terms <= 1 || reach(plan->kept) < reach(plan->summed));
}

/* The exact walk never reads twice, and is as fast as a panel on long runs of plain values. */
static bool suits_exact_walk(const tsum_job *job, int64_t terms) {
    const tsum_source *source = &job->source;
    const tsum_axis *run = &job->plan.summed[0];
    int64_t length = tsum_min(run->size, terms);
    if (tsum_finish_is_acc(job->finish)) return job->plan.outputs == 1 || length >= LONG_ROW;
    if (source->kind != TSUM_VALUE || job->formula.ratio || tsum_is_converted(job)) return false;
    if (tsum_counts_terms(job)) return length >= TSUM_BLOCK;
    if (tsum_is_integer(source->type))
        return length >= LONG_ROW && tsum_type_size(source->type) < 8;
    if (tsum_is_filtered(source) || !tsum_is_dense(source, TSUM_X, run->stride[TSUM_X]))
        return false;
    if (job->plan.outputs == 1) return length == terms || length >= LONG_ROW;
    return source->type == TRUESUM_F64 && length >= 2 * TSUM_BLOCK;
}

static void sum_groups(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const output_walk *walk = context;
    const tsum_plan *plan = &walker->job->plan;
    for (; begin < end && !tsum_is_stopped(walker); begin++) {
        tsum_place places[TSUM_GROUP];
        int count = (int)tsum_min(plan->outputs - begin * walk->group, walk->group);
        for (int i = 0; i < count; i++) {
            places[i] = walk->origin;
            tsum_locate(plan->kept, plan->kept_rank, begin * walk->group + i, places[i].at);
        }
        tsum_sum_exactly(walker, places, count, walk->terms);
    }
}

static void sum_panels(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const output_walk *walk = context;
    tsum_box next = tsum_box_at(&walk->panels->outputs, begin);
    while (begin < end && !tsum_is_stopped(walker)) {
        tsum_box outputs = next;
        if (++begin < end) next = tsum_box_at(&walk->panels->outputs, begin);
        outputs.origin = tsum_add_places(outputs.origin, walk->origin);
        tsum_sum_panel(walker, walk->panels, &outputs, tsum_add_places(next.origin, walk->origin));
    }
}

void tsum_sum_outputs(const tsum_walker *walker, tsum_place origin, int64_t terms) {
    const tsum_job *job = walker->job;
    int64_t outputs = job->plan.outputs;
    bool by_columns = tsum_lies_in_columns(&job->plan, terms);
    tsum_panels panels;
    output_walk walk = {origin, terms, 0, &panels};
    if (tsum_fits_panels(job) && (by_columns || !suits_exact_walk(job, terms)))
        tsum_plan_panels(&panels, walker, terms,
                         by_columns || tsum_first_arithmetic(job) == TSUM_CASCADE);
    else
        walk.group = by_columns ? TSUM_GROUP : 1;
    tsum_task *task = walk.group ? sum_groups : sum_panels;
    int64_t batches = walk.group ? tsum_ceil_div(outputs, walk.group) : panels.outputs.boxes;

    int64_t bytes = tsum_term_bytes(&job->source);
    int threads = tsum_threads_for(
        outputs, bytes * tsum_min(terms, INT32_MAX) + bytes * TSUM_TERMS_PER_FINISH,
        walker->threads);
    int threads_per_batch = tsum_threads_for(terms, bytes * (outputs / batches), threads);
    bool share_outputs = batches >= (int64_t)BATCHES_PER_THREAD * threads ||
                         (threads_per_batch < threads && batches > threads_per_batch);
    if (threads > 1 && share_outputs)
        tsum_parallel_for(walker, batches, threads, task, &walk);
    else
        task(walker, &walk, 0, batches);
}
