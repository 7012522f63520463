/* Reading a scan's terms, as tiles or into exact totals. */
#include "cpu/scan/scan.h"

static const int64_t AT_ORIGIN = 0;

/* Where x is flattened from several axes, each lane's terms are cut into runs of the innermost. */
static void list_runs(const tsum_walker *walker, const tsum_batch *batch, int64_t step,
                      tsum_tile *tile) {
    const tsum_plan *plan = &walker->job->plan;
    const tsum_axis *inner = &plan->summed[0];
    const tsum_axis *outer = &plan->summed[1];
    tsum_scan_room *room = &walker->workspace->scan;
    int count = 0;
    for (int lane = 0; lane < batch->box.count; lane++) {
        int64_t position = batch->first + step + (batch->in_chunks ? lane * batch->length : 0);
        int64_t row = position / inner->size;
        int64_t skipped = position % inner->size;
        int64_t rows_left = 0; /* along the outer axis */
        tsum_place place = {{0}};
        for (int left = tile->width; left > 0; left -= room->widths[count++], skipped = 0) {
            if (rows_left == 0) {
                for (int k = 0; k < TSUM_INPUTS; k++)
                    place.at[k] = batch->in_chunks ? 0 : batch->offsets[k][lane];
                tsum_locate(outer, plan->summed_rank - 1, row, place.at);
                rows_left = outer->size - row % outer->size;
            }
            for (int k = 0; k < TSUM_INPUTS; k++) {
                room->runs[k][count] = place.at[k] + skipped * inner->stride[k];
                place.at[k] += outer->stride[k];
            }
            room->widths[count] = (int)tsum_min(left, inner->size - skipped);
            row++;
            rows_left--;
        }
    }
    tile->groups = count;
    tile->widths = room->widths;
}

const char *tsum_fetch_steps(const tsum_walker *walker, const tsum_batch *batch, int64_t step,
                             int steps) {
    const tsum_source *source = &walker->job->source;
    const tsum_plan *plan = &walker->job->plan;
    const tsum_box *box = &batch->box;
    const char *const data[] = {source->x, source->y, source->mask};
    tsum_tile tile = {box->count, 1, steps, .elements = tsum_lanes_of(batch) * steps};
    if (batch->in_columns)
        tile = (tsum_tile){steps, box->count, box->width, .elements = tile.elements};
    if (plan->summed_rank > 1) list_runs(walker, batch, step, &tile);
    for (int k = 0; k < TSUM_INPUTS; k++) {
        if (!data[k]) continue;
        int64_t stride = plan->summed[0].stride[k];
        int64_t *runs = walker->workspace->scan.runs[k];
        tsum_operand *from = &tile.of[k];
        *from = (tsum_operand){data[k] + box->origin.at[k], runs, &AT_ORIGIN, stride, 0};
        if (tile.widths) continue;
        from->data += (batch->first + step) * stride;
        if (batch->in_columns) {
            for (int i = 0; i < steps; i++) runs[i] = i * stride;
            from->runs = batch->offsets[k];
            from->stride = plan->kept[0].stride[k];
        } else {
            from->groups = batch->offsets[k];
        }
    }
    return tsum_fetch(source, &walker->job->formula, &tile, walker->leaves,
                      &walker->workspace->fetched)
        .x;
}

static int64_t start_offset(const tsum_plan *plan, int64_t scan) {
    int64_t offset = 0;
    for (int a = 0; a < plan->kept_rank; scan /= plan->kept[a++].size)
        offset += scan % plan->kept[a].size * plan->group_strides[a].start;
    return offset;
}

/* A double that is a whole number, modulo 2^64. */
static uint64_t wrap_double(uint64_t bits) {
    tsum_term term = tsum_float_term(bits, tsum_format_of(TRUESUM_F64));
    if (term.exponent >= 64 || term.exponent <= -64) return 0;
    uint64_t size = (uint64_t)(term.exponent < 0 ? term.magnitude >> -term.exponent
                                                 : term.magnitude << term.exponent);
    return term.negative ? -size : size;
}

const char *tsum_fetch_start(const tsum_walker *walker, const tsum_batch *batch, int64_t step,
                             int steps) {
    const tsum_scan_prelude *start = &tsum_scan_job_of(walker)->start;
    const tsum_plan *plan = &walker->job->plan;
    const int64_t lane_stride = plan->group_strides[0].start;
    const int lanes = tsum_lanes_of(batch);
    uint64_t *terms = walker->workspace->scan.high;
    for (int lane = 0, run; lane < lanes; lane += run) {
        int64_t scan = batch->scan + lane;
        const char *at = start->data + start_offset(plan, scan) + step * start->stride;
        run = (int)tsum_min(lanes - lane, plan->kept[0].size - scan % plan->kept[0].size);
        for (int s = 0; s < steps; s++)
            for (int i = 0; i < run; i++)
                terms[s * lanes + lane + i] =
                    tsum_load_bits(at + s * start->stride + i * lane_stride, sizeof(double));
    }
    if (walker->job->finish.kind == TSUM_WRAP)
        for (int i = 0; i < lanes * steps; i++) terms[i] = wrap_double(terms[i]);
    return (const char *)terms;
}

void tsum_total_start(const tsum_walker *walker, tsum_total *total, int64_t scan) {
    const tsum_scan_prelude *start = &tsum_scan_job_of(walker)->start;
    tsum_total_clear(total);
    if (!start->count) return;
    const char *first = start->data + start_offset(&walker->job->plan, scan);
    for (int64_t i = 0; i < start->count && tsum_may_go_on(walker, TSUM_STEP_BYTES); i++) {
        const char *at = first + i * start->stride;
        if (start->type == TRUESUM_ACC)
            tsum_total_add_acc(total, (const truesum_acc *)at);
        else
            tsum_total_add_doubles(total, at, 1);
        total->tally.count = total->tally.squares = 0; /* unused here, so they must not overflow */
    }
}

static void negate(tsum_total *total) {
    for (int i = total->first; i < total->end; i++) total->words[i] = -total->words[i];
    total->tally.specials = tsum_negate_specials(total->tally.specials);
}

void tsum_add_positions(const tsum_walker *walker, tsum_total *total, int64_t scan,
                        tsum_range positions) {
    const tsum_job *job = walker->job;
    tsum_workspace *workspace = walker->workspace;
    truesum_type type = job->source.type;
    tsum_batch lane = {.box = {.width = 1, .count = 1},
                       .offsets = {&AT_ORIGIN, &AT_ORIGIN, &AT_ORIGIN}};
    tsum_locate(job->plan.kept, job->plan.kept_rank, scan, lane.box.origin.at);
    if (job->finish.negate) negate(total); /* t - x is -(-t + x) */
    for (int64_t at = positions.begin; at < positions.end; at += TSUM_SCAN_TILE) {
        int count = (int)tsum_min(positions.end - at, TSUM_SCAN_TILE);
        if (!tsum_may_go_on(walker, count * tsum_term_bytes(&job->source))) return;
        const char *x = tsum_fetch_steps(walker, &lane, at, count);
        tsum_float_context context = {&workspace->bins, workspace->guesses[0],
                                      (uintptr_t)x + TSUM_PREFETCH_DISTANCE};
        if (tsum_is_integer(type))
            walker->leaves->add_integers(total, x, NULL, count, type);
        else
            walker->leaves->add_floats(total, &context, x, count, type);
    }
    if (job->finish.negate) negate(total);
}
