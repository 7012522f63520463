/* An output is certified by its interval; or else finished in integers from its lane, if that lost
 * nothing; or else summed again exactly. */
#include "cpu/panel_finish.h"

#include <math.h>
#include <string.h>

static void wrap_lanes(const tsum_lanes *lanes, int width, bool negate, uint64_t *bits) {
    const double limit = 0x1p63;
    for (int i = 0; i < width; i++) {
        double sum = lanes->head[i];
        double tail = lanes->tail[i];
        bits[i] = TSUM_UNCERTAIN;
        if (lanes->lost[i] != 0 || fabs(sum) >= limit || fabs(tail) >= limit) continue;
        uint64_t total = (uint64_t)(int64_t)sum + (uint64_t)(int64_t)tail;
        bits[i] = negate ? -total : total;
    }
}

/* Returns whether any is uncertain. Those are stored too, and overwritten later. */
static inline __attribute__((always_inline)) bool store_each(char *out, const tsum_line *outputs,
                                                             const uint64_t *bits, size_t size) {
    const tsum_line line = *outputs;
    bool uncertain = false;
    for (int i = 0; i < line.count; i++) uncertain |= bits[i] == TSUM_UNCERTAIN;
    for (int i = 0; i < line.count; i++)
        memcpy(out + tsum_line_offset(&line, TSUM_OUT, i), &bits[i], size);
    return uncertain;
}

static bool store_results(const tsum_job *job, const tsum_line *outputs, const uint64_t *bits) {
    switch (tsum_type_size(job->finish.type)) {
    case 1: return store_each(job->out, outputs, bits, 1);
    case 2: return store_each(job->out, outputs, bits, 2);
    case 4: return store_each(job->out, outputs, bits, 4);
    default: return store_each(job->out, outputs, bits, 8);
    }
}

/* Fails unless the lane tells the exact total. */
static bool finish_from_lane(const tsum_job *job, const tsum_lanes *lanes, int lane, char *out) {
    const double pair[] = {lanes->head[lane], lanes->tail[lane]};
    /* Only float64 terms can overflow a double. Of others, the plain sum shows any special. */
    bool special = !isfinite(pair[0]) && job->source.type != TRUESUM_F64;
    if (!special && lanes->lost[lane] != 0) return false;
    tsum_total total;
    tsum_total_clear(&total);
    tsum_total_add_doubles(&total, (const char *)pair, NULL, special ? 1 : 2);
    if (!special && total.tally.specials) return false;
    total.tally.count = (int64_t)lanes->count[lane];
    if (job->source.kind == TSUM_SQUARE) total.tally.squares = total.tally.count;
    tsum_total_finish(&total, job->finish, out);
    return true;
}

void tsum_finish_panel(const tsum_walker *walker, const tsum_line *outputs, int64_t terms,
                       const int *lengths) {
    const tsum_job *job = walker->job;
    const tsum_lanes *lanes = &walker->workspace->lanes;
    uint64_t *bits = walker->workspace->results;
    bool unrounded = tsum_finish_is_acc(job->finish);
    if (tsum_finish_rounds(job->finish))
        walker->leaves->certify(lanes, outputs->count, job->finish, bits);
    if (job->finish.kind == TSUM_WRAP) wrap_lanes(lanes, outputs->count, job->finish.negate, bits);
    if (!unrounded && !store_results(job, outputs, bits)) return;

    tsum_place again[TSUM_GROUP];
    int count = 0;
    for (int i = 0; i < outputs->count; i++) {
        if (!unrounded && bits[i] != TSUM_UNCERTAIN) continue;
        again[count] = tsum_line_place(outputs, i);
        if (finish_from_lane(job, lanes, i, job->out + again[count].at[TSUM_OUT])) continue;
        if (++count == TSUM_GROUP || lengths) {
            tsum_sum_exactly(walker, again, count, lengths ? lengths[i] : terms);
            count = 0;
        }
    }
    if (count) tsum_sum_exactly(walker, again, count, terms);
}
