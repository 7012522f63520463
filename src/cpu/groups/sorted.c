/* Sums groups whose terms have been listed by key. A batch of groups shares one panel's lanes.
 * Threads share the groups out by length, and all work together on any that is too heavy. */
#include <pthread.h>

#include "core/acc.h"
#include "cpu/groups/groups.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

enum {
    BYTES_AHEAD = 2048, /* of the rows that come next, which are prefetched */
    TILE_RUNS = 16
};

typedef struct {
    const tsum_order *order;
    int width;
    int64_t first_strip;
    bool in_lanes;
    int64_t heavy;
} sorted_walk;

/* A batch, whose keys and spans of entries are in the owner's workspace. */
typedef struct {
    const tsum_walker *owner;
    const tsum_order *order;
    tsum_batch batch;
    pthread_mutex_t lock; /* of the owner's lanes */
} batch_work;

static tsum_picks picks_from(const tsum_order *order, int64_t index) {
    return (tsum_picks){order->entries + index, ((uint64_t)1 << order->shift) - 1};
}

/* Adds the terms of entries [begin, end), of one group, to the lanes from `lane` on. */
static void add_entries(const tsum_walker *walker, const batch_work *work, tsum_lanes *lanes,
                        int lane, int64_t begin, int64_t end) {
    static const int64_t one_group = 0;
    const tsum_source *source = &walker->job->source;
    const tsum_strip *strip = work->batch.strip;
    const tsum_picks all = picks_from(work->order, 0);
    tsum_offsets *runs = &walker->workspace->picked;
    tsum_addition how = {source->type, source->kind, work->batch.arithmetic,
                         strip->width, true,         lane};
    int size = tsum_type_size(source->type);
    int most = tsum_is_added_in_place(source, strip->across, how.arithmetic)
                   ? TILE_RUNS
                   : (int)tsum_min(TSUM_MAX_FETCH / strip->width, TILE_RUNS);
    int row_bytes = (int)tsum_min(strip->width * size, 256);
    int rows_ahead = 16;
    for (; begin < end; begin += most, how.fresh = false) {
        tsum_tile tile = {1, (int)tsum_min(end - begin, most), .width = strip->width};
        tile.elements = tile.runs * tile.width;
        if (!tsum_may_go_on(walker, (int64_t)tile.elements * size + TSUM_STEP_BYTES)) return;
        for (int k = 0; k < TSUM_INPUTS; k++) {
            if (!strip->data[k]) continue;
            tsum_list_picks(runs->of[k], picks_from(work->order, begin), tile.runs, strip->down[k]);
            tile.of[k] =
                (tsum_operand){strip->data[k], &one_group, runs->of[k], strip->across[k], 256};
            for (int64_t i = begin + rows_ahead;
                 i < tsum_min(begin + rows_ahead + tile.runs, work->order->count); i++)
                for (int at = 0; at < row_bytes + 48; at += 64)
                    __builtin_prefetch(strip->data[k] +
                                       (int64_t)(all.entries[i] & all.mask) * strip->down[k] + at);
        }
        tsum_add_tile(walker, lanes, &tile, &how);
    }
}

static void add_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    batch_work *work = context;
    tsum_workspace *owners = work->owner->workspace;
    int64_t first = owners->batch_spans[0].begin;
    tsum_round_upward(true);
    add_entries(walker, work, &walker->workspace->share_lanes, 0, first + begin, first + end);
    if (!tsum_is_stopped(walker)) {
        pthread_mutex_lock(&work->lock);
        tsum_merge_share(walker, &owners->lanes, 1, 1, work->batch.strip->width,
                         work->batch.arithmetic, work->batch.may_be_empty);
        pthread_mutex_unlock(&work->lock);
    }
    tsum_round_upward(false);
}

/* Returns how many outputs it leaves unsettled. Only a batch of one group may call on threads. */
static int try_batch(const tsum_walker *walker, batch_work *work) {
    const tsum_job *job = walker->job;
    const tsum_batch *batch = &work->batch;
    const tsum_range *spans = walker->workspace->batch_spans;
    tsum_lanes *lanes = &walker->workspace->lanes;
    int width = batch->strip->width;
    int64_t terms = spans[0].end - spans[0].begin;
    int threads = tsum_threads_for(terms, width * tsum_term_bytes(&job->source), walker->threads);
    if (threads > 1) {
        tsum_clear_lanes(lanes, 0, width + TSUM_MAX_LANES);
        tsum_parallel_for(walker, terms, threads, add_share, work);
    }
    tsum_round_upward(true);
    for (int i = 0; i < batch->count && threads == 1; i++)
        add_entries(walker, work, lanes, i * width, spans[i].begin, spans[i].end);
    tsum_clear_lanes(lanes, batch->count * width, TSUM_MAX_LANES);
    if (!batch->may_be_empty && tsum_needs_count(job) && !job->groups.start)
        for (int i = 0; i < batch->count; i++)
            for (int j = 0; j < width; j++)
                lanes->whole[i * width + j] = spans[i].end - spans[i].begin;
    if (tsum_may_go_on(walker, (int64_t)batch->count * width * TSUM_KEYED_TERM_BYTES))
        return tsum_settle_batch(walker, batch);
    tsum_round_upward(false);
    return 0;
}

