// Times truesum_device.cuh beside atomicAdd and cub::BlockReduce. bench/README.md has the method.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#include <cub/block/block_reduce.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <truesum_device.cuh>

constexpr int ROUNDS = 9;
constexpr size_t INPUT_BYTES = size_t(1) << 28;
constexpr int SCATTERED_TERMS = 1 << 24;

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

template <class T> struct Array {
    T *data;
    size_t bytes;

    explicit Array(size_t count) : bytes(count * sizeof(T)) { check(cudaMalloc(&data, bytes)); }
    Array(const Array &) = delete;
    ~Array() { cudaFree(data); }
    void clear() const { check(cudaMemsetAsync(data, 0, bytes)); }
};

// ---- Data ----

enum Kind { NORMAL, SQUARES, SOFTMAX, WIDE, CANCELLING };
static const char *const KIND_NAMES[] = {"normal", "squares", "softmax", "wide", "cancelling"};

__device__ double uniform(unsigned long long seed) {
    seed *= 0x9E3779B97F4A7C15;
    seed = (seed ^ seed >> 30) * 0xBF58476D1CE4E5B9;
    seed = (seed ^ seed >> 27) * 0x94D049BB133111EB;
    return ((seed ^ seed >> 31) >> 11 | 1) * 0x1p-53;
}

template <class T> __global__ void make_values(T *x, Kind kind) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned seed = kind == CANCELLING ? i & ~512 : i;
    double value = normcdfinv(uniform(seed + 1));
    if (kind == SQUARES) value *= value;
    if (kind == SOFTMAX) value = exp(4 * value - 16);
    if (kind >= WIDE) value *= exp2(floor(200 * uniform(~seed)) - 100);
    x[i] = T(seed == i ? value : -value);
}

enum Order { RANDOM, ZIPF, IN_TURN };
static const char *const ORDER_NAMES[] = {"random", "Zipf", "in turn"};

__global__ void make_keys(int *keys, int cells, Order order) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    double draw = uniform(~i);
    int key = order == ZIPF ? int(pow(cells + 1.0, draw)) - 1 : int(draw * cells);
    keys[i] = order == IN_TURN ? i % cells : min(key, cells - 1);
}

// ---- Timing ----

__global__ void read_all(const int4 *zeros, int *never) {
    int4 value = zeros[blockIdx.x * blockDim.x + threadIdx.x];
    if (value.x | value.y | value.z | value.w) *never = 1;
}

using Call = std::function<void()>;

struct Candidate {
    Call call;
    Call prepare = [] {}; // not timed
};

// Medians in microseconds. The candidates take turns, and each follows a read that fills L2.
static std::vector<float> measure(const std::vector<Candidate> &candidates) {
    Array<int4> zeros(INPUT_BYTES / sizeof(int4));
    zeros.clear();
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    std::vector<std::vector<float>> times(candidates.size(), std::vector<float>(ROUNDS));
    for (int round = 0; round < ROUNDS; round++)
        for (size_t c = 0; c < candidates.size(); c++) {
            read_all<<<zeros.bytes / sizeof(int4) / 256, 256>>>(zeros.data, &zeros.data->x);
            candidates[c].prepare();
            check(cudaEventRecord(start));
            candidates[c].call();
            check(cudaEventRecord(end));
            check(cudaEventSynchronize(end));
            check(cudaGetLastError());
            check(cudaEventElapsedTime(&times[c][round], start, end));
        }
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(end));
    std::vector<float> medians;
    for (auto &rounds : times) {
        std::sort(rounds.begin(), rounds.end());
        medians.push_back(1e3F * rounds[ROUNDS / 2]);
    }
    return medians;
}

template <class Kernel> static void print_costs(Kernel kernel) {
    cudaFuncAttributes facts;
    check(cudaFuncGetAttributes(&facts, kernel));
    printf("  %3d/%4zu/%3zu", facts.numRegs, facts.sharedSizeBytes, facts.localSizeBytes);
}

// ---- Scatters ----

template <class T> __device__ void add(T *total, T value) { atomicAdd(total, value); }
template <class T> __device__ void add(truesum::cell<T> *total, T value) {
    truesum::atomic_add(total, value);
}

template <class Total, class T>
__global__ void scatter(Total *totals, const int *keys, const T *x) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    add(&totals[keys[i]], x[i]);
}

template <class T> __global__ void round_cells(const truesum::cell<T> *cells, int count, T *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = truesum::round(cells[i]);
}

template <class T> static void time_scatter(const char *type, int count, Order order) {
    constexpr int BLOCKS = SCATTERED_TERMS / 256;
    Array<T> x(SCATTERED_TERMS), out(count);
    Array<int> keys(SCATTERED_TERMS);
    Array<truesum::cell<T>> cells(count);
    make_values<<<BLOCKS, 256>>>(x.data, NORMAL);
    make_keys<<<BLOCKS, 256>>>(keys.data, count, order);
    Call clear = [&] { cells.clear(); };
    Call exact = [&] { scatter<<<BLOCKS, 256>>>(cells.data, keys.data, x.data); };
    auto times = measure({
        {[&] { scatter<<<BLOCKS, 256>>>(out.data, keys.data, x.data); }, [&] { out.clear(); }},
        {exact, clear},
        {[&] {
            clear();
            exact();
            round_cells<<<(count + 255) / 256, 256>>>(cells.data, count, out.data);
        }},
    });
    printf("%-8s %7d %-7s %8.1f %8.1f %5.2f %8.1f %5.2f", type, count, ORDER_NAMES[order], times[0],
           times[1], times[1] / times[0], times[2], times[2] / times[0]);
    print_costs(scatter<T, T>);
    print_costs(scatter<truesum::cell<T>, T>);
    print_costs(round_cells<T>);
    puts("");
}

