/* What the walks do to whole sets of lanes, beside adding to them. */
#include <math.h>
#include <string.h>

#include "cpu/panel.h"

void tsum_clear_lanes(tsum_lanes *lanes, int first, int count) {
    size_t bytes = (size_t)count * sizeof(double);
    memset(lanes->head + first, 0, bytes);
    memset(lanes->above + first, 0, bytes);
    memset(lanes->below + first, 0, bytes);
    memset(lanes->whole + first, 0, bytes);
}

void tsum_merge_share(const tsum_walker *walker, tsum_lanes *lanes, int groups, int folds,
                      int width, tsum_arithmetic arithmetic, bool with_counts) {
    const tsum_lanes *share = walker->workspace->share_lanes;
    for (int i = 0; i < tsum_count_totals(&walker->job->formula); i++)
        walker->leaves->merge(&lanes[i], &share[i], groups, folds, width, arithmetic);
    if (with_counts) walker->leaves->merge(lanes, share, groups, folds, width, TSUM_MODULAR);
}

bool tsum_lane_is_exact(const tsum_lanes *lanes, int lane) {
    return isfinite(lanes->head[lane]) && isfinite(lanes->above[lane]) &&
           lanes->above[lane] == -lanes->below[lane];
}

void tsum_finish_accumulator(const tsum_job *job, const tsum_lanes *lanes, int lane, int64_t count,
                             char *out) {
    const double pair[] = {lanes->head[lane], lanes->above[lane]};
    tsum_total total;
    tsum_total_clear(&total);
    tsum_total_add_doubles(&total, (const char *)pair, 2);
    total.tally.count = count;
    if (job->source.kind == TSUM_SQUARE) total.tally.squares = count;
    tsum_total_finish(&total, job->finish, out);
}
