// Every name of truesum_device.cuh, for each type, in blocks of any shape.
#include <truesum_device.cuh>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int SHARED_CELLS = 8;

__device__ int rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ int threads() { return blockDim.x * blockDim.y * blockDim.z; }

// Negative keys are left out, and odd ones take another branch, so that the warps diverge.
template <class T>
__device__ void scatter(truesum::cell<T> *cells, const T *x, const int *keys, int n) {
    for (int i = blockIdx.x * threads() + rank(); i < n; i += gridDim.x * threads()) {
        if (keys[i] < 0) continue;
        if (keys[i] % 2 == 0 || i % 3 == 0) {
            truesum::atomic_add(&cells[keys[i]], x[i]);
        } else {
            truesum::sum<T> one;
            one.add(x[i]);
            truesum::atomic_add(&cells[keys[i]], one);
        }
    }
}

template <class T> __device__ void scatter_in_shared(T *out, const T *x, const int *keys, int n) {
    __shared__ truesum::cell<T> cells[SHARED_CELLS];
    for (int i = rank(); i < SHARED_CELLS; i += threads()) cells[i] = {};
    __syncthreads();
    scatter(cells, x, keys, n);
    __syncthreads();
    for (int i = rank(); i < SHARED_CELLS; i += threads()) out[i] = truesum::round(cells[i]);
}

template <class T> __device__ void finish(const truesum::cell<T> *cells, T *out) {
    out[blockIdx.x] = truesum::round(cells[blockIdx.x]);
}

template <class T>
__device__ void merge(truesum_acc *acc, const truesum::cell<T> *cells, int terms) {
    truesum::atomic_add(acc, cells[rank()], terms);
}

// One block sums each row in turn, with no barrier of its own. Every thread stores its results.
template <class T>
__device__ void rows(const T *x, int count, int n, T *by_block, T *by_warp,
                     truesum::cell<T> *cells) {
    for (int row = 0; row < count; row++) {
        truesum::sum<T> mine;
        for (int i = rank(); i < n; i += threads()) mine.add(x[row * n + i]);
        by_block[row * threads() + rank()] = truesum::block_sum(mine);
        by_warp[row * threads() + rank()] = truesum::warp_sum(mine);
        truesum::sum<T> copy = mine;
        truesum::atomic_add(&cells[row], copy);
    }
}

template <class T>
__device__ void repeat(truesum::cell<T> *cell, const T *x, int times, int directly) {
    T value = *x;
    truesum::sum<T> mine;
    for (int i = 0; i < times; i++) {
        if (directly)
            truesum::atomic_add(cell, value);
        else
            mine.add(value);
    }
    truesum::atomic_add(cell, mine);
}

#define KERNELS(name, T)                                                                           \
    extern "C" {                                                                                   \
    __global__ void scatter_##name(truesum::cell<T> *cells, const T *x, const int *keys, int n) {  \
        scatter(cells, x, keys, n);                                                                \
    }                                                                                              \
    __global__ void __launch_bounds__(1024) scatter_in_shared_                                     \
        ##name(T *out, const T *x, const int *keys, int n) {                                       \
        scatter_in_shared(out, x, keys, n);                                                        \
    }                                                                                              \
    __global__ void finish_##name(const truesum::cell<T> *cells, T *out) { finish(cells, out); }   \
    __global__ void merge_##name(truesum_acc *acc, const truesum::cell<T> *cells, int terms) {     \
        merge(acc, cells, terms);                                                                  \
    }                                                                                              \
    __global__ void __launch_bounds__(1024) rows_                                                  \
        ##name(const T *x, int count, int n, T *block, T *warp, truesum::cell<T> *cells) {         \
        rows(x, count, n, block, warp, cells);                                                     \
    }                                                                                              \
    __global__ void repeat_##name(truesum::cell<T> *cell, const T *x, int times, int directly) {   \
        repeat(cell, x, times, directly);                                                          \
    }                                                                                              \
    }

KERNELS(float16, __half)
KERNELS(bfloat16, __nv_bfloat16)
KERNELS(float32, float)
KERNELS(float64, double)
