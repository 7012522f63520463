// The column walk: neighbouring threads bracket neighbouring outputs, down a summed axis of any
// stride. If that axis is cut into slices, the block that comes last merges them. Uncertain outputs
// go to the general walk.
#include "cuda/kernels/interleaved.cuh"
#include "cuda/kernels/kernel.cuh"
#include "cuda/kernels/output.cuh"

namespace tsum {

// The outputs of one thread: those that one load of LOAD bytes reaches.
template <class T, int LOAD> struct Columns {
    static constexpr int COUNT = LOAD / T::SIZE;
    static_assert(sizeof(Partial<T>) <= TSUM_PARTIAL_BYTES, "the launcher allots too little");

    Partial<T> partials[COUNT];

    TSUM_DEVICE void merge(const Columns &other) {
#pragma unroll
        for (int c = 0; c < COUNT; c++) partials[c].merge(other.partials[c]);
    }

    // Terms first, first + step and so on, up to `end`.
    TSUM_DEVICE void add(Place place, const tsum_axis &summed, int64_t first, int step, int64_t end,
                         bool skip_nan) {
        constexpr int SLOT = Batch<T>::template SLOT_BYTES<LOAD>;
        constexpr int LOADS = Batch<T>::BYTES / SLOT;
        const char *x = place.x + first * summed.stride[TSUM_X];
        const char *y = place.y + first * summed.stride[TSUM_Y];
#pragma unroll 1
        for (int64_t next = first; next < end; next += LOADS * step) {
            int left = saturate(end - next);
            Batch<T> batch;
#pragma unroll
            for (int i = 0; i < LOADS; i++) {
                if (i * step < left) batch.template load<LOAD>(i, x, y);
                x += step * summed.stride[TSUM_X];
                y += step * summed.stride[TSUM_Y];
            }
            add_interleaved<SLOT / LOAD>(partials, batch, skip_nan);
        }
    }

    // Into the block's first row of threads. Each thread hands its sums over once.
    TSUM_DEVICE void merge_rows(int row, int rows, int width) {
        __shared__ uint64_t memory[TSUM_TILE_THREADS * sizeof(Columns) / sizeof(uint64_t)];
        auto *handed = reinterpret_cast<Columns *>(memory);
#pragma unroll 1
        while (rows > 1) {
            int kept = (rows + 1) / 2;
            if (row >= kept && row < rows) handed[threadIdx.x] = *this;
            __syncthreads();
            if (row + kept < rows) merge(handed[threadIdx.x + kept * width]);
            rows = kept;
        }
    }
};

// True in every thread of the block that arrives last, which can then read what the others stored.
TSUM_DEVICE bool arrives_last(unsigned &ticket) {
    __threadfence();
    __syncthreads();
    bool last = threadIdx.x == 0 && atomicInc(&ticket, gridDim.y - 1) == gridDim.y - 1;
    __threadfence();
    return __syncthreads_or(last);
}

template <class T, int LOAD> TSUM_DEVICE void sum_columns(const tsum_columns_params &params) {
    using Mine = Columns<T, LOAD>;
    const tsum_fast_job &job = params.job;
    int row = threadIdx.x / params.width;
    int rows = blockDim.x / params.width;
    int64_t column = int64_t(blockIdx.x) * params.width + threadIdx.x % params.width;
    bool exists = column * Mine::COUNT < job.outputs;
    Place place = place_of(job, exists ? column * Mine::COUNT : 0);

    Mine mine;
    int64_t begin = blockIdx.y * params.slice_terms;
    int64_t end = tsum_min(begin + params.slice_terms, job.terms);
    if (exists) mine.add(place, params.summed, begin + row, rows, end, job.source.skip_nan);
    mine.merge_rows(row, rows, params.width);

    if (gridDim.y > 1) {
        Mine *slices = static_cast<Mine *>(params.partials) + column;
        int64_t pitch = int64_t(gridDim.x) * params.width;
        if (row == 0) slices[blockIdx.y * pitch] = mine;
        if (!arrives_last(params.tickets[blockIdx.x])) return;
        mine = {};
#pragma unroll 4
        for (int s = row; s < int(gridDim.y); s += rows) mine.merge(slices[s * pitch]);
#pragma unroll 1
        for (int s = row; s < int(gridDim.y); s += rows) slices[s * pitch] = {};
        mine.merge_rows(row, rows, params.width);
    }
    if (!exists || row != 0) return;
#pragma unroll
    for (int c = 0; c < Mine::COUNT; c++)
        store_verdict(place.out + c * job.kept[0].stride[TSUM_OUT],
                      mine.partials[c].verdict(job.terms, job.finish), job.finish.type,
                      params.notes);
}

template <class T> TSUM_DEVICE void columns(const tsum_columns_params &params) {
    sum_columns<T, T::SIZE>(params);
}

// The innermost kept axis is dense, and everything is aligned to the wider load.
template <class T> TSUM_DEVICE void packed_columns(const tsum_columns_params &params) {
    sum_columns<T, TSUM_PACKED_BYTES>(params);
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(columns, name, type, kind, tsum_columns_params, TSUM_TILE_THREADS, 4)
TSUM_FLOAT_TERMS(KERNEL)

#define PACKED_KERNEL(name, type, kind)                                                            \
    TSUM_KERNEL(packed_columns, name, type, kind, tsum_columns_params, TSUM_TILE_THREADS, 4)
TSUM_NARROW_VALUES(PACKED_KERNEL)
