/* Launches the walks that bound many outputs, each followed by the pass that settles the rest. */
#include "cuda/walks/walks.h"

#define ROWS(name, type, kind) TSUM_KERNEL_NAME(rows, name, type, kind)
#define SHORT(name, type, kind) TSUM_KERNEL_NAME(short_sums, name, type, kind)
#define COLUMNS(name, type, kind) TSUM_KERNEL_NAME(columns, name, type, kind)
#define PACKED(name, type, kind) TSUM_KERNEL_NAME(packed_columns, name, type, kind)
static tsum_kernel_names rows_kernels = {TSUM_FLOAT_TERMS(ROWS)};
static tsum_kernel_names short_kernels = {TSUM_FLOAT_TERMS(SHORT)};
static tsum_kernel_names columns_kernels = {TSUM_FLOAT_TERMS(COLUMNS)};
static tsum_kernel_names packed_kernels = {TSUM_NARROW_VALUES(PACKED)};

/* Scratch for both launches, and the second one. */
typedef struct {
    tsum_scratch scratch;
    tsum_flags *flags;
    char *work;
    tsum_general_launch last_pass;
} two_passes;

static truesum_status begin_passes(const tsum_call *call, const tsum_job *job, size_t work_bytes,
                                   two_passes *passes) {
    TSUM_TRY(
        tsum_prepare_general(&call->context->card, job, TSUM_PASS_LAST, NULL, &passes->last_pass));
    if (work_bytes < passes->last_pass.work_bytes) work_bytes = passes->last_pass.work_bytes;
    TSUM_TRY(tsum_scratch_acquire(call, TSUM_FLAGS_BYTES + work_bytes, &passes->scratch));
    passes->flags = passes->scratch.memory;
    passes->work = (char *)passes->scratch.memory + TSUM_FLAGS_BYTES;
    return TRUESUM_OK;
}

/* `status` is that of the first launch. */
static truesum_status end_passes(const tsum_call *call, two_passes *passes, truesum_status status) {
    if (status == TRUESUM_OK)
        status = tsum_launch_general(call, &passes->last_pass, passes->flags, passes->work);
    return tsum_scratch_release(call, &passes->scratch, status);
}

static int batch_bytes_of_x(const tsum_source *source) {
    return TSUM_BATCH_BYTES / (source->y ? 2 : 1);
}

int tsum_group_bits(const tsum_source *source, int64_t terms) {
    int64_t batches = tsum_ceil_div(terms * tsum_type_size(source->type), batch_bytes_of_x(source));
    return tsum_bits_for(batches, 5);
}

truesum_status tsum_run_rows(const tsum_call *call, const tsum_job *job) {
    const tsum_source *source = &job->source;
    two_passes passes;
    TSUM_TRY(begin_passes(call, job, 0, &passes));
    tsum_kernel kernel = {tsum_image_rows, rows_kernels[source->kind][source->type]};
    tsum_rows_params params = {tsum_make_fast_job(job), passes.flags,
                               tsum_group_bits(source, job->plan.terms)};
    tsum_grid grid = {.blocks =
                          tsum_ceil_div(job->plan.outputs << params.group_bits, TSUM_TILE_THREADS),
                      .threads = TSUM_TILE_THREADS};
    return end_passes(call, &passes, tsum_launch(call, kernel, grid, &params));
}

truesum_status tsum_run_short_sums(const tsum_call *call, const tsum_job *job) {
    const tsum_source *source = &job->source;
    two_passes passes;
    TSUM_TRY(begin_passes(call, job, 0, &passes));
    tsum_kernel kernel = {tsum_image_short_sums, short_kernels[source->kind][source->type]};
    tsum_columns_params params = {
        .job = tsum_make_fast_job(job), .summed = job->plan.summed[0], .flags = passes.flags};
    tsum_grid grid = {
        .blocks = tsum_ceil_div(job->plan.outputs, (int64_t)TSUM_TILE_THREADS * TSUM_SHORT_OUTPUTS),
        .threads = TSUM_TILE_THREADS};
    return end_passes(call, &passes, tsum_launch(call, kernel, grid, &params));
}

