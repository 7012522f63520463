/* Which walk a keyed sum takes, and that any gets launches that can run within the scratch allowed.
 */
#include "core/validate.h"
#include "cuda/select_groups.h"
#include "random.h"

static const tsum_card H100 = {"H100", 9, 0, 132, 50 << 20, 1980000, 2619000, 5120, false};

typedef struct {
    truesum_op op;
    truesum_type type;
    int64_t length, width, groups;
    bool by_element;
    tsum_keyed_walk walk;
} example;

static const example examples[] = {
    {TRUESUM_SUM, TRUESUM_F32, 1 << 24, 1, 16, false, TSUM_SCATTER},
    {TRUESUM_MEAN, TRUESUM_BF16, 1 << 24, 1, 1 << 20, false, TSUM_SCATTER},
    {TRUESUM_SUM, TRUESUM_F64, 1 << 24, 1, 1024, false, TSUM_SCATTER},
    {TRUESUM_SUM, TRUESUM_I64, (int64_t)1 << 33, 1, 1000, false, TSUM_SCATTER},
    {TRUESUM_SUM, TRUESUM_F32, 1000, 16, 100, false, TSUM_SCATTER},
    {TRUESUM_SUM, TRUESUM_F32, 1 << 18, 64, 4096, true, TSUM_SCATTER},
    {TRUESUM_SUM, TRUESUM_F64, 1 << 24, 1, 1 << 23, false, TSUM_GATHER},
    {TRUESUM_SUM, TRUESUM_F32, 1000, 1, 1 << 24, false, TSUM_GATHER},
    {TRUESUM_SUM, TRUESUM_F32, 1 << 20, 64, 1 << 16, false, TSUM_GATHER},
    {TRUESUM_SUM, TRUESUM_BF16, 1 << 15, 2048, 8, false, TSUM_GATHER},
    {TRUESUM_DOT, TRUESUM_F32, 1 << 24, 1, 16, false, TSUM_GATHER},
};

/* Nothing is read, so any address that is far from the others will do. */
static truesum_view view_at(uintptr_t place, truesum_type type, int ndim, const int64_t *shape) {
    return (truesum_view){(void *)(place << 48), type, ndim, shape, NULL, TRUESUM_CUDA, 0, 0};
}

static tsum_job job_of(const example *e) {
    const int64_t shape[] = {e->length, e->width};
    const int64_t out_shape[] = {e->groups, e->width};
    truesum_view x = view_at(1, e->type, 2, shape);
    truesum_view keys = view_at(2, TRUESUM_I64, 1 + e->by_element, shape);
    truesum_view out = view_at(3, TRUESUM_F32, 2, out_shape);
    tsum_job job;
    CHECK_OK(
        tsum_make_job(&(tsum_request){e->op, &x, e->op == TRUESUM_DOT ? &x : NULL, .keys = &keys,
                                      .out = &out, .axes = &(int){0}, .axis_count = 1},
                      &job));
    return job;
}

static void check_grid(tsum_grid grid) {
    CHECK(grid.blocks >= 1 && grid.blocks <= INT32_MAX);
    CHECK(grid.threads >= 1 && grid.threads <= 1024 && grid.shared_bytes <= 47 << 10);
}

static tsum_keyed_walk checked_walk(const example *e) {
    tsum_job job = job_of(e);
    tsum_keyed_selection selection;
    CHECK_OK(tsum_select_groups(&H100, TSUM_FASTER_WALK, &job, &selection));
    if (selection.walk == TSUM_SCATTER) {
        check_grid(tsum_select_round(&H100, &job, 0, &selection));
    } else {
        check_grid(selection.short_grid);
        if (selection.scratch.parts) check_grid(selection.parts_grid);
    }
    int64_t keys = e->length * (e->by_element ? e->width : 1);
    bool has_rows = e->width >= 64 && !e->by_element;
    int64_t allowed = 16 * keys + (has_rows ? 8 : 256 * e->width) * e->groups;
    CHECK((int64_t)selection.scratch.bytes <= (64 << 20) + allowed);
    return selection.walk;
}

static int64_t random_size(int most_bits) {
    return 1 + random_below(1 << random_below(most_bits + 1));
}

int main(void) {
    for (int i = 0; i < COUNT_OF(examples); i++)
        CHECK(checked_walk(&examples[i]) == examples[i].walk);
    for (int i = 0; i < 50000; i++) {
        example e = {TRUESUM_SUM + random_below(5), TRUESUM_BOOL + random_below(TRUESUM_F64),
                     .width = random_size(14), .by_element = one_in(4)};
        e.length = random_size(30) / e.width;
        e.groups = 1 + random_size(30) / e.width;
        checked_walk(&e);
    }
    tsum_job job = job_of(&(example){TRUESUM_DOT, TRUESUM_F32, (int64_t)1 << 31, 1, .groups = 10});
    tsum_keyed_selection selection;
    CHECK_FAILS(tsum_select_groups(&H100, TSUM_FASTER_WALK, &job, &selection), TRUESUM_ERROR_VALUE,
                "fewer than 2^31 keys");
    return 0;
}
