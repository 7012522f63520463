/* The walks. From the top: segments, outputs, and then panels or exact sums. */
#ifndef TSUM_CPU_WALK_H
#define TSUM_CPU_WALK_H

#include "cpu/workspace.h"

/* A job as one thread sees it. */
typedef struct {
    const tsum_job *job;
    const tsum_leaves *leaves;
    tsum_workspace *workspace;
    int threads; /* the most that it may call on; 0 for the default */
} tsum_walker;

static inline tsum_walker tsum_start_walker(const tsum_job *job, const tsum_leaves *leaves,
                                            tsum_workspace *workspace, int threads) {
    workspace->guesses[0] = workspace->guesses[1] = (tsum_span){0, 0};
    return (tsum_walker){job, leaves, workspace, threads};
}

/* The same job on a thread that has been given a share, and keeps it to itself. */
static inline tsum_walker tsum_walker_for_share(const tsum_walker *walker,
                                                tsum_workspace *workspace) {
    return tsum_start_walker(walker->job, walker->leaves, workspace, 1);
}

/* The bytes read for one term, as a measure of work. */
static inline int64_t tsum_term_bytes(const tsum_source *source) {
    return (int64_t)tsum_type_size(source->type) * (source->kind == TSUM_PRODUCT ? 2 : 1);
}

/* Finishing an output takes about as long as reading this many terms. */
enum { TSUM_TERMS_PER_FINISH = 16 };

/* The longest rows of which a block holds a vector's worth. */
enum { TSUM_SHORT_ROW = TSUM_BLOCK / TSUM_MAX_LANES };

/* Each of the plan's outputs, from its first `terms` terms, with the operands moved by `origin`. */
void tsum_sum_outputs(const tsum_walker *walker, tsum_place origin, int64_t terms);

void tsum_sum_segments(const tsum_walker *walker);

/* Up to TSUM_GROUP outputs, in integer accumulators. This takes any job. */
void tsum_sum_exactly(const tsum_walker *walker, const tsum_place *outputs, int count,
                      int64_t terms);

/* Whether the terms are doubles or pairs of them, as a panel needs. */
static inline bool tsum_fits_panels(const tsum_source *source) {
    if (source->type == TRUESUM_ACC) return false;
    return source->kind == TSUM_VALUE || source->type < TRUESUM_I64 || source->type > TRUESUM_U64;
}

/* Up to TSUM_PANEL outputs side by side, with an exact sum for any that cannot be certified.
 * Unless `lengths` is NULL, output i has only lengths[i] terms, and all the terms fit one block. */
void tsum_sum_panel(const tsum_walker *walker, const tsum_line *outputs, int64_t terms,
                    const int *lengths);

#endif
