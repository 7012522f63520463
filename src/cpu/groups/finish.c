/* From the lanes of a batch of groups to their outputs, and the outputs of empty groups. */
#include <string.h>

#include "cpu/groups/groups.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

static int64_t group_of(const tsum_batch *batch, int index) {
    return batch->list ? batch->list[index] : batch->first + index;
}

/* Where the batch lies in out or in start, as the x of a tile whose groups have one run each. */
static tsum_tile locate_batch(const tsum_walker *walker, const tsum_batch *batch, int operand) {
    static const int64_t one_run = 0;
    const tsum_strip *strip = batch->strip;
    int64_t *groups = walker->workspace->outputs.of[TSUM_OUT];
    int64_t down = strip->down[operand];
    int64_t stride = strip->width == 1 ? down : strip->across[operand];
    int lanes = batch->count * strip->width;
    bool is_one_run = !batch->list && down == stride * strip->width;
    tsum_tile tile = {is_one_run ? 1 : batch->count, 1, is_one_run ? lanes : strip->width,
                      .elements = lanes,
                      .of = {{strip->data[operand], groups, &one_run, stride, 0}}};
    for (int i = 0; i < tile.groups; i++) groups[i] = group_of(batch, i) * down;
    return tile;
}

/* Returns a dense copy of the starts. Floats are added to the lanes, which hold bounded results. */
static const char *add_starts(const tsum_walker *walker, const tsum_batch *batch) {
    static const int64_t zero = 0;
    truesum_type type = walker->job->finish.type;
    char *starts = walker->workspace->fetched.gathered[TSUM_X];
    tsum_tile tile = locate_batch(walker, batch, TSUM_START);
    walker->leaves->gather(starts, &tile, TSUM_X, tsum_type_size(type));
    if (!tsum_is_float(type)) return starts;
    tsum_tile dense = {1, 1, tile.elements, .elements = tile.elements,
                       .of = {{starts, &zero, &zero, tsum_type_size(type), 0}}};
    tsum_addition how = {type, TSUM_VALUE,
                         type == TRUESUM_F64 ? TSUM_HEAD_AND_TAIL : TSUM_TAIL_ALONE,
                         .pitch = dense.width};
    walker->leaves->add_tile(&walker->workspace->lanes, &dense, &how);
    return starts;
}

static uint64_t result_of_nothing(tsum_finish finish) {
    return finish.kind == TSUM_DIVIDE ? tsum_nan_bits(tsum_format_of(finish.type)) : 0;
}

/* An accumulator's result only says whether its lane is exact. */
static int settle_accumulators(tsum_workspace *workspace, int count) {
    int left = 0;
    tsum_round_upward(false);
    for (int lane = 0; lane < count; lane++)
        if (!tsum_lane_is_exact(&workspace->lanes, lane)) workspace->unsettled[left++] = lane;
    return left;
}

int tsum_settle_batch(const tsum_walker *walker, const tsum_batch *batch) {
    const tsum_job *job = walker->job;
    const tsum_leaves *leaves = walker->leaves;
    const tsum_finish finish = job->finish;
    tsum_workspace *workspace = walker->workspace;
    tsum_lanes *lanes = &workspace->lanes;
    uint64_t *results = workspace->results;
    int count = batch->count * batch->strip->width;
    if (tsum_finish_is_acc(finish)) return settle_accumulators(workspace, count);
    if (tsum_finish_rounds(finish))
        leaves->bound_results(lanes, count, finish, -1, batch->arithmetic);
    const char *starts = job->groups.start ? add_starts(walker, batch) : NULL;
    tsum_round_upward(false);

    /* A float64 start is a term that can overflow. */
    truesum_type widest = starts && finish.type == TRUESUM_F64 ? TRUESUM_F64 : job->source.type;
    bool any_left = leaves->certify(results, lanes, count, finish, widest);
    if (!any_left && !(starts && (batch->may_be_empty || finish.kind == TSUM_WRAP))) return 0;
    int left = 0;
    for (int lane = 0; any_left && lane < count; lane++) {
        workspace->unsettled[left] = lane;
        left +=
            results[lane] == TSUM_UNCERTAIN && !(batch->may_be_empty && lanes->whole[lane] == 0);
    }
    if (starts)
        leaves->apply_starts(results, starts, batch->may_be_empty ? lanes->whole : NULL, count,
                             finish);
    else
        for (int lane = 0; lane < count; lane++)
            if (results[lane] == TSUM_UNCERTAIN) results[lane] = result_of_nothing(finish);
    return left;
}

