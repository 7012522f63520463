/* The exact walk: each output's terms go, a block at a time, into an integer accumulator. */
#include <pthread.h>

#include "cpu/elements.h"
#include "cpu/finish.h"
#include "cpu/pool.h"
#include "cpu/threads.h"
#include "cpu/walk.h"

enum {
    MAX_RUN = 32 * TSUM_BLOCK, /* of floats that need no copy */
    LONG_RUN = TSUM_BLOCK / 4  /* a block of its own costs less than a copy beside other runs */
};

typedef struct {
    const tsum_walker *owner;
    const tsum_place *outputs;
    int count;
    int totals; /* for each output */
    const tsum_cut *terms;
    tsum_picks picks; /* if it has entries, the cut is of those */
    bool is_staged;
    pthread_mutex_t lock; /* of the owner's totals */
} group;

static bool is_read_in_place(const tsum_job *job) {
    const tsum_source *source = &job->source;
    return tsum_is_float(source->type) && source->kind == TSUM_VALUE && !tsum_is_filtered(source) &&
           !job->formula.ratio && !tsum_is_altered(job) &&
           tsum_is_dense(source, TSUM_X, job->plan.summed[0].stride[TSUM_X]);
}

static void add_tile(const tsum_walker *walker, tsum_total *totals, const tsum_formula *formula,
                     const tsum_tile *tile, uintptr_t ahead) {
    const tsum_job *job = walker->job;
    const int count = tile->elements;
    tsum_workspace *workspace = walker->workspace;
    tsum_fetch_room *room = &workspace->fetched;
    const tsum_elements stored = tsum_fetch(&job->source, formula, tile, walker->leaves, room);
    tsum_elements elements = stored;
    bool fits = formula->y_type == job->source.type &&
                !(formula->sign && tsum_is_integer(job->source.type));
    if (!fits) fits = tsum_convert(&elements, count, formula->sign, walker->leaves, room);
    for (int i = 0; i < tsum_count_totals(formula); i++) {
        tsum_term_kind kind = tsum_kind_of_total(job, i);
        tsum_elements terms = tsum_factors_of_total(job, i, fits ? elements : stored);
        tsum_float_context context = {&workspace->bins, workspace->guesses[i], ahead};
        if (fits)
            tsum_add_elements(walker, &totals[i], terms, count, context);
        else
            tsum_total_add_each(&totals[i], terms.x, terms.y, terms.types, count,
                                formula->sign == TSUM_ABSOLUTE);
        totals[i].tally.count += stored.kept;
        if (kind == TSUM_SQUARE) totals[i].tally.squares += stored.kept;
    }
}

static void add_accumulators(const tsum_job *job, tsum_total *totals, const tsum_cut *cut,
                             tsum_box box, tsum_place output) {
    box.origin = tsum_add_places(box.origin, output);
    for (int i = 0; i < box.count * box.width; i++) {
        tsum_place place = tsum_place_in_box(cut, &box, i);
        tsum_total_add_acc(&totals[0], (const truesum_acc *)(job->source.x + place.at[TSUM_X]));
        if (job->formula.ratio)
            tsum_total_add_acc(&totals[1], (const truesum_acc *)(job->source.y + place.at[TSUM_Y]));
    }
}

/* The box's terms, for each of `count` outputs. */
static tsum_tile tile_of(const tsum_source *source, const tsum_cut *cut, const tsum_box *box,
                         int count, int64_t (*outputs)[TSUM_GROUP]) {
    const char *const data[] = {source->x, source->y, source->mask};
    tsum_tile tile = {count, box->count, box->width, .elements = count * box->count * box->width};
    for (int k = 0; k < TSUM_INPUTS; k++)
        if (data[k])
            tile.of[k] = (tsum_operand){data[k] + box->origin.at[k], outputs[k],
                                        cut->offsets->of[k], cut->axes->stride[k], 0};
    return tile;
}

static void add_run(const tsum_walker *walker, tsum_total *totals, const tsum_tile *tile) {
    const tsum_job *job = walker->job;
    const tsum_operand *x = &tile->of[TSUM_X];
    uintptr_t ahead = (uintptr_t)x->data + (is_read_in_place(job)
                                                ? TSUM_PREFETCH_DISTANCE
                                                : (uintptr_t)x->stride * (uintptr_t)tile->width);
    add_tile(walker, totals, &job->formula, tile, ahead);
    if (!job->formula.cross) return;
    tsum_tile others = *tile;
    tsum_formula crossed = tsum_cross_over(&job->formula, &others);
    add_tile(walker, totals, &crossed, &others, ahead);
}

/* Where each term lies in a cache line of its own, which the outputs share, reading them one output
 * after another would fetch every line again. */
static bool is_worth_staging(const tsum_job *job, int outputs, tsum_picks picks) {
    const int *other_part = job->formula.other_part;
    return outputs > 1 && job->plan.summed[0].stride[TSUM_X] >= TSUM_CACHE_LINE && !picks.entries &&
           !other_part[TSUM_X] && !other_part[TSUM_Y] && job->source.type != TRUESUM_ACC;
}

/* Copies the tile, and leaves each of its groups as one dense run. */
static void stage(const tsum_walker *walker, tsum_tile *tile, int64_t (*outputs)[TSUM_GROUP]) {
    static const int64_t one_run = 0;
    int width = tile->runs * tile->width;
    tile->gap = TSUM_CACHE_LINE; /* or the groups could all fall in one set of the cache */
    for (int k = 0; k < TSUM_INPUTS; k++) {
        if (!tile->of[k].data) continue;
        int size = tsum_element_size(&walker->job->source, &walker->job->formula, k);
        char *copy = walker->workspace->staged[k];
        walker->leaves->gather(copy, tile, k, size);
        for (int i = 0; i < tile->groups; i++) outputs[k][i] = i * (width * size + tile->gap);
        tile->of[k] = (tsum_operand){copy, outputs[k], &one_run, size, 0};
    }
    tile->gap = 0;
    tile->runs = 1;
    tile->width = width;
}

