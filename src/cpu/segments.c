/* Segments. Threads share them out by weight, and all work together on any that is too heavy. */
#include "cpu/panel.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

enum {
    SHORT_SEGMENT = 512, /* up to this length, segments are summed side by side */
    BATCH = 128,         /* the most that are */
    FEW_OUTPUTS = 4      /* with more than this, a segment is a panel by itself */
};

/* Short segments that wait to be summed. Their offsets are in the workspace. */
typedef struct {
    int count;
    int terms;
    int lengths[BATCH];
} short_batch;

static int64_t length_of(const tsum_segments *segments, int64_t index) {
    return tsum_segment_offset(segments, index + 1) - tsum_segment_offset(segments, index);
}

static tsum_place origin_of(const tsum_job *job, int64_t index) {
    int64_t first = tsum_segment_offset(&job->segments, index);
    tsum_place origin;
    for (int k = 0; k < TSUM_INPUTS; k++) origin.at[k] = first * job->plan.summed[0].stride[k];
    origin.at[TSUM_OUT] = index * job->segments.out_stride;
    return origin;
}

/* The batch is a panel with one box of terms, which stands for all their runs. */
static void sum_batch(const tsum_walker *walker, short_batch *batch) {
    const tsum_plan *plan = &walker->job->plan;
    tsum_workspace *workspace = walker->workspace;
    tsum_panels panels = {
        {plan->kept, .offsets = &workspace->segments}, .folds = 1, batch->lengths};
    tsum_cut_terms(&panels.terms, plan, batch->terms, true, TSUM_MAX_FETCH,
                   &workspace->panel_terms);
    for (int64_t output = 0; output < plan->outputs && batch->count; output++) {
        tsum_box outputs = {.width = 1, .count = batch->count};
        tsum_locate(plan->kept, plan->kept_rank, output, outputs.origin.at);
        tsum_place next = outputs.origin;
        for (int k = 0; k < TSUM_INPUTS; k++) next.at[k] += batch->terms * plan->summed->stride[k];
        tsum_sum_panel(walker, &panels, &outputs, next);
    }
    batch->count = batch->terms = 0;
}

static void sum_light_segments(const tsum_walker *walker, int64_t begin, int64_t end,
                               int64_t heavy) {
    const tsum_job *job = walker->job;
    bool may_batch = job->plan.outputs <= FEW_OUTPUTS && tsum_fits_panels(job);
    short_batch batch;
    batch.count = batch.terms = 0;
    for (int64_t index = begin; index < end && !tsum_is_stopped(walker); index++) {
        int64_t length = length_of(&job->segments, index);
        if (length >= heavy) continue;
        tsum_place origin = origin_of(job, index);
        if (!may_batch || length > SHORT_SEGMENT) {
            tsum_sum_outputs(walker, origin, length);
            continue;
        }
        if (batch.count == BATCH || batch.terms + length > TSUM_MAX_FETCH)
            sum_batch(walker, &batch);
        for (int k = 0; k < TSUM_OPERANDS; k++)
            walker->workspace->segments.of[k][batch.count] = origin.at[k];
        batch.lengths[batch.count++] = (int)length;
        batch.terms += (int)length;
    }
    sum_batch(walker, &batch);
}

/* The work in the segments before `index`, in terms. It grows with every segment. */
static int64_t weight_before(const tsum_segments *segments, int64_t index) {
    int64_t terms = tsum_segment_offset(segments, index) - tsum_segment_offset(segments, 0);
    return tsum_min(terms, INT64_MAX / 2) + index * TSUM_TERMS_PER_FINISH;
}

static int64_t first_segment_from(const tsum_segments *segments, int64_t weight) {
    int64_t low = 0;
    int64_t high = segments->count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (weight_before(segments, middle) < weight)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void sum_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const int64_t *heavy = context;
    const tsum_segments *segments = &walker->job->segments;
    sum_light_segments(walker, first_segment_from(segments, begin),
                       first_segment_from(segments, end), *heavy);
}

void tsum_sum_segments(const tsum_walker *walker) {
    const tsum_job *job = walker->job;
    const tsum_segments *segments = &job->segments;
    int64_t weight = weight_before(segments, segments->count);
    int64_t row_bytes = tsum_min(job->plan.outputs, INT32_MAX) * tsum_term_bytes(&job->source);
    int threads = tsum_threads_for(weight, row_bytes, walker->threads);
    int64_t heavy = tsum_heavy_length(weight, row_bytes, threads);

    tsum_parallel_for(walker, weight, threads, sum_share, &heavy);
    for (int64_t index = 0; threads > 1 && index < segments->count; index++) {
        if (!tsum_may_go_on(walker, sizeof index)) return;
        int64_t length = length_of(segments, index);
        if (length >= heavy) tsum_sum_outputs(walker, origin_of(job, index), length);
    }
}
