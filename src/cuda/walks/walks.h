/* The launchers of the exact kernels. Each queues all of a job on the call's stream. */
#pragma once

#include "cuda/runtime/launch.h"
#include "cuda/runtime/scratch.h"
#include "cuda/select.h"
#include "cuda/select_groups.h"

/* A walk's kernels by term, NULL where it has none. Fill one with TSUM_KERNEL_NAME. */
typedef const char *const tsum_kernel_names[TSUM_TERM_KINDS][TSUM_TYPE_END];
#define TSUM_KERNEL_NAME(walk, name, type, kind) [kind][type] = ("tsum_" #walk "_" #name),

truesum_status tsum_run_job(const tsum_call *call, const tsum_job *job);
truesum_status tsum_run_groups(const tsum_call *call, const tsum_job *job);
truesum_status tsum_resolve_inputs(const tsum_call *call, tsum_job *job);

/* For tests: this thread's calls take that walk over groups wherever it can run. */
void tsum_force_keyed_walk(tsum_keyed_walk walk);

/* The call's scratch, which is all zeros. */
typedef struct {
    tsum_flags *flags;
    tsum_chunks chunks;
    char *work;
} tsum_scratch_map;

/* Queues a walk: all but the last pass, if it needs one. */
typedef truesum_status tsum_launcher(const tsum_call *call, const tsum_job *job,
                                     const tsum_selection *selection,
                                     const tsum_scratch_map *space);

tsum_launcher tsum_launch_flat, tsum_launch_one_block, tsum_launch_tiles, tsum_launch_segments,
    tsum_launch_general, tsum_launch_merge;

/* For a walk that leaves long segments to the general one. */
truesum_status tsum_launch_long_segments(const tsum_call *call, const tsum_job *job,
                                         const tsum_scratch_map *space);

tsum_fast_job tsum_make_fast_job(const tsum_job *job);
truesum_status tsum_copy_plan(const tsum_plan *plan, tsum_general_plan *copy);
