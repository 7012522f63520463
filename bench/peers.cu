// The peers that need the CUDA runtime, and the read floor, as a library for ctypes.
// All work goes to the default stream, and every function returns a cudaError_t.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cuda/__execution/determinism.h>
#include <cuda/__execution/require.h>
#include <cuda_bf16.h>

static_assert(CUB_VERSION >= 300200, "CUB's atomic and reproducible modes need CCCL 3.2");

namespace {

constexpr size_t WORKSPACE_BYTES = 16 << 20;
void *workspace;

// Hands CUB a ready buffer, so that no allocation is timed.
struct ReadyBuffer {
    void *allocate_sync(size_t bytes, size_t) {
        if (bytes > WORKSPACE_BYTES) throw std::bad_alloc();
        return workspace;
    }
    void *allocate(cuda::stream_ref, size_t bytes, size_t alignment) {
        return allocate_sync(bytes, alignment);
    }
    void deallocate_sync(void *, size_t, size_t) noexcept {}
    void deallocate(cuda::stream_ref, void *, size_t, size_t) noexcept {}
    bool operator==(const ReadyBuffer &) const { return true; }
    bool operator!=(const ReadyBuffer &) const { return false; }
};

// CUB is fastest with a 32-bit count, which is what most callers give it.
template <class T, class Determinism> int cub_sum(const T *x, int n, T *out, Determinism mode) {
    cuda::std::execution::env environment{
        cuda::execution::require(mode),
        cuda::std::execution::prop{cuda::mr::get_memory_resource, ReadyBuffer{}}};
    return cub::DeviceReduce::Sum(x, out, n, environment);
}

template <class T> int cub_sum_by_mode(int mode, const T *x, int n, T *out) {
    namespace determinism = cuda::execution::determinism;
    if (mode == 1) return cub_sum(x, n, out, determinism::not_guaranteed);
    if (mode == 2) return cub_sum(x, n, out, determinism::gpu_to_gpu);
    return cub_sum(x, n, out, determinism::run_to_run);
}

template <class Sum> struct Add {
    __device__ Sum operator()(Sum a, Sum b) const { return a + b; }
};

template <class Sum, class T> int cub_segments(const T *x, const int *offsets, int count, T *out) {
    size_t bytes = WORKSPACE_BYTES;
    if constexpr (cuda::std::is_same_v<Sum, T>)
        return cub::DeviceSegmentedReduce::Sum(workspace, bytes, x, out, count, offsets,
                                               offsets + 1);
    else
        return cub::DeviceSegmentedReduce::Reduce(workspace, bytes, x, out, count, offsets,
                                                  offsets + 1, Add<Sum>{}, Sum{});
}

constexpr int ATOMIC_THREADS = 256, ATOMIC_VALUES = 4 * ATOMIC_THREADS;

__global__ void atomic_sum(const float *x, int n, float *out) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < ATOMIC_VALUES; k += ATOMIC_THREADS) {
        int i = blockIdx.x * ATOMIC_VALUES + k + threadIdx.x;
        if (i < n) sum += x[i];
    }
    sum = cub::BlockReduce<float, ATOMIC_THREADS>().Sum(sum);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

// A warp's loads are adjacent. The store is all but never made; it keeps them from being dropped.
template <int LOADS, bool EVICT_FIRST>
__global__ void only_load(const uint4 *x, int64_t count, unsigned *sink) {
    constexpr int WARP = 32;
    int lane = threadIdx.x % WARP;
    int64_t first = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x - lane) * LOADS + lane;
    uint4 loaded[LOADS] = {};
#pragma unroll
    for (int k = 0; k < LOADS; k++)
        if (int64_t i = first + k * WARP; i < count)
            loaded[k] = EVICT_FIRST ? __ldcs(x + i) : __ldg(x + i);
    unsigned mixed = 0;
#pragma unroll
    for (uint4 v : loaded) mixed ^= v.x ^ v.y ^ v.z ^ v.w;
    if (mixed == 0x9E3779B9) *sink = mixed;
}

template <int LOADS> auto load_kernel(bool evict_first) {
    return evict_first ? only_load<LOADS, true> : only_load<LOADS, false>;
}

} // namespace

extern "C" {

int peers_start() { return cudaMalloc(&workspace, WORKSPACE_BYTES); }
int peers_cub_version() { return CUB_VERSION; }
const char *peers_describe(int error) { return cudaGetErrorString(cudaError_t(error)); }

// mode: 0 for the default, 1 for atomic, 2 for reproducible.
int peers_cub_float32(int mode, const float *x, int n, float *out) {
    return cub_sum_by_mode(mode, x, n, out);
}

int peers_cub_float64(int mode, const double *x, int n, double *out) {
    return cub_sum_by_mode(mode, x, n, out);
}

int peers_size_switched(const float *x, int n, float *out) {
    if (n > 1 << 20) return cub_sum_by_mode(0, x, n, out);
    cudaMemsetAsync(out, 0, sizeof *out);
    atomic_sum<<<n / ATOMIC_VALUES + 1, ATOMIC_THREADS>>>(x, n, out);
    return cudaGetLastError();
}

int peers_segments_float32(const float *x, const int *offsets, int count, float *out) {
    return cub_segments<float>(x, offsets, count, out);
}

int peers_segments_float64(const double *x, const int *offsets, int count, double *out) {
    return cub_segments<double>(x, offsets, count, out);
}

int peers_segments_bfloat16(const nv_bfloat16 *x, const int *offsets, int count, nv_bfloat16 *out) {
    return cub_segments<float>(x, offsets, count, out);
}

// The shared memory is not used. It limits the blocks that an SM holds, and so the loads in flight.
int peers_floor(int threads, int loads, int shared_bytes, int evict_first, const uint4 *x,
                int64_t count) {
    auto kernel = loads == 1   ? load_kernel<1>(evict_first)
                  : loads == 2 ? load_kernel<2>(evict_first)
                  : loads == 4 ? load_kernel<4>(evict_first)
                               : load_kernel<8>(evict_first);
    kernel<<<cuda::ceil_div(count, threads * loads), threads, shared_bytes>>>(
        x, count, static_cast<unsigned *>(workspace));
    return cudaGetLastError();
}
}
