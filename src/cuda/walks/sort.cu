// A counting sort of rows by bucket, for the gather walk. Order cannot change an exact sum, so
// neither the buckets nor the rows within one need come in any.
#include "cuda/device/keys.cuh"

using namespace tsum;

namespace {

constexpr uint32_t NO_BUCKET = UINT32_MAX;

// A block counts its own keys first, so that a busy bucket gets one atomic from it, not hundreds.
struct Counts {
    static constexpr int SLOT_BITS = 12;
    static constexpr int SLOTS = 1 << SLOT_BITS;
    static_assert(SLOTS >= 2 * TSUM_SORT_BATCH * TSUM_SORT_THREADS, "searches would be long");

    uint32_t bucket[SLOTS];
    uint32_t rows[SLOTS];

    TSUM_DEVICE uint32_t find_slot(uint32_t wanted) {
        constexpr uint32_t GOLDEN_RATIO = 0x9E3779B9;
        for (uint32_t slot = wanted * GOLDEN_RATIO >> (32 - SLOT_BITS);;
             slot = (slot + 1) % SLOTS) {
            uint32_t found = atomicCAS(&bucket[slot], NO_BUCKET, wanted);
            if (found == NO_BUCKET || found == wanted) return slot;
        }
    }
};

} // namespace

// Counts each bucket's rows, and gives each key its rank among them.
extern "C" __global__ void __launch_bounds__(TSUM_SORT_THREADS)
    tsum_sort_count(const __grid_constant__ tsum_gather_params params) {
    __shared__ Counts counts;
    allow_next_pass();
    KeyBatch<TSUM_SORT_BATCH, TSUM_SORT_THREADS> batch(
        params.job, blockIdx.x * blockDim.x * TSUM_SORT_BATCH + threadIdx.x,
        params.job.key_space.count);
    uint32_t buckets[TSUM_SORT_BATCH];
    unsigned kept = batch.find_buckets(buckets);
    for (int i = threadIdx.x; i < Counts::SLOTS; i += blockDim.x)
        counts.bucket[i] = NO_BUCKET, counts.rows[i] = 0;
    __syncthreads();

    uint32_t slots[TSUM_SORT_BATCH] = {};
    uint32_t ranks[TSUM_SORT_BATCH] = {};
#pragma unroll
    for (int i = 0; i < TSUM_SORT_BATCH; i++) {
        if (!(kept >> i & 1)) buckets[i] = NO_BUCKET;
        if (buckets[i] == NO_BUCKET) continue;
        slots[i] = counts.find_slot(buckets[i]);
        ranks[i] = atomicAdd(&counts.rows[slots[i]], 1);
    }
    __syncthreads();
    // The first key of each bucket trades the block's count for the rows that others have.
    uint32_t earlier[TSUM_SORT_BATCH] = {};
    auto is_first = [&](int i) { return buckets[i] != NO_BUCKET && ranks[i] == 0; };
#pragma unroll
    for (int i = 0; i < TSUM_SORT_BATCH; i++)
        if (is_first(i))
            earlier[i] = atomicAdd(&params.buckets[buckets[i]].rows, counts.rows[slots[i]]);
#pragma unroll
    for (int i = 0; i < TSUM_SORT_BATCH; i++)
        if (is_first(i)) counts.rows[slots[i]] = earlier[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TSUM_SORT_BATCH; i++)
        if (i < batch.count)
            params.ranks[batch.position(i)] = {buckets[i], counts.rows[slots[i]] + ranks[i]};
}

// Gives each bucket its room in the order.
extern "C" __global__ void __launch_bounds__(TSUM_SORT_THREADS)
    tsum_sort_allot(const __grid_constant__ tsum_gather_params params) {
    __shared__ uint32_t block_rows;
    __shared__ uint32_t block_begin;
    allow_next_pass();
    if (threadIdx.x == 0) block_rows = 0;
    await_earlier_pass();
    __syncthreads();
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t rows = index < params.job.buckets.count ? params.buckets[index].rows : 0;
    uint32_t end = rows;
    for (int distance = 1; distance < TSUM_WARP; distance *= 2) {
        uint32_t below = __shfl_up_sync(ALL_LANES, end, distance);
        if (lane() >= distance) end += below;
    }
    uint32_t warp_begin = lane() == TSUM_WARP - 1 ? atomicAdd(&block_rows, end) : 0;
    end += __shfl_sync(ALL_LANES, warp_begin, TSUM_WARP - 1);
    __syncthreads();
    if (threadIdx.x == 0) block_begin = atomicAdd(&params.job.flags->placed, block_rows);
    __syncthreads();
    if (rows) params.buckets[index].begin = block_begin + end - rows;
}

// Puts each row in its place, and lists the parts of the long buckets.
extern "C" __global__ void __launch_bounds__(TSUM_SORT_THREADS)
    tsum_sort_place(const __grid_constant__ tsum_gather_params params) {
    const tsum_keyed_job &job = params.job;
    allow_next_pass();
    await_earlier_pass();
    uint32_t position = blockIdx.x * blockDim.x + threadIdx.x;
    if (position >= job.key_space.count) return;
    tsum_member key = params.ranks[position];
    if (key.bucket == NO_BUCKET) return;
    tsum_bucket bucket = params.buckets[key.bucket];
    params.order[bucket.begin + key.rank] = uint32_t(offset_in(job.key_space, TSUM_ROW, position));
    if (bucket.rows > params.short_rows && key.rank % params.part_rows == 0)
        params.parts[atomicAdd(&job.flags->parts, 1)] = {key.bucket, key.rank / params.part_rows};
}
