/* Launches the tiled walks. */
#include "cuda/walks/walks.h"

#define RUNS(name, type, kind) TSUM_KERNEL_NAME(runs, name, type, kind)
#define COLUMNS(name, type, kind) TSUM_KERNEL_NAME(columns, name, type, kind)
static tsum_kernel_names runs_kernels = {TSUM_TILED_TERMS(RUNS)};
static tsum_kernel_names columns_kernels = {TSUM_TILED_TERMS(COLUMNS)};

typedef const char *const paired_names[TSUM_PAIRINGS][TSUM_TYPE_END];
static paired_names paired_runs_kernels = {TSUM_PAIRED_TERMS(RUNS)};
static paired_names paired_columns_kernels = {TSUM_PAIRED_TERMS(COLUMNS)};

static tsum_kernel choose_kernel(const tsum_job *job, bool is_columns) {
    const tsum_source *source = &job->source;
    tsum_pairing pairing = tsum_choose_pairing(job);
    paired_names *paired = is_columns ? &paired_columns_kernels : &paired_runs_kernels;
    if (pairing) return (tsum_kernel){tsum_image_pairs, (*paired)[pairing][source->type]};
    /* The integers of one size share a kernel. */
    truesum_type type = tsum_is_float(source->type)
                            ? source->type
                            : tsum_unsigned_type(tsum_type_size(source->type));
    return is_columns ? (tsum_kernel){tsum_image_columns, columns_kernels[source->kind][type]}
                      : (tsum_kernel){tsum_image_runs, runs_kernels[source->kind][type]};
}

truesum_status tsum_launch_tiles(const tsum_call *call, const tsum_job *job,
                                 const tsum_selection *selection, const tsum_scratch_map *space) {
    tsum_kernel kernel = choose_kernel(job, selection->walk == TSUM_WALK_COLUMNS);
    tsum_tiled_params params = {job->source,   job->finish,       (uint32_t)job->plan.terms,
                                job->out,      space->flags,      (uint64_t *)space->work,
                                job->segments, selection->tiling, space->chunks,
                                job->formula};
    TSUM_TRY(tsum_launch(call, kernel, selection->grid, &params));
    return tsum_launch_long_segments(call, job, space);
}
