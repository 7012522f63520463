#include "core/plan.h"

static void reverse(tsum_layout_axis *axis, int64_t origin[TSUM_ALL_OPERANDS]) {
    for (int k = 0; k < TSUM_ALL_OPERANDS; k++) {
        origin[k] += (axis->size - 1) * axis->stride[k];
        axis->stride[k] = -axis->stride[k];
    }
}

/* A stride of 0 wraps round to the largest key. */
static uint64_t order_key(const tsum_layout_axis *axis) {
    return (uint64_t)axis->stride[TSUM_X] - 1;
}

static void insert_in_order(tsum_layout_axis *axes, int count, tsum_layout_axis axis) {
    for (; count > 0 && order_key(&axes[count - 1]) >= order_key(&axis); count--)
        axes[count] = axes[count - 1];
    axes[count] = axis;
}

static bool continues(const tsum_layout_axis *inner, const tsum_layout_axis *outer) {
    for (int k = 0; k < TSUM_ALL_OPERANDS; k++) {
        int64_t span;
        if (__builtin_mul_overflow(inner->stride[k], inner->size, &span) ||
            span != outer->stride[k])
            return false;
    }
    return true;
}

static int merge_neighbours(tsum_layout_axis *axes, int count) {
    int last = 0;
    for (int a = 1; a < count; a++) {
        if (continues(&axes[last], &axes[a]))
            axes[last].size *= axes[a].size;
        else
            axes[++last] = axes[a];
    }
    return last + 1;
}

/* Collects the summed or the kept axes, and returns the product of their sizes. */
static int64_t collect(const tsum_layout *layout, bool summed, tsum_layout_axis *axes, int *rank,
                       int64_t origin[TSUM_ALL_OPERANDS]) {
    int count = 0;
    int64_t total = 1;
    for (int a = 0; a < layout->rank; a++) {
        tsum_layout_axis axis = layout->axes[a];
        if (layout->is_summed[a] != summed) continue;
        if (summed && layout->is_indexed) {
            axes[0] = axis;
            *rank = 1;
            return axis.size;
        }
        total *= axis.size;
        if (axis.size <= 1) continue;
        if (axis.stride[TSUM_X] < 0) reverse(&axis, origin);
        insert_in_order(axes, count++, axis);
    }
    if (total <= 1) {
        int64_t step = summed ? layout->element_size : 0;
        axes[0] = (tsum_layout_axis){total, {[TSUM_X] = step, [TSUM_Y] = layout->has_y ? step : 0}};
        count = 1;
    }
    *rank = merge_neighbours(axes, count);
    return total;
}

static tsum_axis common_part(const tsum_layout_axis *axis) {
    tsum_axis part = {.size = axis->size};
    for (int k = 0; k < TSUM_OPERANDS; k++) part.stride[k] = axis->stride[k];
    return part;
}

void tsum_make_plan(const tsum_layout *layout, tsum_plan *plan) {
    tsum_layout_axis axes[TSUM_MAX_AXES];
    for (int k = 0; k < TSUM_ALL_OPERANDS; k++) plan->origin[k] = 0;
    plan->outputs = collect(layout, false, axes, &plan->kept_rank, plan->origin);
    for (int a = 0; a < plan->kept_rank; a++) {
        plan->kept[a] = common_part(&axes[a]);
        plan->group_strides[a] =
            (tsum_group_strides){axes[a].stride[TSUM_KEYS], axes[a].stride[TSUM_START]};
    }
    plan->terms = collect(layout, true, axes, &plan->summed_rank, plan->origin);
    for (int a = 0; a < plan->summed_rank; a++) plan->summed[a] = common_part(&axes[a]);
}