/* Leaves the tile with its first group alone. Moving its data then reaches the others. */
static void keep_one_group(tsum_tile *tile) {
    static const int64_t one_group = 0;
    tile->groups = 1;
    tile->elements = tile->runs * tile->width;
    for (int k = 0; k < TSUM_INPUTS; k++) tile->of[k].groups = &one_group;
}

/* A box of picked terms has a run for each, and a list of its own. */
static tsum_box pick_box(const group *work, int64_t index, tsum_offsets *list) {
    const tsum_cut *cut = work->terms;
    int64_t first = index * cut->chunk;
    tsum_box box = {.width = 1, .count = (int)tsum_min(cut->positions - first, cut->chunk)};
    const tsum_source *source = &work->owner->job->source;
    const char *const data[] = {source->x, source->y, source->mask};
    for (int k = 0; k < TSUM_INPUTS; k++)
        if (data[k])
            tsum_list_picks(list->of[k],
                            (tsum_picks){work->picks.entries + first, work->picks.mask}, box.count,
                            cut->axes->stride[k]);
    return box;
}

/* The outputs take turns at each box, while the cache lines that they share are at hand. */
static void add_boxes(const tsum_walker *walker, const group *work, tsum_total *totals,
                      int64_t begin, int64_t end) {
    const tsum_job *job = walker->job;
    int64_t term_bytes = work->count * tsum_term_bytes(&job->source);
    tsum_cut cut = *work->terms;
    if (work->picks.entries) cut.offsets = &walker->workspace->picked;
    for (int i = 0; i < work->count * work->totals; i++) tsum_total_clear(&totals[i]);
    for (int64_t index = begin; index < end; index++) {
        const tsum_box terms =
            work->picks.entries ? pick_box(work, index, cut.offsets) : tsum_box_at(&cut, index);
        if (!tsum_may_go_on(walker, term_bytes * terms.count * terms.width)) return;
        int64_t outputs[TSUM_INPUTS][TSUM_GROUP];
        for (int k = 0; k < TSUM_INPUTS; k++)
            for (int i = 0; i < work->count; i++) outputs[k][i] = work->outputs[i].at[k];
        tsum_tile tile = tile_of(&job->source, &cut, &terms, work->count, outputs);
        if (work->is_staged) stage(walker, &tile, outputs);
        const char *const data[] = {tile.of[TSUM_X].data, tile.of[TSUM_Y].data,
                                    tile.of[TSUM_MASK].data};
        keep_one_group(&tile);
        for (int i = 0; i < work->count; i++) {
            tsum_total *own = &totals[i * work->totals];
            for (int k = 0; k < TSUM_INPUTS; k++)
                if (data[k]) tile.of[k].data = data[k] + outputs[k][i];
            if (job->source.type == TRUESUM_ACC)
                add_accumulators(job, own, &cut, terms, work->outputs[i]);
            else
                add_run(walker, own, &tile);
        }
    }
}

static void add_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    group *work = context;
    tsum_total *share = walker->workspace->share_totals;
    add_boxes(walker, work, share, begin, end);
    if (tsum_is_stopped(walker)) return;
    pthread_mutex_lock(&work->lock);
    for (int i = 0; i < work->count * work->totals; i++)
        tsum_total_merge(&work->owner->workspace->totals[i], &share[i]);
    pthread_mutex_unlock(&work->lock);
}

bool tsum_total_exactly(const tsum_walker *walker, const tsum_place *outputs, int count,
                        int64_t terms, tsum_picks picks) {
    const tsum_job *job = walker->job;
    const tsum_plan *plan = &job->plan;
    tsum_total *totals = walker->workspace->totals;
    int64_t limit = TSUM_BLOCK;
    if (plan->summed[0].size >= LONG_RUN)
        limit = tsum_min(plan->summed[0].size, is_read_in_place(job) ? MAX_RUN : TSUM_BLOCK);
    if (picks.entries) limit = TSUM_PANEL;
    const bool is_staged = is_worth_staging(job, count, picks);
    if (is_staged) limit = tsum_min(limit, TSUM_STAGED_TERMS);
    tsum_cut cut;
    tsum_cut_terms(&cut, plan, terms, true, tsum_box_limit(limit), &walker->workspace->exact_terms);
    group work = {walker, outputs, count,     tsum_count_totals(&job->formula),
                  &cut,   picks,   is_staged, PTHREAD_MUTEX_INITIALIZER};
    int threads = tsum_threads_for(terms, count * tsum_term_bytes(&job->source), walker->threads);
    if (threads == 1) {
        add_boxes(walker, &work, totals, 0, cut.boxes);
    } else {
        for (int i = 0; i < count * work.totals; i++) tsum_total_clear(&totals[i]);
        tsum_parallel_for(walker, cut.boxes, threads, add_share, &work);
    }
    return tsum_may_go_on(walker, (int64_t)count * TSUM_STEP_BYTES);
}

void tsum_sum_exactly(const tsum_walker *walker, const tsum_place *outputs, int count,
                      int64_t terms) {
    const tsum_job *job = walker->job;
    if (!tsum_total_exactly(walker, outputs, count, terms, (tsum_picks){0})) return;
    for (int i = 0; i < count; i++)
        tsum_finish_output(job, &walker->workspace->totals[i * tsum_count_totals(&job->formula)],
                           outputs[i]);
}
