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

truesum_status tsum_launch_rows(const tsum_call *call, const tsum_job *job,
                                const tsum_selection *selection, const tsum_scratch_map *space) {
    tsum_kernel kernel = {tsum_image_rows, rows_kernels[job->source.kind][job->source.type]};
    tsum_rows_params params = {tsum_make_fast_job(job), space->flags, selection->group_bits};
    return tsum_launch(call, kernel, selection->grid, &params);
}

truesum_status tsum_launch_columns(const tsum_call *call, const tsum_job *job,
                                   const tsum_selection *selection, const tsum_scratch_map *space) {
    bool is_short = selection->walk == TSUM_WALK_SHORT_SUMS;
    tsum_kernel_names *names = is_short                               ? &short_kernels
                               : selection->walk == TSUM_WALK_COLUMNS ? &columns_kernels
                                                                      : &packed_kernels;
    tsum_kernel kernel = {is_short ? tsum_image_short_sums : tsum_image_columns,
                          (*names)[job->source.kind][job->source.type]};
    double *partials = (double *)space->work + (selection->work_bytes ? selection->grid.blocks : 0);
    tsum_columns_params params = {tsum_make_fast_job(job), job->plan.summed[0],     space->flags,
                                  selection->columns,      (unsigned *)space->work, partials};
    return tsum_launch(call, kernel, selection->grid, &params);
}
