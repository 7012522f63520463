/* Sums a panel: adds its tiles to lanes, certifies them, and has the rest summed again. */
#include "cpu/panel.h"

#include <pthread.h>

#include "cpu/finish.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

typedef struct {
    const tsum_walker *owner;
    const tsum_panels *panels;
    const tsum_box *outputs;
    tsum_place next;
    int64_t count; /* of each output's terms, or -1 if each lane has its own */
    tsum_arithmetic arithmetic;
    pthread_mutex_t lock;    /* of the owner's lanes, and of the next */
    bool has_false_specials; /* a lane may be NaN or infinite although its terms are finite */
} panel;

/* `ahead` is where the next tile starts. */
static void add_box(const tsum_walker *walker, const panel *work, tsum_lanes *lanes,
                    const tsum_box *terms, tsum_place ahead, bool fresh) {
    const tsum_panels *panels = work->panels;
    const tsum_box *outputs = work->outputs;
    const tsum_source *source = &walker->job->source;
    const int64_t *stride =
        (panels->outputs.has_run ? &panels->outputs : &panels->terms)->axes->stride;
    const char *const data[] = {source->x, source->y, source->mask};
    int folds = panels->folds;
    tsum_addition how = {source->type, tsum_kind_of_total(walker->job, 0), work->arithmetic,
                         panels->outputs.has_run ? outputs->width * folds : 0, .fresh = fresh};
    tsum_tile tile = {outputs->count, folds > 1 ? terms->width / folds : terms->count,
                      how.pitch ? how.pitch : terms->width, .widths = panels->lengths};
    tile.elements = panels->lengths ? terms->width : tile.groups * tile.runs * tile.width;
    for (int k = 0; k < TSUM_INPUTS; k++) {
        int64_t at = outputs->origin.at[k] + terms->origin.at[k];
        if (data[k])
            tile.of[k] = (tsum_operand){data[k] + at, panels->outputs.offsets->of[k],
                                        panels->terms.offsets->of[k], stride[k],
                                        (uintptr_t)(ahead.at[k] - at)};
    }
    tsum_add_tile(walker, lanes, &tile, &how);
    if (folds == 1 || terms->width % folds == 0) return;

    /* The terms that do not fill a folded run make one shorter run. */
    for (int k = 0; k < TSUM_INPUTS; k++)
        if (data[k]) tile.of[k].data += tile.runs * tile.width * stride[k];
    tile.runs = 1;
    tile.width = terms->width % folds * outputs->width;
    tile.elements = tile.groups * tile.width;
    how.fresh = false;
    tsum_add_tile(walker, lanes, &tile, &how);
}

static void add_boxes(const tsum_walker *walker, const panel *work, tsum_lanes *lanes,
                      int64_t begin, int64_t end) {
    const tsum_cut *cut = &work->panels->terms;
    tsum_box next = tsum_box_at(cut, begin);
    for (int64_t index = begin; index < end && tsum_may_go_on(walker, TSUM_TILE_BYTES); index++) {
        tsum_box terms = next;
        tsum_place ahead = work->next;
        if (index + 1 < cut->boxes) {
            next = tsum_box_at(cut, index + 1);
            ahead = tsum_add_places(work->outputs->origin, next.origin);
        }
        add_box(walker, work, lanes, &terms, ahead, index == begin);
    }
}

/* Folded lanes are a share too, even on one thread, since they must be merged. */
static void add_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    panel *work = context;
    tsum_lanes *share = walker->workspace->share_lanes;
    tsum_lanes *lanes = work->owner->workspace->lanes;
    int groups = work->outputs->count;
    int width = work->outputs->width;
    int folds = work->panels->folds;
    tsum_round_upward(true);
    add_boxes(walker, work, share, begin, end);
    if (!tsum_is_stopped(walker)) {
        pthread_mutex_lock(&work->lock);
        tsum_merge_share(walker, lanes, groups, folds, width, work->arithmetic,
                         tsum_counts_terms(walker->job));
        work->has_false_specials |= tsum_has_overflowed();
        pthread_mutex_unlock(&work->lock);
    }
    tsum_round_upward(false);
}

/* Leaves the totals in the workspace's lanes, and the rounding upward. */
static void add_terms(const tsum_walker *walker, panel *work, int outputs) {
    const tsum_cut *terms = &work->panels->terms;
    tsum_lanes *lanes = walker->workspace->lanes;
    int threads = tsum_threads_for(
        terms->positions, outputs * tsum_term_bytes(&walker->job->source), walker->threads);
    bool in_shares = threads > 1 || work->panels->folds > 1 || terms->boxes == 0;
    for (int i = 0; i < tsum_count_totals(&walker->job->formula); i++) {
        tsum_clear_lanes(&lanes[i], outputs, TSUM_MAX_LANES); /* the rest of the last vector */
        if (in_shares) tsum_clear_lanes(&lanes[i], 0, outputs);
    }
    if (in_shares && terms->boxes)
        tsum_parallel_for(walker, terms->boxes, threads, add_share, work);
    tsum_round_upward(true);
    if (!in_shares) add_boxes(walker, work, lanes, 0, terms->boxes);
}

