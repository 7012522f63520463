/* The launchers of the exact kernels. Each queues all of a job on the call's stream. */
#ifndef TSUM_CUDA_WALKS_WALKS_H
#define TSUM_CUDA_WALKS_WALKS_H

#include "cuda/device/params.h"
#include "cuda/runtime/launch.h"
#include "cuda/runtime/scratch.h"

/* A walk's kernels by term, NULL where it has none. Fill one with TSUM_KERNEL_NAME. */
typedef const char *const tsum_kernel_names[TSUM_TERM_KINDS][TSUM_TYPE_END];
#define TSUM_KERNEL_NAME(walk, name, type, kind) [kind][type] = "tsum_" #walk "_" #name,

/* Chooses the walk. */
truesum_status tsum_run_job(const tsum_call *call, const tsum_job *job);
truesum_status tsum_check_inputs(const tsum_call *call, const tsum_job *job);

/* Whether each output is a run of terms that the flat kernels can read in vectors. */
bool tsum_has_dense_runs(const tsum_job *job);

/* Whether x and y, at every position, are multiples of `alignment`. */
bool tsum_is_aligned(const tsum_job *job, int alignment);

tsum_fast_job tsum_make_fast_job(const tsum_job *job);

typedef struct {
    tsum_flat_mode mode;
    int threads;
    int64_t part_bytes; /* a block's share of x */
} tsum_flat_shape;

/* For runs that have `bytes` of x in all. */
tsum_flat_shape tsum_choose_flat_shape(const tsum_card *card, const tsum_source *source,
                                       int64_t runs, int64_t bytes);

/* How many parts a run of `bytes` takes. */
int64_t tsum_count_parts(tsum_flat_shape shape, int64_t bytes);

size_t tsum_total_bytes(const tsum_source *source);

truesum_status tsum_run_flat(const tsum_call *call, const tsum_job *job);
truesum_status tsum_run_one_block(const tsum_call *call, const tsum_job *job);
truesum_status tsum_run_rows(const tsum_call *call, const tsum_job *job);
truesum_status tsum_run_short_sums(const tsum_call *call, const tsum_job *job);
truesum_status tsum_run_columns(const tsum_call *call, const tsum_job *job);
truesum_status tsum_run_dense_segments(const tsum_call *call, const tsum_job *job);
truesum_status tsum_run_general_segments(const tsum_call *call, const tsum_job *job);
truesum_status tsum_run_general(const tsum_call *call, const tsum_job *job);
truesum_status tsum_run_merge(const tsum_call *call, const tsum_job *job);

/* The least b for which 2^b >= value, but at most `most`. */
static inline int tsum_bits_for(int64_t value, int most) {
    int bits = 0;
    while (bits < most && (int64_t)1 << bits < value) bits++;
    return bits;
}

/* How many lanes, as a power of two, suit a row of this many terms. */
int tsum_group_bits(const tsum_source *source, int64_t terms);

/* Scratch begins with the flags; this much further on it is free for a launch's own use. */
enum { TSUM_FLAGS_BYTES = 128, TSUM_WORK_LIMIT = TSUM_SCRATCH_LIMIT - TSUM_FLAGS_BYTES };

/* One launch of the general walk, but for its scratch. */
typedef struct {
    tsum_general_params params;
    tsum_grid grid;
    size_t work_bytes;
} tsum_general_launch;

/* `chunks` is NULL unless the job has segments. */
truesum_status tsum_prepare_general(const tsum_card *card, const tsum_job *job, tsum_pass pass,
                                    const tsum_chunks *chunks, tsum_general_launch *launch);
truesum_status tsum_launch_general(const tsum_call *call, tsum_general_launch *launch,
                                   tsum_flags *flags, void *work);

/* What the long pass needs for each chunk. */
size_t tsum_general_chunk_bytes(const tsum_job *job);

#endif
