/* Which walk a shape takes on each kind of card, and that any shape gets a launch that can run. */
#include "core/scan.h"
#include "cuda/select_scan.h"
#include "random.h"

static const tsum_card H100 = {"H100", 9, 0, 132, 50 << 20, 1980000, 2619000, 5120, false};
static const tsum_card L4 = {"L4", 8, 9, 58, 48 << 20, 2040000, 6251000, 192, true};

enum { MAX_RANK = 4, SEGMENTS = 1000 };
enum { MASKED = 1, SEGMENTED = 2, INTO_ACCS = 4, ODD_ADDRESS = 8 };

/* A dense array. In `axes`, S marks a summed axis and K a kept one. */
typedef struct {
    const tsum_card *card;
    truesum_op op;
    truesum_type type;
    int64_t shape[MAX_RANK];
    const char *axes;
    int traits;
    tsum_walk walk;
} example;

static const example examples[] = {
    {&H100, TRUESUM_SUM, TRUESUM_F32, {52428800}, "S", 0, TSUM_WALK_FLAT},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {4096}, "S", 0, TSUM_WALK_ONE_BLOCK},
    {&L4, TRUESUM_SUM, TRUESUM_F32, {4096}, "S", 0, TSUM_WALK_FLAT},
    {&H100, TRUESUM_DOT, TRUESUM_F64, {1 << 20}, "S", 0, TSUM_WALK_FLAT},
    {&H100, TRUESUM_SUM, TRUESUM_U8, {1 << 20}, "S", 0, TSUM_WALK_FLAT},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {1 << 20}, "S", INTO_ACCS, TSUM_WALK_FLAT},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {64, 1 << 20}, "KS", 0, TSUM_WALK_FLAT},
    {&H100, TRUESUM_MEAN, TRUESUM_F32, {8, 4096}, "KS", 0, TSUM_WALK_ONE_BLOCK},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {1 << 19, 128}, "KS", 0, TSUM_WALK_RUNS},
    {&H100, TRUESUM_NORM, TRUESUM_F32, {1 << 24, 3}, "KS", 0, TSUM_WALK_COLUMNS},
    {&H100, TRUESUM_SUM, TRUESUM_BF16, {16384, 4096}, "SK", 0, TSUM_WALK_COLUMNS},
    {&H100, TRUESUM_SUM, TRUESUM_F64, {16384, 4096}, "SK", 0, TSUM_WALK_COLUMNS},
    {&H100, TRUESUM_MEAN, TRUESUM_F32, {512, 2048, 49}, "SKS", 0, TSUM_WALK_RUNS},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {1 << 18, 256}, "KS", MASKED, TSUM_WALK_RUNS},
    {&H100, TRUESUM_SUM, TRUESUM_BF16, {64, 4096}, "KS", MASKED, TSUM_WALK_ONE_BLOCK},
    {&H100, TRUESUM_MEAN, TRUESUM_F32, {1 << 26}, "S", MASKED, TSUM_WALK_RUNS},
    {&H100, TRUESUM_NORM, TRUESUM_F64, {1 << 26}, "S", 0, TSUM_WALK_RUNS},
    {&H100, TRUESUM_SUM, TRUESUM_C64, {8192, 4096}, "KS", 0, TSUM_WALK_COLUMNS},
    {&H100, TRUESUM_SUM, TRUESUM_BOOL, {16384, 4096}, "SK", 0, TSUM_WALK_COLUMNS},
    {&H100, TRUESUM_SUM, TRUESUM_I64, {1 << 19, 128}, "KS", 0, TSUM_WALK_RUNS},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {512, 768}, "SK", 0, TSUM_WALK_RUNS},
    {&H100, TRUESUM_DOT, TRUESUM_I32, {4096, 128}, "KS", 0, TSUM_WALK_GENERAL},
    {&L4, TRUESUM_SUM, TRUESUM_BF16, {16384, 4096}, "SK", 0, TSUM_WALK_COLUMNS},
    {&L4, TRUESUM_SUM, TRUESUM_F64, {16384, 4096}, "SK", 0, TSUM_WALK_GENERAL},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {1 << 16}, "S", SEGMENTED, TSUM_WALK_SHORT_SEGMENTS},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {1 << 26}, "S", SEGMENTED, TSUM_WALK_BLOCK_SEGMENTS},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {1 << 19, 128}, "SK", SEGMENTED, TSUM_WALK_COLUMNS},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {4096, 128}, "SK", INTO_ACCS, TSUM_WALK_GENERAL},
    {&H100, TRUESUM_SUM, TRUESUM_F32, {1 << 20}, "S", ODD_ADDRESS, TSUM_WALK_GENERAL},
    {&H100, TRUESUM_VAR, TRUESUM_F32, {1 << 26}, "S", 0, TSUM_WALK_RUNS},
    {&H100, TRUESUM_STD, TRUESUM_F64, {16384, 4096}, "SK", 0, TSUM_WALK_COLUMNS},
    {&H100, TRUESUM_AVERAGE, TRUESUM_BF16, {64, 1 << 20}, "KS", 0, TSUM_WALK_RUNS},
    {&H100, TRUESUM_AVERAGE, TRUESUM_F32, {64, 1 << 20}, "SK", 0, TSUM_WALK_RUNS},
    {&H100, TRUESUM_DOT, TRUESUM_C64, {1 << 25}, "S", 0, TSUM_WALK_RUNS},
    {&H100, TRUESUM_DOT, TRUESUM_C128, {1 << 30}, "S", 0, TSUM_WALK_GENERAL},
    {&H100, TRUESUM_VAR, TRUESUM_I32, {4096, 128}, "KS", 0, TSUM_WALK_GENERAL},
    {&H100, TRUESUM_SUM, TRUESUM_ACC, {8, 100}, "SK", 0, TSUM_WALK_MERGE},
};

