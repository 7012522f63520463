// The segment walk of a dense vector: the row walk for short segments, then the flat walk, chunk by
// chunk, for long ones. Uncertain outputs and bad offsets go to the general walk.
#include "cuda/device/estimate.cuh"
#include "cuda/device/kernel.cuh"
#include "cuda/device/segment.cuh"
#include "cuda/walks/flat.cuh"

namespace tsum {

// The whole warp calls this, and each group of `members` lanes sums one segment, or none.
template <class T>
TSUM_DEVICE void estimate_segment(const tsum_segments_params &params, int64_t index,
                                  Segment segment, bool exists, int members) {
    const tsum_fast_job &job = params.job;
    int member = lane() & (members - 1);
    Run<T> run(job.source.x + segment.begin * T::SIZE, nullptr, exists ? segment.length() : 0);
    Partial<T> partial = estimate_run(run, member, members, {job.source.skip_nan});
    partial.merge_lanes(members, job.source.skip_nan);
    if (exists && member == 0)
        partial.finish(segment.length(), job.finish, job.out + index * params.segments.out_stride,
                       params.flags);
}

template <class T> TSUM_DEVICE void short_segments(const tsum_segments_params &params) {
    // Groups are sized for the mean length. A segment far above it takes the whole warp.
    constexpr int MAX_BATCHES = 8;
    allow_next_pass();
    int group_bits = params.group_bits;
    int64_t index = (int64_t(blockIdx.x) * TSUM_TILE_THREADS + threadIdx.x) >> group_bits;
    bool exists = index < params.segments.count;
    Segment segment = {0, 0};
    if (exists) segment = Segment::check(params.segments, index, params.job.terms, params.flags);
    bool suits_group = segment.length() <= (MAX_BATCHES * Batch<T>::TERMS << group_bits) &&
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
            whole.list_as_long(taken, params.chunks, lane(), TSUM_WARP);
        else
            estimate_segment<T>(params, taken, whole, true, TSUM_WARP);
    }
}

// In place of the above, where the mean segment is worth a block.
template <class T> TSUM_DEVICE void block_segments(const tsum_segments_params &params) {
    allow_next_pass();
    const tsum_fast_job &job = params.job;
    Segment segment = Segment::check(params.segments, blockIdx.x, job.terms, params.flags);
    if (segment.is_long(params.chunks)) {
        segment.list_as_long(blockIdx.x, params.chunks, threadIdx.x, blockDim.x);
        return;
    }
    Run<T> run(job.source.x + segment.begin * T::SIZE, nullptr, segment.length());
    Partial<T> partial = estimate_run(run, threadIdx.x, blockDim.x, {job.source.skip_nan});
    partial.template merge_block<TSUM_TILE_THREADS / TSUM_WARP>(job.source.skip_nan);
    if (threadIdx.x == 0)
        partial.finish(segment.length(), job.finish,
                       job.out + blockIdx.x * params.segments.out_stride, params.flags);
}

template <class T>
__device__ __noinline__ void sum_piece(const tsum_segments_params &params, int64_t index) {
    __shared__ BlockTotal<T> total;
    const tsum_fast_job &job = params.job;
    tsum_chunks spans = {params.chunks.length * params.span, gridDim.x, nullptr};
    Segment whole = Segment::read(params.segments, index);
    Segment piece = whole.within_chunk(spans, blockIdx.x);
    int64_t first_chunk = whole.first_chunk(params.chunks);
    Destination to = {params.totals + first_chunk * BlockTotal<T>::ALL_WORDS,
                      whole.chunk_count(spans), whole.length(), job.finish,
                      job.out + index * params.segments.out_stride};
    sum_part(total, Run<T>(job.source.x + piece.begin * T::SIZE, nullptr, piece.length()), {0, 1},
             {}, {job.source.skip_nan}, to);
    __syncwarp(); // only warp 0 still reads the total's words, and only it clears them
}

// A block sums what long segments lie in its span of chunks, and clears those entries of the table.
template <class T> TSUM_DEVICE void long_segments(const tsum_segments_params &params) {
    __shared__ int64_t listed[2 * TSUM_MAX_SPAN];
    allow_next_pass();
    await_earlier_pass(params.flags);
    int64_t entry = int64_t(blockIdx.x) * 2 * params.span + threadIdx.x;
    bool is_bad = params.flags->has_bad_offsets;
    if (int(threadIdx.x) < 2 * params.span) {
        int64_t *table = params.chunks.long_segments;
        listed[threadIdx.x] = entry < 2 * params.chunks.count ? table[entry] : 0;
        if (listed[threadIdx.x]) table[entry] = 0;
    }
    __syncthreads();
    // Bad segments may overlap, and their arrivals would then not add up.
    if (is_bad) return;
    if (listed[0]) sum_piece<T>(params, listed[0] - 1);
#pragma unroll 1
    for (int starting = 1; starting < 2 * params.span; starting += 2)
        if (listed[starting]) sum_piece<T>(params, listed[starting] - 1);
}

} // namespace tsum

#define KERNELS(name, type, kind)                                                                  \
    TSUM_KERNEL(short_segments, name, type, kind, tsum_segments_params, TSUM_TILE_THREADS, 4)      \
    TSUM_KERNEL(block_segments, name, type, kind, tsum_segments_params, TSUM_TILE_THREADS, 4)      \
    TSUM_KERNEL(long_segments, name, type, kind, tsum_segments_params, TSUM_TILE_THREADS, 4)
TSUM_FLOAT_VALUES(KERNELS)
