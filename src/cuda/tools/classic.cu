// The well-known inexact designs. docs/classic.md describes each.
#include "cuda/tools/classic_params.h"

namespace {

constexpr int WARP = 32;

// ---- Loads ----

// The aligned middle of the input, and this thread's share of the six or fewer values around it.
struct Split {
    const float4 *vectors;
    int64_t count;
    float edge;
};

__device__ Split split(const tsum_classic_task &task) {
    int64_t head = min(task.n, int64_t(-uintptr_t(task.x) % sizeof(float4) / sizeof(float)));
    int64_t count = (task.n - head) / 4;
    int64_t at = threadIdx.x < head ? threadIdx.x : threadIdx.x + 4 * count;
    return {reinterpret_cast<const float4 *>(task.x + head), count,
            blockIdx.x == 0 && at < task.n ? task.x[at] : 0};
}

template <bool BYPASS_L1> __device__ float4 load(const Split &input, int64_t index) {
    return BYPASS_L1 ? __ldcg(input.vectors + index) : __ldg(input.vectors + index);
}

template <bool BYPASS_L1> __device__ float4 load_or_zero(const Split &input, int64_t index) {
    return index < input.count ? load<BYPASS_L1>(input, index) : float4{};
}

template <class Sum> __device__ Sum add_lanes(float4 v) {
    return (Sum(v.x) + Sum(v.y)) + (Sum(v.z) + Sum(v.w));
}

// A thread's part of its block's adjacent tiles. Only the last block checks bounds.
template <int TILES, bool BYPASS_L1> __device__ float sum_tiles(const tsum_classic_task &task) {
    constexpr int THREADS = TSUM_CLASSIC_THREADS;
    Split input = split(task);
    int64_t first = int64_t(blockIdx.x) * TILES * THREADS;
    float sum = 0;
    if (first + TILES * THREADS <= input.count) {
#pragma unroll
        for (int k = 0; k < TILES; k++)
            sum += add_lanes<float>(load<BYPASS_L1>(input, first + threadIdx.x + k * THREADS));
    } else {
#pragma unroll
        for (int k = 0; k < TILES; k++)
            sum +=
                add_lanes<float>(load_or_zero<BYPASS_L1>(input, first + threadIdx.x + k * THREADS));
    }
    return sum + input.edge;
}

// A thread's part of a grid-stride loop, with one accumulator for each load in flight.
template <class Sum, int IN_FLIGHT> __device__ Sum sum_strided(const tsum_classic_task &task) {
    Split input = split(task);
    int64_t stride = int64_t(gridDim.x) * blockDim.x;
    Sum sums[IN_FLIGHT] = {};
    for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; i < input.count;
         i += IN_FLIGHT * stride) {
        float4 loaded[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) loaded[k] = load_or_zero<false>(input, i + k * stride);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) sums[k] += add_lanes<Sum>(loaded[k]);
    }
    Sum sum = input.edge;
#pragma unroll
    for (Sum part : sums) sum += part;
    return sum;
}

// ---- Combining ----

template <class Sum> __device__ Sum warp_sum(Sum value) {
#pragma unroll
    for (int lanes = WARP / 2; lanes; lanes /= 2) value += __shfl_xor_sync(~0U, value, lanes);
    return value;
}

// Valid in the first warp. A barrier must come between two calls.
template <class Sum> __device__ Sum block_sum(Sum value) {
    __shared__ Sum of_warp[WARP];
    value = warp_sum(value);
    if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    if (threadIdx.x >= WARP) return 0;
    return warp_sum(threadIdx.x < blockDim.x / WARP ? of_warp[threadIdx.x] : 0);
}

// The hardware's float atomic flushes subnormals to zero. Beside a term of 2^-100 or more, one is
// under half an ulp and cannot come of cancellation, so only smaller terms need the slow way.
__device__ void add_block_atomically(float value, float *out) {
    value = block_sum(value);
    if (threadIdx.x != 0 || value == 0) return;
    if (!(fabsf(value) < 0x1p-100F)) {
        atomicAdd(out, value);
        return;
    }
    unsigned *word = reinterpret_cast<unsigned *>(out), assumed, found = 0;
    do {
        assumed = found;
        found = atomicCAS(word, assumed, __float_as_uint(__uint_as_float(assumed) + value));
    } while (found != assumed);
}

template <class Sum> __device__ Sum *partials_of(const tsum_classic_task &task) {
    return reinterpret_cast<Sum *>(task.state + 1);
}

__device__ void store_partial(float value, const tsum_classic_task &task) {
    value = block_sum(value);
    if (threadIdx.x == 0) (task.partials ? partials_of<float>(task) : task.out)[blockIdx.x] = value;
}

// One block sums the partials, and leaves them zero.
template <class Sum> __device__ void finish(const tsum_classic_task &task, int count) {
    Sum *partials = partials_of<Sum>(task), sum = 0;
    for (int i = threadIdx.x; i < count; i += blockDim.x) sum += __ldcg(partials + i);
    sum = block_sum(sum);
    if (threadIdx.x == 0) *task.out = float(sum);
    for (int i = threadIdx.x; i < count; i += blockDim.x) partials[i] = 0;
}

} // namespace

extern "C" {

__global__ void classic_zero(tsum_classic_task task) { *task.out = 0; }

__global__ void classic_chunked_atomic_4(tsum_classic_task task) {
    add_block_atomically(sum_tiles<4, true>(task), task.out);
}

__global__ void classic_chunked_atomic_8(tsum_classic_task task) {
    add_block_atomically(sum_tiles<8, true>(task), task.out);
}

__global__ void classic_chunked_atomic_16(tsum_classic_task task) {
    add_block_atomically(sum_tiles<16, true>(task), task.out);
}

__global__ void classic_unrolled(tsum_classic_task task) {
    add_block_atomically(sum_tiles<TSUM_UNROLLED_TILES, false>(task), task.out);
}

__global__ void classic_double_atomic(tsum_classic_task task) {
    double sum = block_sum(sum_strided<double, 4>(task));
    if (threadIdx.x == 0) atomicAdd(&task.state->total, sum);
}

__global__ void classic_cast_and_reset(tsum_classic_task task) {
    *task.out = float(task.state->total);
    task.state->total = 0;
}

__global__ void __launch_bounds__(TSUM_LAST_BLOCK_THREADS)
    classic_double_last_block(tsum_classic_task task) {
    double sum = block_sum(sum_strided<double, 2>(task));
    bool is_last = false;
    if (threadIdx.x == 0) {
        partials_of<double>(task)[blockIdx.x] = sum;
        __threadfence();
        // The increment wraps, so the last block's also resets the ticket.
        is_last = atomicInc(&task.state->ticket, gridDim.x - 1) == gridDim.x - 1;
        if (is_last) __threadfence();
    }
    if (__syncthreads_or(is_last)) finish<double>(task, gridDim.x);
}

__global__ void classic_two_pass(tsum_classic_task task) {
    store_partial(sum_strided<float, 4>(task), task);
}

__global__ void classic_kahan(tsum_classic_task task) {
    float sum = 0, excess = 0;
    int64_t stride = int64_t(gridDim.x) * blockDim.x;
    for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; i < task.n; i += stride) {
        float term = __ldg(task.x + i) - excess;
        float next = sum + term;
        // Compensating an infinite sum would turn it into NaN.
        excess = isfinite(next) ? (next - sum) - term : 0;
        sum = next;
    }
    store_partial(sum, task);
}

__global__ void classic_second_pass(tsum_classic_task task) { finish<float>(task, task.partials); }
}
