// The segment walk of a dense vector: the row walk for short segments, then the flat walk, chunk by
// chunk, for long ones. Uncertain outputs and bad offsets go to the general walk.
#include "cuda/kernels/estimate.cuh"
#include "cuda/kernels/flat.cuh"
#include "cuda/kernels/kernel.cuh"
#include "cuda/kernels/segment.cuh"

namespace tsum {

// The whole warp calls this, and each group of `members` lanes sums one segment, or none.
template <class T>
TSUM_DEVICE void estimate_segment(const tsum_segments_params &params, int64_t index,
                                  Segment segment, bool exists, int members) {
    const tsum_fast_job &job = params.rows.job;
    int member = lane() & (members - 1);
    Run<T> run(job.source.x + segment.begin * T::SIZE, nullptr, exists ? segment.length() : 0);
    Partial<T> partial = estimate_run(run, member, members, job.source.skip_nan);
    partial.merge_lanes(members, job.source.skip_nan);
    if (exists && member == 0)
        store_verdict(job.out + index * params.segments.out_stride,
                      partial.verdict(segment.length(), job.finish), job.finish.type,
                      params.rows.notes);
}

template <class T> TSUM_DEVICE void short_segments(const tsum_segments_params &params) {
    // Groups are sized for the mean length. A segment far above it takes the whole warp.
    constexpr int MOST_BATCHES = 8;
    int group_bits = params.rows.group_bits;
    int64_t index = (int64_t(blockIdx.x) * TSUM_TILE_THREADS + threadIdx.x) >> group_bits;
    bool exists = index < params.segments.count;
    Segment segment = {0, 0};
    if (exists)
        segment = Segment::check(params.segments, index, params.rows.job.terms, params.rows.notes);
    bool suits_group = segment.length() <= (MOST_BATCHES * Batch<T>::TERMS << group_bits) &&
                       !segment.is_long(params.chunks);
    estimate_segment<T>(params, index, segment, exists && suits_group, 1 << group_bits);

    bool leads = (lane() & ((1 << group_bits) - 1)) == 0;
#pragma unroll 1
    for (unsigned left = __ballot_sync(ALL_LANES, leads && !suits_group); left; left &= left - 1) {
        int owner = __ffs(int(left)) - 1;
        int64_t taken = __shfl_sync(ALL_LANES, index, owner);
        Segment whole = {__shfl_sync(ALL_LANES, segment.begin, owner),
                         __shfl_sync(ALL_LANES, segment.end, owner)};
        if (whole.is_long(params.chunks))
            whole.list_as_long(taken, params.chunks, params.rows.notes, lane(), TSUM_WARP);
        else
            estimate_segment<T>(params, taken, whole, true, TSUM_WARP);
    }
}

template <class T> TSUM_DEVICE void long_segments(const tsum_segments_params &params) {
    __shared__ BlockTotal<T> total;
    const tsum_fast_job &job = params.rows.job;
    const tsum_chunks &chunks = params.chunks;
    if (!long_segments_await(params.rows.notes)) return;
    for (int64_t chunk = blockIdx.x; chunk < chunks.count; chunk += gridDim.x) {
#pragma unroll 1
        for (int entry = 0; entry < 2; entry++) {
            int64_t index = chunks.long_segments[2 * chunk + entry] - 1;
            if (index < 0) continue;
            Segment whole = Segment::read(params.segments, index);
            Segment part = whole.within_chunk(chunks, chunk);
            Destination to = {params.totals + whole.first_chunk(chunks) * BlockTotal<T>::ALL_WORDS,
                              whole.chunk_count(chunks), whole.length(), job.finish,
                              job.out + index * params.segments.out_stride};
            sum_part(total, Run<T>(job.source.x + part.begin * T::SIZE, nullptr, part.length()), 0,
                     params.shape, job.source.skip_nan, to);
            __syncwarp(); // only warp 0 still reads the total's words, and only it clears them
        }
    }
}

} // namespace tsum

#define KERNELS(name, type, kind)                                                                  \
    TSUM_KERNEL(short_segments, name, type, kind, tsum_segments_params, TSUM_TILE_THREADS, 4)      \
    TSUM_KERNEL(long_segments, name, type, kind, tsum_segments_params, TSUM_TILE_THREADS, 4)
TSUM_FLOAT_VALUES(KERNELS)