void tsum_write_batch(const tsum_walker *walker, const tsum_batch *batch) {
    const tsum_job *job = walker->job;
    const tsum_lanes *lanes = &walker->workspace->lanes;
    const int width = batch->strip->width;
    if (!tsum_finish_is_acc(job->finish)) {
        tsum_tile tile = locate_batch(walker, batch, TSUM_OUT);
        walker->leaves->scatter(tile.of, tile.groups, tile.width, walker->workspace->results,
                                tsum_type_size(job->finish.type));
        return;
    }
    for (int lane = 0; lane < batch->count * width; lane++)
        if (tsum_lane_is_exact(lanes, lane))
            tsum_finish_accumulator(job, lanes, lane, lanes->whole[lane],
                                    tsum_output_at(batch->strip, TSUM_OUT,
                                                   group_of(batch, lane / width), lane % width));
}

/* Gives each output of the batch its start, or else the result of no terms. */
static void write_empty_batch(const tsum_walker *walker, const tsum_batch *batch) {
    const tsum_job *job = walker->job;
    tsum_workspace *workspace = walker->workspace;
    int count = batch->count * batch->strip->width;
    if (tsum_finish_is_acc(job->finish)) {
        tsum_clear_lanes(&workspace->lanes, 0, count);
    } else if (job->groups.start) {
        char *starts = workspace->fetched.gathered[TSUM_X];
        tsum_tile tile = locate_batch(walker, batch, TSUM_START);
        walker->leaves->gather(starts, &tile, TSUM_X, tsum_type_size(job->finish.type));
        memset(workspace->results, job->finish.kind == TSUM_WRAP ? 0 : 0xFF,
               (size_t)count * sizeof(uint64_t));
        walker->leaves->apply_starts(workspace->results, starts, NULL, count, job->finish);
    }
    tsum_write_batch(walker, batch);
}

typedef struct {
    const tsum_order *order;
    int width;
    int64_t first_strip;
} empty_walk;

/* The items are the groups, for one strip after another. */
static void write_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const empty_walk *walk = context;
    const tsum_order *order = walk->order;
    const int64_t groups = walker->job->groups.count;
    int64_t *list = walker->workspace->batch_keys;
    for (int64_t i = 0, count = tsum_min((end - begin) * walk->width, TSUM_PANEL); i < count; i++)
        walker->workspace->results[i] = result_of_nothing(walker->job->finish);
    for (int64_t index = begin / groups; index * groups < end; index++) {
        tsum_strip strip = tsum_strip_at(walker->job, walk->width, walk->first_strip + index);
        int64_t group = tsum_max(begin - index * groups, 0);
        int64_t last = tsum_min(end - index * groups, groups);
        int64_t entry = tsum_first_entry_from(order, 0, group);
        while (group < last) {
            tsum_batch batch = {&strip, .list = list};
            for (; group < last && batch.count < TSUM_PANEL / strip.width; group++) {
                if (entry < order->count && tsum_key_at(order, entry) == group)
                    entry = tsum_end_of_group(order, entry);
                else
                    list[batch.count++] = group;
            }
            if (!tsum_may_go_on(walker, (int64_t)TSUM_PANEL * TSUM_KEYED_TERM_BYTES)) return;
            write_empty_batch(walker, &batch);
        }
    }
}

void tsum_write_empty_groups(const tsum_walker *walker, const tsum_order *order, int width,
                             int64_t first, int64_t count) {
    const tsum_job *job = walker->job;
    if (job->groups.start == job->out) return;
    empty_walk walk = {order, width, first};
    int64_t items = count * job->groups.count;
    int64_t row_bytes = (int64_t)width * tsum_type_size(job->finish.type);
    tsum_parallel_for(walker, items, tsum_threads_for(items, row_bytes, walker->threads),
                      write_share, &walk);
}
