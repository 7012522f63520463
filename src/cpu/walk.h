/* The walks. From the top: segments or groups, outputs, and then panels or exact sums. */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "core/watch.h"
#include "cpu/float_mode.h"
#include "cpu/workspace.h"

/* What the threads of one call share. */
typedef struct {
    tsum_watch *watch;
    tsum_float_mode callers_mode;
    tsum_workspace *callers_workspace;
    atomic_int status; /* all threads stop once it is not TRUESUM_OK */
} tsum_call;

/* A job as one thread sees it. */
typedef struct {
    const tsum_job *job;
    const tsum_leaves *leaves;
    tsum_call *call;
    tsum_workspace *workspace;
    int threads; /* the most that it may call on; 0 for the default */
} tsum_walker;

static inline void tsum_forget_guesses(tsum_workspace *workspace) {
    memset(workspace->guesses, 0, sizeof workspace->guesses);
    memset(workspace->backoffs, 0, sizeof workspace->backoffs);
    workspace->scan_backoff = (tsum_backoff){0};
}

/* Runs a walk from the caller's thread, with a workspace and in the leaves' floating-point mode. */
truesum_status tsum_run_walk(const tsum_job *job, tsum_watch *watch,
                             void (*walk)(const tsum_walker *walker));

void tsum_ask_caller(tsum_call *call);

/* The first reason stands, unless the caller cancels. */
static inline void tsum_stop(tsum_call *call, truesum_status reason) {
    atomic_compare_exchange_strong(&call->status, &(int){TRUESUM_OK}, (int)reason);
}

static inline bool tsum_is_stopped(const tsum_walker *walker) {
    return atomic_load_explicit(&walker->call->status, memory_order_relaxed) != TRUESUM_OK;
}

/* Every loop that can be long asks this, with the bytes that a turn reads. The caller's callback
 * may run, so no lock may be held. */
static inline bool tsum_may_go_on(const tsum_walker *walker, int64_t bytes) {
    tsum_call *call = walker->call;
    if (walker->workspace == call->callers_workspace && tsum_watch_is_due(call->watch, bytes) &&
        !tsum_is_stopped(walker))
        tsum_ask_caller(call);
    return !tsum_is_stopped(walker);
}

/* The bytes read for one term, as a measure of work. */
static inline int64_t tsum_term_bytes(const tsum_source *source) {
    return (int64_t)tsum_type_size(source->type) * (source->kind == TSUM_PRODUCT ? 2 : 1);
}

/* Finishing an output takes about as long as reading this many terms. */
enum { TSUM_TERMS_PER_FINISH = 16 };

/* Each of the plan's outputs, from its first `terms` terms, with the operands moved by `origin`. */
void tsum_sum_outputs(const tsum_walker *walker, tsum_place origin, int64_t terms);

/* Whether vectors should go across the outputs: if those lie closer together than the terms, or
 * if an output's terms would leave most of a vector empty. */
bool tsum_lies_in_columns(const tsum_plan *plan, int64_t terms);

void tsum_sum_segments(const tsum_walker *walker);
void tsum_sum_by_keys(const tsum_walker *walker);

/* Up to TSUM_GROUP outputs, in integer accumulators. This takes any job. */
void tsum_sum_exactly(const tsum_walker *walker, const tsum_place *outputs, int count,
                      int64_t terms);

/* The same, but it leaves the totals unfinished in the workspace, and the terms may be picked.
 * Fails if the call has stopped. */
bool tsum_total_exactly(const tsum_walker *walker, const tsum_place *outputs, int count,
                        int64_t terms, tsum_picks picks);
