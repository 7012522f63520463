/* Writes outputs, with their starts: from a batch of lanes, from an exact total, or from nothing.
 */
#include <string.h>

#include "core/acc.h"
#include "cpu/finish.h"
#include "cpu/groups/groups.h"
#include "cpu/threads.h"

static int64_t group_of(const tsum_batch *batch, int index) {
    return batch->list ? batch->list[index] : batch->first + index;
}

/* In out or in start. */
static char *output_at(const tsum_strip *strip, int operand, int64_t group, int column) {
    return (char *)strip->data[operand] + group * strip->down[operand] +
           column * strip->across[operand];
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

static const char *copy_starts(const tsum_walker *walker, const tsum_batch *batch) {
    char *starts = walker->workspace->fetched.gathered[TSUM_X];
    tsum_tile tile = locate_batch(walker, batch, TSUM_START);
    walker->leaves->gather(starts, &tile, TSUM_X, tsum_type_size(walker->job->finish.type));
    return starts;
}

/* The lanes are as leaves.bound_results left them: already negated, and with a head for float64. */
static void add_starts(const tsum_walker *walker, const char *starts, int count) {
    static const int64_t zero = 0;
    truesum_type type = walker->job->finish.type;
    tsum_tile tile = {1, 1, count, .elements = count,
                      .of = {{starts, &zero, &zero, tsum_type_size(type), 0}}};
    tsum_addition how = {type, TSUM_VALUE,
                         type == TRUESUM_F64 ? TSUM_HEAD_AND_TAIL : TSUM_TAIL_ALONE,
                         .pitch = count};
    walker->leaves->add_tile(walker->workspace->lanes, &tile, &how);
}

static uint64_t result_of_nothing(tsum_finish finish) {
    return finish.kind == TSUM_DIVIDE ? tsum_nan_bits(tsum_format_of(finish.type)) : 0;
}

static int settle_accumulators(tsum_workspace *workspace, int count) {
    int left = 0;
    tsum_round_upward(false);
    for (int lane = 0; lane < count; lane++)
        if (!tsum_lane_is_exact(workspace->lanes, lane)) workspace->unsettled[left++] = lane;
    return left;
}

/* An empty group needs no second look, even if its lane is uncertain. */
static int list_unsettled(tsum_workspace *workspace, bool may_be_empty, int count) {
    int left = 0;
    for (int lane = 0; lane < count; lane++) {
        workspace->unsettled[left] = lane;
        bool is_empty = may_be_empty && workspace->lanes->whole[lane] == 0;
        left += (workspace->results[lane] == TSUM_UNCERTAIN) & !is_empty;
    }
    return left;
}

static int settle_expansions(const tsum_walker *walker, const tsum_batch *batch, int count) {
    const tsum_job *job = walker->job;
    tsum_workspace *workspace = walker->workspace;
    tsum_round_upward(false);
    memset(workspace->results, 0, (size_t)count * sizeof *workspace->results);
    tsum_expanded found =
        walker->leaves->expand(workspace->results, workspace->lanes, count, job->finish.negate,
                               job->source.type == TRUESUM_F64, batch->arithmetic);
    tsum_need_parts(job, found.parts);
    return found.uncertain ? list_unsettled(workspace, false, count) : 0;
}

int tsum_settle_batch(const tsum_walker *walker, const tsum_batch *batch) {
    const tsum_job *job = walker->job;
    const tsum_leaves *leaves = walker->leaves;
    const tsum_finish finish = job->finish;
    tsum_lanes *lanes = walker->workspace->lanes;
    uint64_t *results = walker->workspace->results;
    int count = batch->count * batch->strip->width;
    if (job->expansion.parts) return settle_expansions(walker, batch, count);
    if (tsum_finish_is_acc(finish)) return settle_accumulators(walker->workspace, count);
    const bool has_start = job->groups.start != NULL;
    const char *starts = has_start ? copy_starts(walker, batch) : NULL;
    if (finish.kind != TSUM_WRAP) {
        leaves->bound_results(lanes, count, finish, -1, batch->arithmetic);
        if (has_start) add_starts(walker, starts, count);
    }
    tsum_round_upward(false);

    /* A float64 start is a term that can overflow. */
    truesum_type widest = has_start && finish.type == TRUESUM_F64 ? TRUESUM_F64 : job->source.type;
    const int64_t *counts = batch->may_be_empty ? lanes->whole : NULL;
    bool is_certain = leaves->certify(results, lanes, count, finish, widest == TRUESUM_F64) == 0;
    int left = is_certain ? 0 : list_unsettled(walker->workspace, batch->may_be_empty, count);
    if (has_start && (!is_certain || counts || finish.kind == TSUM_WRAP))
        leaves->apply_starts(results, starts, counts, count, finish);
    const uint64_t nothing = result_of_nothing(finish);
    for (int lane = 0; !has_start && !is_certain && lane < count; lane++)
        results[lane] = results[lane] == TSUM_UNCERTAIN ? nothing : results[lane];
    return left;
}

/* `to` is the job's output, or something that lies as it does. */
static void store(const tsum_walker *walker, const tsum_batch *batch, const char *to,
                  const void *results) {
    tsum_tile tile = locate_batch(walker, batch, TSUM_OUT);
    tile.of->data = to + (tile.of->data - walker->job->out);
    walker->leaves->scatter(tile.of, tile.groups, tile.width, results,
                            tsum_type_size(walker->job->finish.type));
}

void tsum_write_batch(const tsum_walker *walker, const tsum_batch *batch) {
    const tsum_job *job = walker->job;
    const tsum_lanes *lanes = walker->workspace->lanes;
    const int width = batch->strip->width;
    const tsum_expansion *expansion = &job->expansion;
    if (expansion->parts) {
        store(walker, batch, job->out, lanes->head);
        if (expansion->parts > 1)
            store(walker, batch, job->out + expansion->part_stride, lanes->above);
        if (expansion->counts) store(walker, batch, expansion->counts, lanes->whole);
        return;
    }
    if (!tsum_finish_is_acc(job->finish)) {
        store(walker, batch, job->out, walker->workspace->results);
        return;
    }
    for (int lane = 0; lane < batch->count * width; lane++)
        if (tsum_lane_is_exact(lanes, lane))
            tsum_finish_accumulator(
                job, lanes, lane, lanes->whole[lane],
                output_at(batch->strip, TSUM_OUT, group_of(batch, lane / width), lane % width));
}

void tsum_write_total(const tsum_job *job, tsum_total *total, const tsum_strip *strip,
                      int64_t group, int column) {
    truesum_type type = job->finish.type;
    char *out = output_at(strip, TSUM_OUT, group, column);
    if (job->groups.start) {
        uint64_t bits = tsum_load_bits(output_at(strip, TSUM_START, group, column),
                                       (int)tsum_min(tsum_type_size(type), sizeof bits));
        if (total->tally.count == 0) {
            tsum_store_bits(out, bits, type);
            return;
        }
        /* The start is negated with the total, so that cancels out. */
        tsum_term start = tsum_is_float(type) ? tsum_float_term(bits, tsum_format_of(type))
                                              : tsum_integer_term(bits, type);
        start.negative ^= job->finish.negate;
        if (job->finish.negate) start.special = tsum_negate_specials(start.special);
        tsum_total_add_term(total, start);
    }
    tsum_finish_output(job, total, (tsum_place){{[TSUM_OUT] = out - job->out}});
}

/* Without a start, the results that are there already serve. */
static void write_empty_batch(const tsum_walker *walker, const tsum_batch *batch) {
    static const int64_t no_terms[TSUM_PANEL];
    const tsum_job *job = walker->job;
    uint64_t *results = walker->workspace->results;
    int count = batch->count * batch->strip->width;
    if (tsum_finish_is_acc(job->finish)) tsum_clear_lanes(walker->workspace->lanes, 0, count);
    if (job->groups.start) {
        memset(results, 0, (size_t)count * sizeof *results);
        walker->leaves->apply_starts(results, copy_starts(walker, batch), no_terms, count,
                                     job->finish);
    }
    tsum_write_batch(walker, batch);
}

static void write_gaps(const tsum_walker *walker, void *context, const tsum_strip *strip,
                       int64_t group, int64_t end) {
    const tsum_order *order = context;
    const int capacity = (int)tsum_min(TSUM_PANEL / strip->width, end - group);
    const uint64_t nothing = result_of_nothing(walker->job->finish);
    for (int lane = 0; lane < capacity * strip->width; lane++)
        walker->workspace->results[lane] = nothing;
    for (int64_t entry = tsum_first_entry_from(order, 0, group); group < end;) {
        int64_t gap_end = entry < order->count ? tsum_min(tsum_key_at(order, entry), end) : end;
        tsum_batch batch = {strip, .first = group, (int)tsum_min(gap_end - group, capacity)};
        if (!tsum_may_go_on(walker,
                            batch.count * strip->width * TSUM_KEYED_TERM_BYTES + TSUM_STEP_BYTES))
            return;
        if (batch.count)
            write_empty_batch(walker, &batch);
        else
            entry = tsum_end_of_group(order, entry);
        group += tsum_max(batch.count, 1);
    }
}

void tsum_write_empty_groups(const tsum_walker *walker, const tsum_order *order,
                             tsum_strips strips) {
    const tsum_job *job = walker->job;
    if (job->groups.start == job->out) return;
    int threads =
        tsum_threads_for(strips.count * job->groups.count,
                         (int64_t)strips.width * tsum_type_size(job->finish.type), walker->threads);
    tsum_share_strips(walker, strips, job->groups.count, threads, write_gaps, (void *)order);
}