// ---- Row sums ----

template <class T, int WIDTH> struct alignas(WIDTH * sizeof(T)) Vector { T terms[WIDTH]; };

// The usual inexact sum, which keeps 16-bit terms in a float.
template <class T> struct Inexact {
    using Real = std::conditional_t<sizeof(T) == 8, double, float>;
    Real total = 0;

    __device__ void add(T value) { total += Real(value); }
};

template <int THREADS, class T> __device__ T reduce(const Inexact<T> &mine) {
    using Reduce = cub::BlockReduce<typename Inexact<T>::Real, THREADS>;
    __shared__ typename Reduce::TempStorage storage;
    return T(Reduce(storage).Sum(mine.total));
}

template <int THREADS, class T> __device__ T reduce(const truesum::sum<T> &mine) {
    return THREADS == 32 ? truesum::warp_sum(mine) : truesum::block_sum(mine);
}

template <class Sum, int THREADS, class T, int WIDTH>
__global__ void sum_rows(const Vector<T, WIDTH> *__restrict__ x, int vectors, T *out) {
    x += size_t(blockIdx.x) * vectors;
    Sum mine;
    for (int i = threadIdx.x; i < vectors; i += THREADS) {
        Vector<T, WIDTH> vector = x[i];
#pragma unroll
        for (T term : vector.terms) mine.add(term);
    }
    T total = reduce<THREADS>(mine);
    if (threadIdx.x == 0) out[blockIdx.x] = total;
}

template <class T, int WIDTH> static void time_rows(const char *type, int length, Kind kind) {
    using Exact = truesum::sum<T>;
    int rows = INPUT_BYTES / sizeof(T) / length;
    Array<T> x(INPUT_BYTES / sizeof(T)), out(rows);
    make_values<<<x.bytes / sizeof(T) / 256, 256>>>(x.data, kind);
    auto on = [&](auto kernel, int threads) -> Candidate {
        return {[&, kernel, threads] {
            kernel<<<rows, threads>>>((Vector<T, WIDTH> *)x.data, length / WIDTH, out.data);
        }};
    };
    auto times = measure({
        on(sum_rows<Inexact<T>, 32, T, WIDTH>, 32),
        on(sum_rows<Inexact<T>, 128, T, WIDTH>, 128),
        on(sum_rows<Inexact<T>, 256, T, WIDTH>, 256),
        on(sum_rows<Exact, 32, T, WIDTH>, 32),
        on(sum_rows<Exact, 128, T, WIDTH>, 128),
        on(sum_rows<Exact, 256, T, WIDTH>, 256),
    });
    printf("%-8s %5d %2zu %-10s", type, length, WIDTH * sizeof(T), KIND_NAMES[kind]);
    for (float time : times) printf(" %6.1f", time);
    auto ours = times.begin() + 3;
    printf(" %5.2f", *std::min_element(ours, times.end()) / *std::min_element(times.begin(), ours));
    print_costs(sum_rows<Inexact<T>, 256, T, WIDTH>);
    print_costs(sum_rows<Exact, 32, T, WIDTH>);
    print_costs(sum_rows<Exact, 256, T, WIDTH>);
    puts("");
}

template <class T> static void time_all_rows(const char *type) {
    constexpr int WIDTH = 16 / sizeof(T);
    for (int length : {1024, 4096, 32768}) {
        time_rows<T, 1>(type, length, NORMAL);
        time_rows<T, WIDTH>(type, length, NORMAL);
        time_rows<T, 2 * WIDTH>(type, length, NORMAL);
    }
    for (Kind kind : {SQUARES, SOFTMAX, WIDE, CANCELLING})
        if (kind < WIDE || !std::is_same_v<T, __half>) time_rows<T, 2 * WIDTH>(type, 4096, kind);
}

int main() {
    puts("Times are in us. Costs are registers/bytes of shared memory/bytes of local memory.\n");
    puts("type, cells, keys; atomicAdd; atomic_add and ratio; with clearing and rounding, and "
         "ratio; costs of atomicAdd, atomic_add and round");
    for (int count : {1, 16, 1 << 10, 1 << 14, 1 << 16, 1 << 17, 1 << 18, 1 << 20})
        time_scatter<float>("float", count, RANDOM);
    for (Order order : {ZIPF, IN_TURN}) time_scatter<float>("float", 1 << 17, order);
    time_scatter<double>("double", 1 << 17, RANDOM);
    time_scatter<__half>("half", 1 << 17, RANDOM);
    time_scatter<__nv_bfloat16>("bfloat16", 1 << 17, RANDOM);
    puts(
        "\ntype, row, bytes loaded at once, data; CUB with 32, 128 and 256 threads; ours likewise; "
        "best over best; costs of CUB, warp_sum and block_sum");
    time_all_rows<float>("float");
    time_all_rows<__nv_bfloat16>("bfloat16");
    time_all_rows<double>("double");
    time_all_rows<__half>("half");
}
