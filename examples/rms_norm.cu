// A fused RMS norm whose output does not depend on its block size.
//
//     nvcc -std=c++17 -arch=native -I include examples/rms_norm.cu && ./a.out
#include <cstdio>
#include <cstring>
#include <initializer_list>

#include <truesum_device.cuh>

constexpr int ROWS = 64;
constexpr int WIDTH = 4096;

__device__ float x[ROWS][WIDTH], gains[WIDTH], y[ROWS][WIDTH];

// Each square is rounded, but in the same way whichever thread has it. Their sum is exact.
__global__ void rms_norm(float epsilon) {
    const float *row = x[blockIdx.x];
    truesum::sum<float> squares;
    for (int i = threadIdx.x; i < WIDTH; i += blockDim.x) squares.add(row[i] * row[i]);
    float scale = rsqrtf(truesum::block_sum(squares) / WIDTH + epsilon);
    for (int i = threadIdx.x; i < WIDTH; i += blockDim.x)
        y[blockIdx.x][i] = row[i] * scale * gains[i];
}

__global__ void make_inputs() {
    for (int i = threadIdx.x; i < WIDTH; i += blockDim.x) {
        gains[i] = 1 + 0.1F * cosf(i);
        for (int row = 0; row < ROWS; row++) x[row][i] = tanf(row * WIDTH + i);
    }
}

int main() {
    static float first[ROWS][WIDTH], result[ROWS][WIDTH];
    make_inputs<<<1, 256>>>();
    for (int threads : {1, 32, 100, 256, 1024}) {
        rms_norm<<<ROWS, threads>>>(1e-6F);
        cudaMemcpyFromSymbol(result, y, sizeof result);
        if (cudaGetLastError()) return puts("the kernel failed"), 1;
        if (threads == 1) memcpy(first, result, sizeof first);
        if (memcmp(first, result, sizeof first)) return puts("the outputs differ"), 1;
    }
    printf("y[0][1] = %.9g\nblocks of 1 to 1024 threads give the same bits\n", result[0][1]);
}
