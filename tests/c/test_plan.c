/* The planner alone: a plan visits exactly the positions of its layout, in as few axes as it can.
 */
#include "core/plan.h"
#include "random.h"

enum { MAX_RANK = 5, MAX_SIZE = 4, MAX_POSITIONS = 1024, SIZE = 4 };

typedef struct {
    int64_t at[TSUM_OPERANDS];
} position;

static int compare_positions(const void *a, const void *b) {
    return memcmp(a, b, sizeof(position));
}

/* Mostly dense, in a shuffled order of axes, so that there is something to merge. */
static tsum_layout random_layout(void) {
    tsum_layout layout = {.rank = random_below(MAX_RANK + 1), .element_size = SIZE};
    int64_t steps[TSUM_OPERANDS] = {SIZE, 0, 0, SIZE};
    layout.has_y = one_in(3);
    layout.is_indexed = layout.rank && one_in(6);
    if (layout.has_y) steps[TSUM_Y] = SIZE;
    if (one_in(3)) steps[TSUM_MASK] = 1;
    for (int i = 0, turn = random_below(MAX_RANK); i < layout.rank; i++) {
        int a = (i + turn) % layout.rank;
        tsum_layout_axis *axis = &layout.axes[a];
        int64_t sign = one_in(4) ? -1 : 1;
        axis->size = one_in(30) ? 0 : 1 + random_below(MAX_SIZE);
        layout.is_summed[a] = layout.is_indexed ? a == 0 : one_in(2);
        for (int k = 0; k < (layout.is_summed[a] ? TSUM_OUT : TSUM_OPERANDS); k++) {
            if (one_in(12)) steps[k] *= 2;
            axis->stride[k] =
                k != TSUM_OUT && one_in(12) ? 0 : (one_in(12) ? -sign : sign) * steps[k];
            steps[k] *= axis->size ? axis->size : 1;
        }
    }
    return layout;
}

static int list_layout(const tsum_layout *layout, position *positions) {
    int count = 1;
    positions[0] = (position){{0}};
    for (int a = 0; a < layout->rank; a++) {
        for (int i = count; i < count * layout->axes[a].size; i++)
            for (int k = 0; k < TSUM_OPERANDS; k++)
                positions[i].at[k] = positions[i - count].at[k] + layout->axes[a].stride[k];
        count *= (int)layout->axes[a].size;
    }
    return count;
}

static void check_same_positions(const tsum_layout *layout, const tsum_plan *plan) {
    static position wanted[MAX_POSITIONS];
    static position visited[MAX_POSITIONS];
    int count = list_layout(layout, wanted);
    CHECK(plan->outputs * plan->terms == count);
    for (int i = 0; i < count; i++) {
        memcpy(visited[i].at, plan->origin, sizeof(position));
        tsum_locate(plan->kept, plan->kept_rank, i / plan->terms, visited[i].at);
        tsum_locate(plan->summed, plan->summed_rank, i % plan->terms, visited[i].at);
    }
    qsort(wanted, (size_t)count, sizeof *wanted, compare_positions);
    qsort(visited, (size_t)count, sizeof *visited, compare_positions);
    CHECK(memcmp(wanted, visited, (size_t)count * sizeof *wanted) == 0);
}

static void check_ordered_and_merged(const tsum_axis *axes, int rank, int64_t total) {
    int64_t product = 1;
    CHECK(rank >= 1);
    for (int a = 0; a < rank; a++) {
        product *= axes[a].size;
        CHECK(axes[a].stride[TSUM_X] >= 0 && (axes[a].size > 1 || rank == 1));
        if (a == 0) continue;
        int64_t inner = axes[a - 1].stride[TSUM_X];
        CHECK(axes[a].stride[TSUM_X] == 0 || (inner != 0 && inner <= axes[a].stride[TSUM_X]));
        bool continues = true;
        for (int k = 0; k < TSUM_OPERANDS; k++)
            continues &= axes[a].stride[k] == axes[a - 1].stride[k] * axes[a - 1].size;
        CHECK(!continues);
    }
    CHECK(product == total);
}

static void test_properties(void) {
    for (int i = 0; i < 20000; i++) {
        tsum_layout layout = random_layout();
        tsum_plan plan;
        tsum_make_plan(&layout, &plan);
        check_same_positions(&layout, &plan);
        check_ordered_and_merged(plan.kept, plan.kept_rank, plan.outputs);
        if (layout.is_indexed)
            CHECK(plan.summed_rank == 1 && !memcmp(plan.summed, layout.axes, sizeof(tsum_axis)));
        else
            check_ordered_and_merged(plan.summed, plan.summed_rank, plan.terms);
    }
}

static void test_dense_in_any_order_is_flat(void) {
    tsum_layout layout = {.rank = 60, .element_size = 1};
    tsum_plan plan;
    int64_t origin = 0;
    for (int a = 0; a < layout.rank; a++) {
        int64_t stride = (int64_t)1 << (a * 7 % layout.rank);
        layout.is_summed[a] = true;
        layout.axes[a] = (tsum_layout_axis){2, {a % 3 ? stride : -stride}};
        if (a % 3 == 0) origin -= stride;
    }
    tsum_make_plan(&layout, &plan);
    CHECK(plan.outputs == 1 && plan.summed_rank == 1 && plan.summed[0].stride[TSUM_X] == 1 &&
          plan.terms == (int64_t)1 << 60 && plan.origin[TSUM_X] == origin);
}

int main(void) {
    test_properties();
    test_dense_in_any_order_is_flat();
    return 0;
}
