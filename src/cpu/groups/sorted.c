/* Sums groups whose terms have been listed by key. A batch of groups shares one panel's lanes.
 * Threads share the groups out by length, and all work together on any that is too heavy. */
#include <pthread.h>

#include "cpu/groups/groups.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

enum {
    TILE_ROWS = 16,
    ROWS_AHEAD = 12,  /* the row this far on in the order is prefetched, */
    BYTES_AHEAD = 256 /* up to this much of it; the rest, this far ahead of the loads */
};
static_assert(TSUM_MAX_FETCH >= TSUM_PANEL, "a tile must hold a row");

typedef struct {
    const tsum_order *order;
    bool in_lanes;
    int64_t heavy; /* the length from which a group is left to all the threads */
} sorted_walk;

/* A batch, whose keys and spans of entries are in the owner's workspace. */
typedef struct {
    const tsum_walker *owner;
    const tsum_order *order;
    tsum_batch batch;
    int tile_rows;
    pthread_mutex_t lock; /* of the owner's lanes */
} batch_work;

static tsum_picks picks_from(const tsum_order *order, int64_t index) {
    return (tsum_picks){order->entries + index, ((uint64_t)1 << order->shift) - 1};
}

/* Returns how far ahead of its loads the rest of a row should be prefetched. */
static uintptr_t prefetch_rows(const tsum_order *order, int64_t first, int count,
                               const tsum_strip *strip, int operand) {
    uint64_t row_bytes = (uint64_t)(strip->width - 1) * (uint64_t)strip->across[operand];
    const int last = row_bytes < BYTES_AHEAD ? (int)row_bytes : BYTES_AHEAD;
    const tsum_picks picks = picks_from(order, 0);
    for (int64_t i = first; i < tsum_min(first + count, order->count); i++) {
        uintptr_t row =
            (uintptr_t)(strip->data[operand] +
                        (int64_t)(picks.entries[i] & picks.mask) * strip->down[operand]);
        for (int at = 0; at < last; at += TSUM_CACHE_LINE)
            __builtin_prefetch((const void *)(row + (uintptr_t)at));
        __builtin_prefetch((const void *)(row + (uintptr_t)last));
    }
    return row_bytes < BYTES_AHEAD ? 0 : BYTES_AHEAD;
}

/* Adds the terms of entries [begin, end), of one group, to the lanes from `lane` on. If `fresh`,
 * they replace what those held. */
static void add_entries(const tsum_walker *walker, const batch_work *work, tsum_lanes *lanes,
                        int lane, int64_t begin, int64_t end, bool fresh) {
    static const int64_t one_group = 0;
    const tsum_source *source = &walker->job->source;
    const tsum_strip *strip = work->batch.strip;
    tsum_offsets *runs = &walker->workspace->picked;
    tsum_addition how = {source->type, source->kind, work->batch.arithmetic,
                         strip->width, fresh,        lane};
    tsum_tile tile = {1, .width = strip->width};
    for (; begin < end; begin += tile.runs, how.fresh = false) {
        tile.runs = (int)tsum_min(end - begin, work->tile_rows);
        tile.elements = tile.runs * tile.width;
        if (!tsum_may_go_on(walker, tile.elements * (int64_t)sizeof(double) + TSUM_STEP_BYTES))
            return;
        for (int k = 0; k < TSUM_INPUTS; k++) {
            if (!strip->data[k]) continue;
            tsum_list_picks(runs->of[k], picks_from(work->order, begin), tile.runs, strip->down[k]);
            tile.of[k] =
                (tsum_operand){strip->data[k], &one_group, runs->of[k], strip->across[k],
                               prefetch_rows(work->order, begin + ROWS_AHEAD, tile.runs, strip, k)};
        }
        tsum_add_tile(walker, lanes, &tile, &how);
    }
}

/* Starts every group's lanes with its first term, all in one tile. */
static void add_first_entries(const tsum_walker *walker, const batch_work *work) {
    static const int64_t one_run = 0;
    const tsum_source *source = &walker->job->source;
    const tsum_strip *strip = work->batch.strip;
    tsum_workspace *workspace = walker->workspace;
    tsum_tile tile = {work->batch.count, 1, strip->width,
                      .elements = work->batch.count * strip->width};
    for (int k = 0; k < TSUM_INPUTS; k++) {
        if (!strip->data[k]) continue;
        int64_t *rows = workspace->picked.of[k];
        for (int i = 0; i < tile.groups; i++)
            tsum_list_picks(rows + i, picks_from(work->order, workspace->batch_spans[i].begin), 1,
                            strip->down[k]);
        tile.of[k] = (tsum_operand){strip->data[k], rows, &one_run, strip->across[k], 0};
    }
    tsum_addition how = {source->type, source->kind, work->batch.arithmetic, strip->width, true, 0};
    tsum_add_tile(walker, workspace->lanes, &tile, &how);
}

/* A tile for each group costs far more than its terms, if most groups have only one. */
static void add_groups(const tsum_walker *walker, const batch_work *work) {
    const tsum_range *spans = walker->workspace->batch_spans;
    const int count = work->batch.count;
    const bool is_sparse = count >= TILE_ROWS && spans[count - 1].end - spans[0].begin < 2 * count;
    if (is_sparse) add_first_entries(walker, work);
    for (int i = 0; i < count; i++)
        if (spans[i].begin + is_sparse < spans[i].end)
            add_entries(walker, work, walker->workspace->lanes, i * work->batch.strip->width,
                        spans[i].begin + is_sparse, spans[i].end, !is_sparse);
}