/* Nothing is read, so any address that is far from the others will do. */
static truesum_view view_at(uintptr_t place, truesum_type type, int ndim, const int64_t *shape) {
    return (truesum_view){(void *)(place << 40), type, ndim, shape, NULL, TRUESUM_CUDA, 0, 0};
}

static tsum_job job_of(const example *e) {
    static const int64_t bounds = SEGMENTS + 1;
    int ndim = (int)strlen(e->axes);
    int axes[MAX_RANK];
    int64_t out_shape[MAX_RANK];
    tsum_request request = {.op = e->op, .axes = axes};
    for (int a = 0; a < ndim; a++) {
        out_shape[a] = e->axes[a] == 'K' ? e->shape[a] : e->traits & SEGMENTED ? SEGMENTS : 1;
        if (e->axes[a] == 'S') axes[request.axis_count++] = a;
    }
    truesum_type result = tsum_is_complex(e->type) ? e->type : TRUESUM_F32;
    truesum_view x = view_at(1, e->type, ndim, e->shape);
    truesum_view mask = view_at(2, TRUESUM_BOOL, ndim, e->shape);
    truesum_view offsets = view_at(3, TRUESUM_I64, 1, &bounds);
    truesum_view out = view_at(4, e->traits & INTO_ACCS ? TRUESUM_ACC : result, ndim, out_shape);
    if (e->traits & ODD_ADDRESS) x.data = (const char *)x.data + 1;
    request.x = &x;
    request.y = e->op == TRUESUM_DOT || e->op == TRUESUM_AVERAGE ? &x : NULL;
    request.options.mask = e->traits & MASKED ? &mask : NULL;
    request.offsets = e->traits & SEGMENTED ? &offsets : NULL;
    request.out = &out;
    tsum_job job;
    CHECK_OK(tsum_make_job(&request, &job));
    return job;
}

static void check_grid(tsum_grid grid) {
    CHECK(grid.blocks >= 1 && grid.blocks <= INT32_MAX && grid.blocks_y <= UINT16_MAX);
    CHECK(grid.threads >= 1 && grid.threads <= 1024);
    CHECK(grid.shared_bytes <= 56 << 10); /* Turing's 64 KiB, less what a kernel declares */
}

static void check_launch(tsum_selection selection, tsum_chunks chunks) {
    check_grid(selection.grid);
    CHECK(tsum_table_bytes(chunks) + selection.work_bytes <= TSUM_WORK_LIMIT);
}

static tsum_walk checked_walk(const example *e) {
    tsum_job job = job_of(e);
    tsum_selection first = tsum_select(e->card, (tsum_geometry){0}, &job);
    check_launch(first, first.chunks);
    if (first.needs_last_pass)
        check_launch(tsum_select_general(e->card, &job, TSUM_PASS_LAST, first.chunks),
                     first.chunks);
    return first.walk;
}

static void test_examples(void) {
    for (int i = 0; i < COUNT_OF(examples); i++) {
        tsum_walk walk = checked_walk(&examples[i]);
        if (walk != examples[i].walk) (void)fprintf(stderr, "example %d took walk %d\n", i, walk);
        CHECK(walk == examples[i].walk);
    }
}

