// The row walk: a group of lanes bounds each dense row. Uncertain ones go to the general walk.
#include "cuda/device/estimate.cuh"
#include "cuda/device/kernel.cuh"
#include "cuda/device/output.cuh"

namespace tsum {

template <class T> TSUM_DEVICE void rows(const tsum_rows_params &params) {
    allow_next_pass();
    const tsum_fast_job &job = params.job;
    int members = 1 << params.group_bits;
    int member = threadIdx.x & (members - 1);
    int64_t row = (int64_t(blockIdx.x) * TSUM_TILE_THREADS + threadIdx.x) >> params.group_bits;
    bool exists = row < job.outputs;
    Place place = place_of(job, exists ? row : 0);
    Run<T> run(place.x, place.y, exists ? job.terms : 0);
    Partial<T> partial = estimate_run(run, member, members, job.source.skip_nan);
    partial.merge_lanes(members, job.source.skip_nan);
    if (exists && member == 0) partial.finish(job.terms, job.finish, place.out, params.flags);
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(rows, name, type, kind, tsum_rows_params, TSUM_TILE_THREADS, 4)
TSUM_FLOAT_TERMS(KERNEL)