/* One thread does it all, as cascades are not merged. */
static void add_terms_to_cascades(const tsum_walker *walker, const panel *work, int outputs) {
    const tsum_job *job = walker->job;
    const size_t bytes = (size_t)(outputs + TSUM_MAX_LANES) * sizeof(double);
    for (int i = 0; i < tsum_count_totals(&job->formula); i++) {
        tsum_cascade *cascade = &walker->workspace->cascades[i];
        cascade->count = (int)tsum_min(job->expansion.parts, TSUM_MAX_LEVELS);
        for (int k = 0; k < cascade->count; k++) memset(cascade->levels[k], 0, bytes);
        memset(cascade->lost, 0, bytes);
    }
    memset(walker->workspace->lanes->whole, 0, bytes);
    tsum_round_upward(false);
    int64_t boxes = work->panels->terms.boxes;
    if (boxes) add_boxes(walker, work, walker->workspace->lanes, 0, boxes);
}

static void finish_the_rest(const tsum_walker *walker, const panel *work) {
    const tsum_job *job = walker->job;
    const tsum_panels *panels = work->panels;
    const tsum_lanes *lanes = walker->workspace->lanes;
    bool unrounded = tsum_finish_is_acc(job->finish) && !job->expansion.parts;
    tsum_place again[TSUM_GROUP];
    int waiting = 0;
    for (int i = 0; i < work->outputs->count * work->outputs->width; i++) {
        if (!unrounded && walker->workspace->results[i] != TSUM_UNCERTAIN) continue;
        again[waiting] = tsum_place_in_box(&panels->outputs, work->outputs, i);
        if (unrounded && tsum_lane_is_exact(lanes, i)) {
            tsum_finish_accumulator(job, lanes, i, work->count < 0 ? lanes->whole[i] : work->count,
                                    job->out + again[waiting].at[TSUM_OUT]);
            continue;
        }
        if (++waiting < TSUM_GROUP && !panels->lengths) continue;
        tsum_sum_exactly(walker, again, waiting,
                         panels->lengths ? panels->lengths[i] : panels->terms.positions);
        waiting = 0;
    }
    if (waiting) tsum_sum_exactly(walker, again, waiting, panels->terms.positions);
}

/* An operand that has one element for each output. */
static tsum_operand along_outputs(const panel *work, const char *data, int operand) {
    static const int64_t one_run = 0;
    const tsum_cut *cut = &work->panels->outputs;
    return (tsum_operand){data + work->outputs->origin.at[operand], cut->offsets->of[operand],
                          &one_run, cut->axes->stride[operand], 0};
}

static void store(const tsum_walker *walker, const panel *work, const char *to, const void *results,
                  int size) {
    tsum_operand out = along_outputs(work, to, TSUM_OUT);
    walker->leaves->scatter(&out, work->outputs->count, work->outputs->width, results, size);
}

/* Counts that the job gives, in place of those of the terms that were added. */
static void read_counts(const tsum_walker *walker, const panel *work, int outputs) {
    const tsum_job *job = walker->job;
    const int *lengths = work->panels->lengths;
    int64_t *counts = walker->workspace->lanes->whole;
    if (job->formula.counts) {
        tsum_tile tile = {work->outputs->count, 1, work->outputs->width, .elements = outputs};
        tile.of[TSUM_MASK] = along_outputs(work, job->formula.counts, TSUM_MASK);
        walker->leaves->gather((char *)counts, &tile, TSUM_MASK, sizeof *counts);
    } else if (lengths && !tsum_counts_terms(job) && work->arithmetic != TSUM_MODULAR) {
        for (int i = 0; i < outputs; i++) counts[i] = lengths[i];
    }
}

static void bound_results(const tsum_walker *walker, const panel *work, int outputs) {
    const tsum_job *job = walker->job;
    tsum_lanes *lanes = walker->workspace->lanes;
    tsum_arithmetic arithmetic = work->arithmetic;
    if (job->formula.ratio) {
        walker->leaves->bound_ratios(lanes, outputs, job, work->count, arithmetic);
        arithmetic = TSUM_HEAD_AND_TAIL;
    }
    walker->leaves->bound_results(lanes, outputs, job->finish, work->count, arithmetic);
}