static void test_any_shape_can_be_launched(void) {
    static const char *const patterns[] = {"S", "K", "SK", "KS", "SKS", "KSK", "SKSK", "KSKS"};
    for (int i = 0; i < 50000; i++) {
        example e = {one_in(2) ? &H100 : &L4, TRUESUM_SUM + random_below(TRUESUM_NORM_L1),
                     TRUESUM_BOOL + random_below(TRUESUM_F64), .axes = PICK(patterns)};
        int ndim = (int)strlen(e.axes);
        for (int a = 0, bits_left = 28; a < ndim; a++) {
            int bits = random_below(bits_left + 1);
            e.shape[(a + i) % ndim] = (1 << bits) + (one_in(2) ? 0 : random_below(1 << bits) / 2);
            bits_left -= bits;
        }
        e.traits = one_in(2) ? 0 : random_below(2 * ODD_ADDRESS) & ~INTO_ACCS;
        if (e.axes[0] != 'S' || ndim > 2 || e.op > TRUESUM_NORM) e.traits &= ~SEGMENTED;
        checked_walk(&e);
    }
}

/* Its blocks reach every line, and its chunks every term, with little memory for their totals. */
static void check_scan_tier(const tsum_scan_tier *tier, const tsum_plan *plan, int skew) {
    const tsum_scan_layout *layout = &tier->layout;
    check_grid(tier->grid);
    CHECK(1 << (layout->spacing_bits + layout->depth_bits) <= tier->grid.threads);
    CHECK(layout->groups * (tier->grid.threads >> layout->depth_bits) >= plan->outputs);
    CHECK(layout->chunks == tsum_ceil_div(plan->terms + skew, layout->chunk_terms));
    CHECK(tier->slots <= 4096 * 1024 + plan->outputs * plan->terms / 400);
}

static void test_any_scan_can_be_launched(void) {
    for (int i = 0; i < 20000; i++) {
        int bits = random_below(34);
        const int64_t shape[] = {((int64_t)1 << bits) + random_below(3),
                                 ((int64_t)1 << random_below(34 - bits)) + random_below(3)};
        const int axis = random_below(2);
        const int64_t starts = random_below(2);
        const int64_t start_shape[] = {axis ? shape[0] : starts, axis ? starts : shape[1]};
        truesum_view x = view_at(1, TRUESUM_U64 + random_below(5), 2, shape);
        truesum_view out = view_at(2, one_in(2) ? x.type : TRUESUM_F32, 2, shape);
        truesum_view start = view_at(1 << 10, TRUESUM_ACC, 2, start_shape);
        tsum_request request = {TRUESUM_SUM, &x, .out = &out, .axes = &axis, .axis_count = 1};
        if (out.type != TRUESUM_U64 && one_in(3)) request.start = &start;
        tsum_scan_job scan;
        CHECK_OK(tsum_make_scan_job(&request, &scan));
        tsum_scan_selection selection = tsum_select_scan(one_in(2) ? &H100 : &L4, &scan);
        check_scan_tier(&selection.fast, &scan.job.plan, selection.skew_mask);
        if (out.type == TRUESUM_U64) continue;
        check_scan_tier(&selection.exact, &scan.job.plan, selection.skew_mask);
        CHECK(selection.relayed_digits <= 8 << 20);
        /* The narrow kernels are compiled for these. */
        CHECK(selection.type == TRUESUM_F64 ||
              (selection.exact.grid.threads == TSUM_TILE_THREADS &&
               selection.digits.first_digit == tsum_range_of(x.type, TSUM_VALUE).first_digit));
    }
}

static void test_scan_examples(void) {
    static const struct {
        int64_t shape[2];
        int axis;
        truesum_type result;
        tsum_scan_walk walk;
        bool is_cut;
    } scans[] = {
        {{1, 1 << 26}, 1, TRUESUM_F32, TSUM_SCAN_STAGES, true},
        {{1, 1 << 26}, 1, TRUESUM_F64, TSUM_SCAN_STRIPS, true},
        {{2048, 32768}, 1, TRUESUM_F32, TSUM_SCAN_STAGES, false},
        {{1 << 19, 128}, 1, TRUESUM_F32, TSUM_SCAN_STRIPS, false},
        {{16384, 4096}, 0, TRUESUM_F32, TSUM_SCAN_STRIPS, true},
        {{64, 1 << 20}, 0, TRUESUM_F32, TSUM_SCAN_LINES, false},
    };
    for (int i = 0; i < COUNT_OF(scans); i++) {
        truesum_view x = view_at(1, TRUESUM_F32, 2, scans[i].shape);
        truesum_view out = view_at(2, scans[i].result, 2, scans[i].shape);
        tsum_scan_job scan;
        CHECK_OK(tsum_make_scan_job(
            &(tsum_request){TRUESUM_SUM, &x, .out = &out, .axes = &scans[i].axis, .axis_count = 1},
            &scan));
        tsum_scan_selection selection = tsum_select_scan(&H100, &scan);
        CHECK(selection.walk == scans[i].walk);
        CHECK((selection.fast.layout.chunks > 1) == scans[i].is_cut);
    }
}

