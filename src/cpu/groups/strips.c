/* Cuts the columns into strips, and shares those among threads. */
#include "cpu/groups/groups.h"
#include "cpu/pool.h"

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

typedef struct {
    tsum_strips strips;
    int64_t length;
    tsum_strip_task *task;
    void *context;
} strip_loop;

static void run_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const strip_loop *loop = context;
    for (int64_t index = begin / loop->length;
         index * loop->length < end && !tsum_is_stopped(walker); index++) {
        tsum_strip strip =
            tsum_strip_at(walker->job, loop->strips.width, loop->strips.first + index);
        int64_t before = index * loop->length;
        loop->task(walker, loop->context, &strip, tsum_max(begin - before, 0),
                   tsum_min(end - before, loop->length));
    }
}

void tsum_share_strips(const tsum_walker *walker, tsum_strips strips, int64_t length, int threads,
                       tsum_strip_task *task, void *context) {
    strip_loop loop = {strips, length, task, context};
    if (length) tsum_parallel_for(walker, strips.count * length, threads, run_share, &loop);
}
