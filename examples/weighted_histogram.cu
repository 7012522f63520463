// A weighted histogram whose bits do not depend on the order of its atomics.
//
//     nvcc -std=c++17 -arch=native -I include examples/weighted_histogram.cu && ./a.out
#include <cstdio>
#include <cstring>

#include <truesum_device.cuh>

constexpr int BINS = 10;
constexpr int EVENTS = 1 << 22;

__device__ truesum::cell<float> bins[BINS];

__global__ void fill() {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < EVENTS; i += gridDim.x * blockDim.x) {
        float position = 5 + 6 * sinf(i);
        float weight = expf(8 * cosf(0.7F * i));
        if (position >= 0 && position < BINS) truesum::atomic_add(&bins[int(position)], weight);
    }
}

static bool histogram(int blocks, float *heights) {
    truesum::cell<float> cells[BINS] = {};
    cudaMemcpyToSymbol(bins, cells, sizeof cells);
    fill<<<blocks, 256>>>();
    cudaMemcpyFromSymbol(cells, bins, sizeof cells);
    for (int b = 0; b < BINS; b++) heights[b] = truesum::round(cells[b]);
    return cudaGetLastError() == cudaSuccess;
}

int main() {
    float first[BINS], second[BINS];
    if (!histogram(7, first) || !histogram(1000, second)) return puts("the kernel failed"), 1;
    for (int b = 0; b < BINS; b++) printf("%d  %.9g\n", b, first[b]);
    if (memcmp(first, second, sizeof first)) return puts("the histograms differ"), 1;
    puts("7 and 1000 blocks give the same bits");
}
