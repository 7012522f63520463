/* Finds a strip's terms and keys, and checks the keys. */
#include "cpu/groups/groups.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

tsum_strip tsum_strip_at(const tsum_job *job, int width, int64_t index) {
    const tsum_plan *plan = &job->plan;
    const tsum_groups *groups = &job->groups;
    const int64_t *down = plan->summed[0].stride;
    const int64_t *across = plan->kept[0].stride;
    int64_t length = plan->kept[0].size;
    int64_t per_run = tsum_ceil_div(length, width);
    int64_t column = index % per_run * width;
    tsum_strip strip = {
        {job->source.x, job->source.y, job->source.mask, job->out, groups->keys, groups->start},
        {down[TSUM_X], down[TSUM_Y], down[TSUM_MASK], groups->out_stride, groups->key_stride,
         groups->start_stride},
        {across[TSUM_X], across[TSUM_Y], across[TSUM_MASK], across[TSUM_OUT],
         plan->group_strides[0].keys, plan->group_strides[0].start},
        index / per_run * length + column,
        (int)tsum_min(length - column, width)};
    int64_t at[TSUM_ALL_OPERANDS] = {0};
    tsum_locate(plan->kept, plan->kept_rank, strip.first, at);
    for (int64_t a = 0, rest = strip.first; rest; rest /= plan->kept[a++].size) {
        at[TSUM_KEYS] += rest % plan->kept[a].size * plan->group_strides[a].keys;
        at[TSUM_START] += rest % plan->kept[a].size * plan->group_strides[a].start;
    }
    for (int k = 0; k < TSUM_ALL_OPERANDS; k++)
        if (strip.data[k]) strip.data[k] += at[k];
    return strip;
}

bool tsum_lies_in_rows(const tsum_job *job) {
    return tsum_lies_in_columns(&job->plan, job->plan.terms);
}

bool tsum_masks_slices(const tsum_job *job) {
    for (int a = 0; a < job->plan.kept_rank; a++)
        if (job->plan.kept[a].stride[TSUM_MASK]) return false;
    return true;
}

static tsum_operand open_operand(const tsum_reader *reader, int operand, int64_t *runs) {
    static const int64_t one_group = 0;
    const tsum_strip *strip = reader->strip;
    int64_t down = strip->down[operand];
    int64_t across = strip->across[operand];
    int count = reader->by_rows ? reader->step : strip->width;
    for (int run = 0; strip->data[operand] && run < count; run++)
        runs[run] = run * (reader->by_rows ? down : across);
    return (tsum_operand){NULL, &one_group, runs, reader->by_rows ? across : down,
                          (uintptr_t)down * (uintptr_t)reader->step};
}

void tsum_open_reader(tsum_reader *reader, const tsum_walker *walker, const tsum_strip *strip) {
    tsum_offsets *runs = &walker->workspace->panel_terms;
    int64_t step = tsum_min(tsum_box_limit(TSUM_PANEL) / strip->width, walker->job->plan.terms);
    reader->walker = walker;
    reader->strip = strip;
    reader->by_rows = strip->width > 1 && tsum_lies_in_rows(walker->job);
    reader->step = (int)tsum_max(step, 1);
    reader->tile = reader->keys = (tsum_tile){.groups = 1};
    for (int k = 0; k < TSUM_INPUTS; k++) reader->tile.of[k] = open_operand(reader, k, runs->of[k]);
    reader->keys.of[TSUM_X] = open_operand(reader, TSUM_KEYS, runs->of[TSUM_OUT]);
}

bool tsum_read_keys(tsum_reader *reader, int64_t first, int64_t end) {
    const tsum_job *job = reader->walker->job;
    const tsum_leaves *leaves = reader->walker->leaves;
    const tsum_strip *strip = reader->strip;
    tsum_workspace *workspace = reader->walker->workspace;
    tsum_tile *tile = &reader->tile;
    int terms = (int)tsum_min(end - first, reader->step);
    tile->runs = reader->keys.runs = reader->by_rows ? terms : strip->width;
    tile->width = reader->keys.width = reader->by_rows ? strip->width : terms;
    tile->elements = reader->keys.elements = terms * strip->width;
    for (int k = 0; k < TSUM_INPUTS; k++)
        if (strip->data[k]) tile->of[k].data = strip->data[k] + first * strip->down[k];
    reader->keys.of[TSUM_X].data = strip->data[TSUM_KEYS] + first * strip->down[TSUM_KEYS];

    tsum_fetch_room *room = &workspace->fetched;
    const char *keys = tsum_fetch_operand(&(tsum_source){.type = job->groups.type}, &reader->keys,
                                          TSUM_X, leaves, room);
    if (strip->data[TSUM_MASK])
        leaves->read_mask(room->keep,
                          tsum_fetch_operand(&job->source, tile, TSUM_MASK, leaves, room),
                          tile->elements, job->source.mask_inverted);
    return leaves->read_keys(workspace->keys, keys, strip->data[TSUM_MASK] ? room->keep : NULL,
                             tile->elements, &job->groups);
}

typedef struct {
    int width;
    bool ignores_mask;
    atomic_bool has_bad_key;
} key_check;

/* The items are the terms of one strip after another. */
static void check_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    key_check *check = context;
    int64_t terms = walker->job->plan.terms;
    for (int64_t index = begin / terms; index * terms < end; index++) {
        tsum_strip strip = tsum_strip_at(walker->job, check->width, index);
        if (check->ignores_mask) strip.data[TSUM_MASK] = NULL;
        tsum_reader reader;
        tsum_open_reader(&reader, walker, &strip);
        int64_t last = tsum_min(end - index * terms, terms);
        for (int64_t at = tsum_max(begin - index * terms, 0); at < last; at += reader.step) {
            if (check->has_bad_key || !tsum_may_go_on(walker, sizeof walker->workspace->keys))
                return;
            if (!tsum_read_keys(&reader, at, last)) check->has_bad_key = true;
        }
    }
}

static bool finds_bad_key(const tsum_walker *walker, int64_t strips, int width, bool ignores_mask) {
    key_check check = {width, ignores_mask, false};
    int64_t items = strips * walker->job->plan.terms;
    int64_t bytes = (int64_t)width * tsum_type_size(walker->job->groups.type);
    if (items)
        tsum_parallel_for(walker, items, tsum_threads_for(items, bytes, walker->threads),
                          check_share, &check);
    return check.has_bad_key;
}

/* One column has every key of slices, so the others matter only if their masks could excuse one. */
void tsum_check_keys(const tsum_walker *walker) {
    const tsum_job *job = walker->job;
    bool one_column_decides = !job->groups.by_element && tsum_masks_slices(job);
    if (!job->groups.by_element && !finds_bad_key(walker, 1, 1, !one_column_decides)) return;
    int64_t room = TSUM_PANEL / (tsum_lies_in_rows(job) ? 1 : tsum_max(job->plan.terms, 1));
    int width = (int)tsum_max(tsum_min(room, job->plan.kept[0].size), 1);
    if (one_column_decides ||
        finds_bad_key(walker, tsum_count_strips(&job->plan, width), width, false))
        tsum_stop(walker->call, TRUESUM_ERROR_VALUE);
}