/* Returns how many totals are not exact. */
static int store_expansion(const tsum_walker *walker, const panel *work, int outputs) {
    const tsum_job *job = walker->job;
    const tsum_leaves *leaves = walker->leaves;
    const tsum_expansion *expansion = &job->expansion;
    tsum_lanes *lanes = walker->workspace->lanes;
    uint64_t *results = memset(walker->workspace->results, 0, (size_t)outputs * sizeof *results);
    int left = 0;
    for (int i = 0; i < tsum_count_totals(&job->formula); i++) {
        const char *out = job->out + i * expansion->total_stride;
        tsum_cascade *cascade = &walker->workspace->cascades[i];
        bool negate = job->finish.negate && i == 0;
        bool in_cascade = work->arithmetic == TSUM_CASCADE;
        tsum_expanded found = in_cascade
                                  ? leaves->expand_cascade(results, cascade, outputs, negate,
                                                           work->has_false_specials)
                                  : leaves->expand(results, &lanes[i], outputs, negate,
                                                   work->has_false_specials, work->arithmetic);
        for (int k = 0; k < found.parts && k < expansion->parts; k++) {
            const double *part = in_cascade ? cascade->levels[k]
                                 : k        ? lanes[i].above
                                            : lanes[i].head;
            store(walker, work, out + k * expansion->part_stride, part, sizeof *part);
        }
        tsum_need_parts(job, found.parts);
        left += found.uncertain;
    }
    if (!expansion->counts) return left;
    for (int i = 0; i < outputs && work->count >= 0; i++) lanes->whole[i] = work->count;
    store(walker, work, expansion->counts, lanes->whole, sizeof(int64_t));
    return left;
}

/* Returns how many outputs are left to finish: all, if they are accumulators. */
static int try_panel(const tsum_walker *walker, panel *work, int outputs) {
    const tsum_job *job = walker->job;
    work->has_false_specials = tsum_may_convert_to_nan(job);
    if (work->arithmetic == TSUM_CASCADE)
        add_terms_to_cascades(walker, work, outputs);
    else
        add_terms(walker, work, outputs);
    read_counts(walker, work, outputs);
    if (tsum_finish_rounds(job->finish) && !tsum_is_stopped(walker))
        bound_results(walker, work, outputs);
    work->has_false_specials |= tsum_has_overflowed();
    tsum_round_upward(false);
    if (!tsum_may_go_on(walker, (int64_t)outputs * TSUM_STEP_BYTES)) return 0;
    if (job->expansion.parts) return store_expansion(walker, work, outputs);
    if (tsum_finish_is_acc(job->finish)) return outputs;

    uint64_t *results = walker->workspace->results;
    int left = walker->leaves->certify(results, walker->workspace->lanes, outputs, job->finish,
                                       work->has_false_specials);
    store(walker, work, job->out, results, tsum_type_size(job->finish.type));
    return left;
}

/* As try_panel, but an arithmetic that has lately settled under a quarter of its outputs may be
 * passed over, which leaves them all. */
static int try_if_promising(const tsum_walker *walker, panel *work, int outputs) {
    if (!tsum_finish_rounds(walker->job->finish)) return try_panel(walker, work, outputs);
    tsum_backoff *backoff = &walker->workspace->backoffs[work->arithmetic];
    if (!tsum_is_worth_trying(backoff)) {
        for (int i = 0; i < outputs; i++) walker->workspace->results[i] = TSUM_UNCERTAIN;
        return outputs;
    }
    int left = try_panel(walker, work, outputs);
    tsum_record_try(backoff, 4 * left > 3 * outputs);
    return left;
}

void tsum_sum_panel(const tsum_walker *walker, const tsum_panels *panels, const tsum_box *outputs,
                    tsum_place next) {
    const tsum_job *job = walker->job;
    if (job->expansion.parts && tsum_lacks_parts(job)) return;
    bool has_own_counts = tsum_counts_terms(job) || panels->lengths || job->formula.counts;
    int64_t count = has_own_counts ? -1 : panels->terms.positions;
    panel work = {
        walker, panels, outputs, next, count, tsum_first_arithmetic(job), PTHREAD_MUTEX_INITIALIZER,
        false};
    int width = outputs->count * outputs->width;
    int left = try_if_promising(walker, &work, width);
    if (tsum_should_retry(work.arithmetic, left, width)) {
        work.arithmetic = TSUM_HEAD_AND_TAIL;
        left = try_if_promising(walker, &work, width);
    }
    /* Starting again with more levels is cheaper than the exact walk. */
    if (tsum_suits_cascades(job) && job->expansion.parts < TSUM_MAX_LEVELS &&
        tsum_are_many(left, width))
        tsum_need_parts(job, (int)tsum_max(job->expansion.parts + 1, 3));
    else if (left)
        finish_the_rest(walker, &work);
}
