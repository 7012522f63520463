/* Numbers a job's keys, its buckets and their width. */
#include <stdlib.h>

#include "cuda/select.h"
#include "cuda/select_groups.h"

typedef struct {
    int rank;
    tsum_layout_axis axes[TSUM_SPACE_AXES];
} axis_list;

/* Keeps the list in the order of one operand's strides, with those that are 0 last. */
static void insert_axis(axis_list *list, tsum_layout_axis axis, int operand) {
    if (axis.size == 1) return;
    uint64_t order = (uint64_t)llabs(axis.stride[operand]) - 1;
    int a = list->rank++;
    for (; a > 0 && (uint64_t)llabs(list->axes[a - 1].stride[operand]) - 1 > order; a--)
        list->axes[a] = list->axes[a - 1];
    list->axes[a] = axis;
}

static void number_positions(const axis_list *list, tsum_space *space) {
    int64_t count = 1;
    *space = (tsum_space){.rank = list->rank};
    for (int a = 0; a < list->rank; a++) {
        const tsum_layout_axis *axis = &list->axes[a];
        space->axes[a].below = tsum_make_divisor(count);
        /* A step along this axis takes the place of a whole line of the one below. */
        for (int k = 0; k < TSUM_ALL_OPERANDS; k++)
            space->axes[a].stride[k] =
                axis->stride[k] - (a ? axis[-1].size * axis[-1].stride[k] : 0);
        count *= axis->size;
    }
    space->count = (uint32_t)count;
}

static tsum_layout_axis kept_axis(const tsum_plan *plan, int a) {
    tsum_layout_axis axis = {
        plan->kept[a].size,
        {[TSUM_KEYS] = plan->group_strides[a].keys, [TSUM_START] = plan->group_strides[a].start}};
    for (int k = 0; k < TSUM_OPERANDS; k++) axis.stride[k] = plan->kept[a].stride[k];
    return axis;
}

/* Buckets follow the output through memory. Keys follow themselves, or x if that is read with them.
 */
static void lay_out_spaces(const tsum_job *job, tsum_keyed_walk walk, int64_t terms,
                           tsum_keyed_job *keyed) {
    const tsum_groups *groups = &job->groups;
    axis_list buckets = {0};
    axis_list width = {0};
    axis_list keys = {0};
    insert_axis(
        &buckets,
        (tsum_layout_axis){groups->count,
                           {[TSUM_OUT] = groups->out_stride, [TSUM_START] = groups->start_stride}},
        TSUM_OUT);
    for (int a = 0; a < job->plan.kept_rank; a++) {
        if (tsum_is_width(job, walk, a))
            insert_axis(&width, kept_axis(&job->plan, a), TSUM_X);
        else
            insert_axis(&buckets, kept_axis(&job->plan, a), TSUM_OUT);
    }

    int leader = walk == TSUM_SCATTER ? TSUM_X : TSUM_KEYS;
    const int64_t *step = job->plan.summed[0].stride;
    insert_axis(&keys,
                (tsum_layout_axis){terms,
                                   {[TSUM_X] = step[TSUM_X],
                                    [TSUM_MASK] = step[TSUM_MASK],
                                    [TSUM_KEYS] = groups->key_stride,
                                    [TSUM_ROW] = 1}},
                leader);
    int64_t below = 1;
    for (int a = 0; a < buckets.rank; below *= buckets.axes[a++].size) {
        tsum_layout_axis axis = buckets.axes[a];
        /* No two axes of an output have one stride, since its elements would overlap. */
        bool is_groups = groups->count > 1 && axis.stride[TSUM_OUT] == groups->out_stride;
        axis.stride[TSUM_BUCKET] = below;
        axis.stride[TSUM_ROW] = 0;
        if (is_groups)
            keyed->buckets_per_key = (uint32_t)below;
        else
            insert_axis(&keys, axis, leader);
    }
    number_positions(&keys, &keyed->key_space);
    number_positions(&buckets, &keyed->buckets);
    number_positions(&width, &keyed->width);
}

static uint64_t stride_bits(const tsum_space *space, int operand) {
    uint64_t bits = 0;
    for (int a = 0; a < space->rank; a++) bits |= (uint64_t)space->axes[a].stride[operand];
    return bits;
}

static const char *advance(const char *data, int64_t bytes) { return data ? data + bytes : NULL; }

void tsum_make_keyed_job(const tsum_job *job, tsum_keyed_walk walk, int64_t first, int64_t terms,
                         tsum_keyed_job *keyed) {
    const tsum_groups *groups = &job->groups;
    const int64_t *step = job->plan.summed[0].stride;
    keyed->source = job->source;
    keyed->source.x = advance(job->source.x, first * step[TSUM_X]);
    keyed->source.mask = advance(job->source.mask, first * step[TSUM_MASK]);
    keyed->keys = advance(groups->keys, first * groups->key_stride);
    keyed->finish = job->finish;
    keyed->start = groups->start;
    keyed->out = job->out;
    keyed->buckets_per_key = 0;
    lay_out_spaces(job, walk, terms, keyed);

    keyed->key_size = tsum_type_size(groups->type);
    keyed->key_limit = (uint64_t)groups->count;
    if (tsum_is_signed_integer(groups->type) && keyed->key_size < 8)
        keyed->key_limit =
            (uint64_t)tsum_min(groups->count, (int64_t)1 << (8 * keyed->key_size - 1));
    keyed->is_aligned = tsum_is_aligned(job);
    keyed->has_aligned_keys =
        (((uintptr_t)keyed->keys | stride_bits(&keyed->key_space, TSUM_KEYS)) &
         (uint64_t)(keyed->key_size - 1)) == 0;
    keyed->masks_keys = job->source.mask && stride_bits(&keyed->width, TSUM_MASK) == 0;
}