static bool can_pack_columns(const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    if (plan->walk != TSUM_COLUMNS || !packed_kernels[job->source.kind][job->source.type])
        return false;
    uint64_t bits = (uintptr_t)job->source.x | (uint64_t)plan->summed[0].stride[TSUM_X] |
                    (uint64_t)(plan->kept[0].size * plan->kept[0].stride[TSUM_X]);
    for (int a = 1; a < plan->kept_rank; a++) bits |= (uint64_t)plan->kept[a].stride[TSUM_X];
    return bits % TSUM_PACKED_BYTES == 0;
}

/* `columns` counts threads across, each of which loads `load_bytes` at a time. */
static tsum_grid shape_columns(const tsum_card *card, const tsum_job *job, int64_t columns,
                               int load_bytes, tsum_columns_params *params) {
    enum { WAVES = 4, MAX_SHARED_BYTES = 48 << 10 };
    int64_t terms = job->plan.terms;
    int64_t batch_terms = batch_bytes_of_x(&job->source) / tsum_max(load_bytes, 4);
    int64_t partial_bytes = job->plan.outputs / columns * tsum_partial_fields(job->source.type) *
                            (int64_t)sizeof(double);
    static_assert(TSUM_FLAT_MAX_THREADS / 2 * (TSUM_PACKED_BYTES / 2) * 3 * sizeof(double) <=
                      MAX_SHARED_BYTES,
                  "half a block could not hand its sums over");
    /* With few tiles the largest blocks make the fewest slices, which the last block must merge. */
    bool is_narrow = columns <= (int64_t)card->sm_count * TSUM_WARP;
    int64_t threads = is_narrow ? TSUM_FLAT_MAX_THREADS : TSUM_TILE_THREADS;
    int64_t wave = card->sm_count * (TSUM_FLAT_MAX_THREADS / threads);
    int64_t width = is_narrow ? TSUM_WARP : threads;
    while (width > TSUM_WARP && columns / width < WAVES * wave &&
           terms >= 2 * batch_terms * (threads / width))
        width /= 2;
    width = tsum_min(width, columns);
    int64_t rows = tsum_min(threads / width, tsum_max(tsum_ceil_div(terms, batch_terms), 1));
    int64_t tiles = tsum_ceil_div(columns, width);

    int64_t room = TSUM_WORK_LIMIT - wave * (int64_t)sizeof(double);
    int64_t slices = tsum_min(wave / tiles, room / (tiles * width * partial_bytes));
    slices = tsum_max(tsum_min(slices, terms / (2 * rows * batch_terms)), 1);
    params->width = (int)width;
    params->rows = (int)rows;
    params->whole_steps = terms / (rows * slices);
    params->extra_terms = (int)(terms % (rows * slices));
    return (tsum_grid){tiles, slices, (int)(width * rows),
                       rows > 1 ? (int)(width * rows / 2 * partial_bytes) : 0};
}

truesum_status tsum_run_columns(const tsum_call *call, const tsum_job *job) {
    const tsum_source *source = &job->source;
    bool packed = can_pack_columns(job);
    int size = tsum_type_size(source->type);
    int load_bytes = packed ? TSUM_PACKED_BYTES : size;
    int64_t per_thread = load_bytes / size;
    tsum_kernel kernel = {tsum_image_columns,
                          (packed ? packed_kernels : columns_kernels)[source->kind][source->type]};
    tsum_columns_params params = {.job = tsum_make_fast_job(job), .summed = job->plan.summed[0]};
    /* NOLINTNEXTLINE(*DivideZero): a load holds at least one element */
    tsum_grid grid = shape_columns(&call->context->card, job, job->plan.outputs / per_thread,
                                   load_bytes, &params);
    int64_t ticket_bytes = grid.blocks * (int64_t)sizeof(uint64_t); /* keeps the partials aligned */
    int64_t partial_bytes = grid.blocks_y * grid.blocks * params.width * per_thread *
                            tsum_partial_fields(source->type) * (int64_t)sizeof(double);

    two_passes passes;
    bool is_sliced = grid.blocks_y > 1;
    TSUM_TRY(
        begin_passes(call, job, is_sliced ? (size_t)(ticket_bytes + partial_bytes) : 0, &passes));
    params.flags = passes.flags;
    params.tickets = (unsigned *)passes.work;
    params.partials = (double *)(passes.work + (is_sliced ? ticket_bytes : 0));
    return end_passes(call, &passes, tsum_launch(call, kernel, grid, &params));
}