static void add_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    batch_work *work = context;
    tsum_workspace *owners = work->owner->workspace;
    int64_t first = owners->batch_spans[0].begin;
    tsum_round_upward(true);
    add_entries(walker, work, walker->workspace->share_lanes, 0, first + begin, first + end, true);
    if (!tsum_is_stopped(walker)) {
        pthread_mutex_lock(&work->lock);
        tsum_merge_share(walker, owners->lanes, 1, 1, work->batch.strip->width,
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
    tsum_lanes *lanes = walker->workspace->lanes;
    int width = batch->strip->width;
    int64_t terms = spans[0].end - spans[0].begin;
    int threads = tsum_threads_for(terms, width * tsum_term_bytes(&job->source), walker->threads);
    if (threads > 1) {
        tsum_clear_lanes(lanes, 0, width + TSUM_MAX_LANES);
        tsum_parallel_for(walker, terms, threads, add_share, work);
    }
    tsum_round_upward(true);
    if (threads == 1) add_groups(walker, work);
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

static tsum_place place_of(const tsum_source *source, const tsum_strip *strip, int column) {
    const char *const origins[] = {source->x, source->y, source->mask};
    tsum_place place = {{0}};
    for (int k = 0; k < TSUM_INPUTS; k++)
        if (origins[k]) place.at[k] = strip->data[k] - origins[k] + column * strip->across[k];
    return place;
}

/* Sums the first `count` of the workspace's unsettled lanes, several of one group at a time. */
static void sum_exactly(const tsum_walker *walker, const batch_work *work, int count) {
    const tsum_strip *strip = work->batch.strip;
    tsum_workspace *workspace = walker->workspace;
    const int *lanes = workspace->unsettled;
    for (int taken; count > 0; lanes += taken, count -= taken) {
        const int index = lanes[0] / strip->width;
        const int first = index * strip->width;
        const tsum_range span = workspace->batch_spans[index];
        tsum_place places[TSUM_GROUP];
        for (taken = 0; taken < tsum_min(count, TSUM_GROUP) && lanes[taken] - first < strip->width;
             taken++)
            places[taken] = place_of(&walker->job->source, strip, lanes[taken] - first);
        if (!tsum_total_exactly(walker, places, taken, span.end - span.begin,
                                picks_from(work->order, span.begin)))
            return;
        for (int i = 0; i < taken; i++)
            tsum_write_total(walker->job, &workspace->totals[i], strip, work->batch.list[index],
                             lanes[i] - first);
    }
}

static void sum_batch(const tsum_walker *walker, const sorted_walk *walk, const tsum_strip *strip,
                      int count) {
    const tsum_job *job = walker->job;
    const int lanes = count * strip->width;
    tsum_batch batch = {strip, walker->workspace->batch_keys, 0,
                        count, tsum_first_arithmetic(job),    tsum_counts_terms(job)};
    bool in_place = tsum_is_added_in_place(job, strip->across, batch.arithmetic);
    int rows = in_place ? TILE_ROWS : (int)tsum_min(TILE_ROWS, TSUM_MAX_FETCH / strip->width);
    batch_work work = {walker, walk->order, batch, rows, PTHREAD_MUTEX_INITIALIZER};
    int left = lanes;
    if (walk->in_lanes) {
        left = try_batch(walker, &work);
        if (tsum_should_retry(batch.arithmetic, left, lanes)) {
            work.batch.arithmetic = TSUM_HEAD_AND_TAIL;
            left = try_batch(walker, &work);
        }
        if (tsum_is_stopped(walker)) return;
        tsum_write_batch(walker, &work.batch);
    } else {
        for (int i = 0; i < lanes; i++) walker->workspace->unsettled[i] = i;
    }
    sum_exactly(walker, &work, left);
}

/* Sums the light groups that begin among these entries. */
static void sum_light_groups(const tsum_walker *walker, void *context, const tsum_strip *strip,
                             int64_t begin, int64_t end) {
    const sorted_walk *walk = context;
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

/* A heavy group has an entry within any stretch of that length, so few entries need a look. */
static void sum_heavy_groups(const tsum_walker *walker, const sorted_walk *walk,
                             tsum_strips strips) {
    const tsum_order *order = walk->order;
    for (tsum_range span = {0, 0}; order->count - span.end >= walk->heavy;) {
        int64_t probe = span.end + walk->heavy - 1;
        int64_t key = tsum_key_at(order, probe);
        span = (tsum_range){tsum_first_entry_from(order, span.end, key),
                            tsum_end_of_group(order, probe)};
        if (span.end - span.begin < walk->heavy) continue;
        walker->workspace->batch_keys[0] = key;
        walker->workspace->batch_spans[0] = span;
        for (int64_t i = 0; i < strips.count && !tsum_is_stopped(walker); i++) {
            tsum_strip strip = tsum_strip_at(walker->job, strips.width, strips.first + i);
            sum_batch(walker, walk, &strip, 1);
        }
    }
}

void tsum_sum_sorted(const tsum_walker *walker, const tsum_order *order, tsum_strips strips,
                     bool in_lanes) {
    int64_t rows = strips.count * order->count;
    int64_t row_bytes = strips.width * tsum_term_bytes(&walker->job->source) + TSUM_CACHE_LINE;
    int threads = tsum_threads_for(rows, row_bytes, walker->threads);
    sorted_walk walk = {order, in_lanes, tsum_heavy_length(rows, row_bytes, threads)};
    tsum_share_strips(walker, strips, order->count, threads, sum_light_groups, &walk);
    sum_heavy_groups(walker, &walk, strips);
}
