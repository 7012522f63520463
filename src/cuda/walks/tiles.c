/* Launches the tiled walks. */
#include "cuda/walks/walks.h"

#define RUNS(name, type, kind) TSUM_KERNEL_NAME(runs, name, type, kind)
#define COLUMNS(name, type, kind) TSUM_KERNEL_NAME(columns, name, type, kind)
static tsum_kernel_names runs_kernels = {TSUM_TILED_TERMS(RUNS)};
static tsum_kernel_names columns_kernels = {TSUM_TILED_TERMS(COLUMNS)};

truesum_status tsum_launch_tiles(const tsum_call *call, const tsum_job *job,
                                 const tsum_selection *selection, const tsum_scratch_map *space) {
    const tsum_source *source = &job->source;
    /* The integers of one size share a kernel. */
    truesum_type type = tsum_is_float(source->type)
                            ? source->type
                            : tsum_unsigned_type(tsum_type_size(source->type));
    tsum_kernel kernel = {tsum_image_runs, runs_kernels[source->kind][type]};
    if (selection->walk == TSUM_WALK_COLUMNS)
        kernel = (tsum_kernel){tsum_image_columns, columns_kernels[source->kind][type]};
    tsum_tiled_params params = {*source,       job->finish,       (uint32_t)job->plan.terms,
                                job->out,      space->flags,      (uint64_t *)space->work,
                                job->segments, selection->tiling, space->chunks};
    TSUM_TRY(tsum_launch(call, kernel, selection->grid, &params));
    return tsum_launch_long_segments(call, job, space);
}