static void test_a_preferred_geometry_is_used(void) {
    tsum_job job = job_of(&examples[0]);
    tsum_selection selection = tsum_select(&H100, (tsum_geometry){256, 4, false}, &job);
    CHECK(selection.grid.threads == 256 && !selection.flat.evict_first);
    CHECK(selection.grid.blocks == 52428800 * 4 / (256 * 4 * TSUM_BATCH_BYTES));
}

static void test_a_long_float64_sum_is_one_wave_of_plain_loads(void) {
    for (int is_long = 0; is_long < 2; is_long++) {
        tsum_job job =
            job_of(&(example){&H100, TRUESUM_SUM, TRUESUM_F64, {26214400 << is_long}, .axes = "S"});
        tsum_selection selection = tsum_select(&H100, (tsum_geometry){0}, &job);
        CHECK(selection.grid.blocks == 2 * (int64_t)H100.sm_count && selection.grid.threads == 512);
        CHECK(selection.flat.evict_first == !is_long);
    }
}

static void test_a_mean_with_no_weights_is_still_a_ratio(void) {
    truesum_view empty = view_at(0, TRUESUM_F64, 1, &(int64_t){0});
    truesum_view out = view_at(1, TRUESUM_F64, 0, NULL);
    tsum_job job;
    CHECK_OK(tsum_make_job(&(tsum_request){TRUESUM_AVERAGE, &empty, &empty, .out = &out}, &job));
    CHECK(tsum_choose_pairing(&job) == TSUM_WIDE_WEIGHTS);
}

static void test_complex_columns_are_planned_as_real_ones(void) {
    tsum_job job = job_of(&(example){&H100, TRUESUM_SUM, TRUESUM_C64, {2048, 4096}, .axes = "SK"});
    CHECK(job.plan.kept_rank == 1 && job.plan.kept[0].size == 8192);
}

/* At each side of the multiples, and above all of the last one, where the error is greatest. */
static void test_division_by_multiplying(void) {
    for (int i = 0; i < 200000; i++) {
        int64_t power = (int64_t)1 << random_below(31);
        int64_t value =
            one_in(2) ? power + random_below(power) : tsum_max(power + random_below(3) - 1, 1);
        tsum_divisor by = tsum_make_divisor(value);
        int64_t multiple = (one_in(2) ? INT32_MAX : 1 + random_below(INT32_MAX)) / value * value;
        const int64_t numbers[] = {tsum_max(multiple - 1, 0), multiple, INT32_MAX};
        for (int n = 0; n < COUNT_OF(numbers); n++)
            CHECK(tsum_quotient((uint32_t)numbers[n], by) == numbers[n] / value);
    }
}

static void test_either_factor_may_be_broadcast(void) {
    const int64_t shapes[][2] = {{16384, 1}, {16384, 4096}};
    truesum_view factors[] = {view_at(1, TRUESUM_F32, 2, shapes[0]),
                              view_at(2, TRUESUM_F32, 2, shapes[1])};
    truesum_view out = view_at(3, TRUESUM_F32, 1, &shapes[1][1]);
    for (int first = 0; first < 2; first++) {
        tsum_job job;
        CHECK_OK(tsum_make_job(&(tsum_request){TRUESUM_DOT, &factors[first], &factors[!first],
                                               .out = &out, .axes = &(int){0}, .axis_count = 1},
                               &job));
        tsum_selection selection = tsum_select(&H100, (tsum_geometry){0}, &job);
        CHECK(selection.walk == TSUM_WALK_COLUMNS && selection.tiling.is_vector);
    }
}

int main(void) {
    test_either_factor_may_be_broadcast();
    test_division_by_multiplying();
    test_examples();
    test_any_shape_can_be_launched();
    test_any_scan_can_be_launched();
    test_scan_examples();
    test_a_preferred_geometry_is_used();
    test_a_mean_with_no_weights_is_still_a_ratio();
    test_complex_columns_are_planned_as_real_ones();
    test_a_long_float64_sum_is_one_wave_of_plain_loads();
    return 0;
}