/* Adds an output's start to its total, and finishes it. */
static void finish_total(const tsum_job *job, tsum_total *total, const char *start, char *out) {
    truesum_type type = job->finish.type;
    if (start) {
        uint64_t bits = tsum_load_bits(start, (int)tsum_min(tsum_type_size(type), sizeof bits));
        tsum_term term = tsum_is_float(type) ? tsum_float_term(bits, tsum_format_of(type))
                                             : tsum_integer_term(bits, type);
        if (total->tally.count == 0) {
            tsum_store_bits(out, bits, type);
            return;
        }
        term.negative ^= job->finish.negate;
        if (job->finish.negate) term.special = tsum_negate_specials(term.special);
        tsum_total_add_term(total, term);
    }
    tsum_total_finish(total, job->finish, out);
}

/* Sums exactly the first `count` of the lanes that the workspace lists, in order. */
static void sum_exactly(const tsum_walker *walker, const batch_work *work, int count) {
    const tsum_job *job = walker->job;
    const tsum_strip *strip = work->batch.strip;
    tsum_workspace *workspace = walker->workspace;
    const int *lanes = workspace->unsettled;
    const char *const origins[] = {job->source.x, job->source.y, job->source.mask};
    for (int taken; count > 0; lanes += taken, count -= taken) {
        int index = lanes[0] / strip->width;
        const int first_lane = index * strip->width;
        tsum_place places[TSUM_GROUP];
        for (taken = 0;
             taken < tsum_min(count, TSUM_GROUP) && lanes[taken] < first_lane + strip->width;
             taken++) {
            places[taken] = (tsum_place){{0}};
            for (int k = 0; k < TSUM_INPUTS; k++)
                if (origins[k])
                    places[taken].at[k] = strip->data[k] - origins[k] +
                                          (lanes[taken] - first_lane) * strip->across[k];
        }
        tsum_range span = workspace->batch_spans[index];
        if (!tsum_total_exactly(walker, places, taken, span.end - span.begin,
                                picks_from(work->order, span.begin)))
            return;
        for (int i = 0; i < taken; i++) {
            int64_t group = work->batch.list[index];
            int column = lanes[i] - first_lane;
            finish_total(job, &workspace->totals[i],
                         tsum_output_at(strip, TSUM_START, group, column),
                         tsum_output_at(strip, TSUM_OUT, group, column));
        }
    }
}

static void sum_batch(const tsum_walker *walker, const sorted_walk *walk, const tsum_strip *strip,
                      int count) {
    const tsum_job *job = walker->job;
    batch_work work = {walker,
                       walk->order,
                       {strip, walker->workspace->batch_keys, 0, count, tsum_first_arithmetic(job),
                        tsum_counts_terms(job)},
                       PTHREAD_MUTEX_INITIALIZER};
    int left = count * strip->width;
    if (walk->in_lanes) {
        left = try_batch(walker, &work);
        if (tsum_should_retry(work.batch.arithmetic, left, count * strip->width)) {
            work.batch.arithmetic = TSUM_HEAD_AND_TAIL;
            left = try_batch(walker, &work);
        }
        if (tsum_is_stopped(walker)) return;
        tsum_write_batch(walker, &work.batch);
    } else {
        for (int i = 0; i < left; i++) walker->workspace->unsettled[i] = i;
    }
    sum_exactly(walker, &work, left);
}

/* Sums the light groups that begin among these entries. */
static void sum_light_groups(const tsum_walker *walker, const sorted_walk *walk,
                             const tsum_strip *strip, int64_t begin, int64_t end) {
    tsum_workspace *workspace = walker->workspace;
    const int capacity = TSUM_PANEL / strip->width;
    if (begin) begin = tsum_end_of_group(walk->order, begin - 1);
    while (begin < end && !tsum_is_stopped(walker)) {
        int count = 0;
        while (count < capacity && begin < end) {
            tsum_range span = {begin, tsum_end_of_group(walk->order, begin)};
            workspace->batch_keys[count] = tsum_key_at(walk->order, begin);
            workspace->batch_spans[count] = span;
            count += span.end - begin < walk->heavy;
            begin = span.end;
        }
        if (count) sum_batch(walker, walk, strip, count);
    }
}

/* The items are the entries, for one strip after another. */
static void sum_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const sorted_walk *walk = context;
    int64_t count = walk->order->count;
    for (int64_t index = begin / count; index * count < end && !tsum_is_stopped(walker); index++) {
        tsum_strip strip = tsum_strip_at(walker->job, walk->width, walk->first_strip + index);
        sum_light_groups(walker, walk, &strip, tsum_max(begin - index * count, 0),
                         tsum_min(end - index * count, count));
    }
}

void tsum_sum_sorted(const tsum_walker *walker, const tsum_order *order, int width, int64_t first,
                     int64_t count, bool in_lanes) {
    if (order->count == 0) return;
    int64_t items = count * order->count;
    int64_t row_bytes = width * tsum_term_bytes(&walker->job->source) + TSUM_CACHE_LINE;
    int threads = tsum_threads_for(items, row_bytes, walker->threads);
    sorted_walk walk = {order, width, first, in_lanes,
                        tsum_heavy_length(items, row_bytes, threads)};
    tsum_parallel_for(walker, items, threads, sum_share, &walk);

    /* A heavy group has an entry at some multiple of that length. */
    for (int64_t at = 0, end = 0; walk.heavy <= order->count && at < order->count;
         at += walk.heavy) {
        if (at < end) continue;
        int64_t key = tsum_key_at(order, at);
        tsum_range span = {tsum_first_entry_from(order, end, key), tsum_end_of_group(order, at)};
        end = span.end;
        for (int64_t i = 0; i < count && end - span.begin >= walk.heavy && !tsum_is_stopped(walker);
             i++) {
            tsum_strip strip = tsum_strip_at(walker->job, width, first + i);
            walker->workspace->batch_keys[0] = key;
            walker->workspace->batch_spans[0] = span;
            sum_batch(walker, &walk, &strip, 1);
        }
    }
}
