/* Reads a strip's keys, and checks them. */
#include "cpu/groups/groups.h"
#include "cpu/threads.h"

int tsum_columns_per_tile(const tsum_plan *plan) {
    int64_t terms = tsum_lies_in_columns(plan, plan->terms) ? 1 : tsum_max(plan->terms, 1);
    return (int)tsum_max(tsum_min(TSUM_PANEL / terms, plan->kept[0].size), 1);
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
    const tsum_plan *plan = &walker->job->plan;
    tsum_offsets *runs = &walker->workspace->panel_terms;
    int64_t step = tsum_min(tsum_box_limit(TSUM_PANEL) / strip->width, plan->terms);
    reader->walker = walker;
    reader->strip = strip;
    reader->by_rows = strip->width > 1 && tsum_lies_in_columns(plan, plan->terms);
    reader->step = (int)tsum_max(step, 1);
    reader->tile = reader->keys = (tsum_tile){.groups = 1};
    for (int k = 0; k < TSUM_INPUTS; k++) reader->tile.of[k] = open_operand(reader, k, runs->of[k]);
    reader->keys.of[TSUM_X] = open_operand(reader, TSUM_KEYS, runs->of[TSUM_INPUTS]);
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
    const char *keys = tsum_fetch_operand(&(tsum_source){.type = job->groups.type}, &job->formula,
                                          &reader->keys, TSUM_X, leaves, room);
    if (strip->data[TSUM_MASK])
        leaves->read_mask(
            room->keep,
            tsum_fetch_operand(&job->source, &job->formula, tile, TSUM_MASK, leaves, room),
            tile->elements, job->source.mask_inverted);
    return leaves->read_keys(workspace->keys, keys, strip->data[TSUM_MASK] ? room->keep : NULL,
                             tile->elements, &job->groups);
}

typedef struct {
    bool ignores_mask;
    atomic_bool has_bad_key;
} key_check;

static void check_terms(const tsum_walker *walker, void *context, const tsum_strip *given,
                        int64_t begin, int64_t end) {
    key_check *check = context;
    tsum_strip strip = *given;
    if (check->ignores_mask) strip.data[TSUM_MASK] = NULL;
    tsum_reader reader;
    tsum_open_reader(&reader, walker, &strip);
    for (; begin < end && !check->has_bad_key; begin += reader.step) {
        if (!tsum_may_go_on(walker, sizeof walker->workspace->keys)) return;
        if (!tsum_read_keys(&reader, begin, end)) check->has_bad_key = true;
    }
}

static bool finds_bad_key(const tsum_walker *walker, tsum_strips strips, bool ignores_mask) {
    key_check check = {ignores_mask, false};
    int64_t terms = walker->job->plan.terms;
    int threads = tsum_threads_for(strips.count * terms,
                                   (int64_t)strips.width * tsum_type_size(walker->job->groups.type),
                                   walker->threads);
    tsum_share_strips(walker, strips, terms, threads, check_terms, &check);
    return check.has_bad_key;
}

/* One column has every key of slices, so the others matter only if their masks could excuse one. */
void tsum_check_keys(const tsum_walker *walker) {
    const tsum_job *job = walker->job;
    bool one_column_decides = !job->groups.by_element && tsum_masks_slices(job);
    if (!job->groups.by_element && !finds_bad_key(walker, tsum_one_column(0), !one_column_decides))
        return;
    tsum_strips all = tsum_all_strips(&job->plan, tsum_columns_per_tile(&job->plan));
    if (one_column_decides || finds_bad_key(walker, all, false))
        tsum_stop(walker->call, TRUESUM_ERROR_VALUE);
}
