// The column walk: neighbouring threads bound neighbouring outputs, down a summed axis of any
// stride. If that axis is cut into slices, the block that comes last merges them. Uncertain outputs
// go to the general walk.
#include "cuda/device/interleaved.cuh"
#include "cuda/device/kernel.cuh"
#include "cuda/device/passes.cuh"

namespace tsum {

// Adds `count` terms, `step` positions apart, to each of the outputs that a load reaches.
template <int LOAD, class T, int OUTPUTS>
TSUM_DEVICE void add_column(Interleaved<T, OUTPUTS> &mine, const char *x, const char *y,
                            const tsum_axis &summed, int step, int64_t count, bool skip_nan) {
    constexpr int SLOT = Batch<T>::template SLOT_BYTES<LOAD>;
    constexpr int LOADS = Batch<T>::BYTES / SLOT;
#pragma unroll 1
    for (; count > 0; count -= LOADS) {
        int left = saturate(count);
        Batch<T> batch;
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            if (i < left) batch.template load<LOAD>(i, x, y);
            x = opaque(x + step * summed.stride[TSUM_X]);
            if constexpr (T::HAS_Y) y = opaque(y + step * summed.stride[TSUM_Y]);
        }
        mine.template add<SLOT / LOAD>(batch, skip_nan);
    }
}

// Into the first of `rows` rows of threads: the upper half hands its sums to the lower, repeatedly.
template <class Sums> TSUM_DEVICE void merge_rows(Sums &mine, int rows, int width, bool skip_nan) {
    extern __shared__ int4 team_memory[];
    double *handed = reinterpret_cast<double *>(team_memory);
    int pitch = blockDim.x / 2;
    int thread = threadIdx.x;
#pragma unroll 1
    for (bool is_first = true; rows > 1; rows = (rows + 1) / 2, is_first = false) {
        int keepers = (rows + 1) / 2 * width;
        // The first round fills the memory. After it, each thread has a place of its own.
        double *place = handed + thread - (is_first ? keepers : width);
        if (thread >= keepers && thread < rows * width) mine.store(place, pitch, skip_nan);
        __syncthreads();
        if (thread + keepers < rows * width) mine.merge_stored(place + keepers, pitch, skip_nan);
        if (is_first) __syncthreads();
    }
}

// True in every thread of the block that arrives last, which can then read what the others stored.
TSUM_DEVICE bool arrives_last(unsigned &ticket) {
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(&ticket, gridDim.y - 1) == gridDim.y - 1;
        __threadfence();
    }
    return __syncthreads_or(last);
}

template <class T, int LOAD> TSUM_DEVICE void sum_columns(const tsum_columns_params &params) {
    constexpr int OUTPUTS = LOAD / T::SIZE;
    using Sums = Interleaved<T, OUTPUTS>;
    allow_next_pass();
    const tsum_fast_job &job = params.job;
    bool skip_nan = job.source.skip_nan;
    int width = params.shape.width;
    int row = threadIdx.x / width;
    int rows = params.shape.rows;
    int64_t output = (int64_t(blockIdx.x) * width + (threadIdx.x - row * width)) * OUTPUTS;
    Place place = place_of(job, output < job.outputs ? output : 0);

    int pitch = gridDim.y * width;
    double *slices = params.partials + blockIdx.x * pitch * OUTPUTS * Sums::FIELDS;
    if (gridDim.y > 1 && row == 0) {
        // Otherwise the last block's tail would wait for these to come from memory.
        prefetch(params.tickets + blockIdx.x);
        prefetch(place.out);
#pragma unroll 1
        for (int field = 0; field < OUTPUTS * Sums::FIELDS; field++)
            prefetch(slices + field * pitch + blockIdx.y * width + threadIdx.x);
    }

    // The slices take turns, a row of threads at a time, so that the card reads memory in order.
    int step = rows * gridDim.y;
    int first = blockIdx.y * rows + row;
    int64_t count =
        output < job.outputs ? params.shape.whole_steps + (first < params.shape.extra_terms) : 0;
    Sums mine;
    add_column<LOAD>(mine, place.x + first * params.summed.stride[TSUM_X],
                     place.y + first * params.summed.stride[TSUM_Y], params.summed, step, count,
                     skip_nan);
    merge_rows(mine, rows, width, skip_nan);

    if (gridDim.y > 1) {
        if (row == 0) mine.store(slices + blockIdx.y * width + threadIdx.x, pitch, skip_nan);
        if (!arrives_last(params.tickets[blockIdx.x])) return;
        mine = {};
#pragma unroll 1
        for (int i = threadIdx.x; i < pitch; i += blockDim.x) {
            mine.merge_stored(slices + i, pitch, skip_nan);
            Sums().store(slices + i, pitch, skip_nan);
        }
        merge_rows(mine, min(rows, int(gridDim.y)), width, skip_nan);
    }
    if (output >= job.outputs || row != 0) return;
#pragma unroll
    for (int o = 0; o < OUTPUTS; o++)
        if (!mine.certify_output(o, job, place.out + o * job.kept[0].stride[TSUM_OUT]))
            raise_flag(params.flags->has_uncertain);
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
    TSUM_KERNEL(columns, name, type, kind, tsum_columns_params, TSUM_FLAT_MAX_THREADS)
TSUM_FLOAT_TERMS(KERNEL)

#define PACKED_KERNEL(name, type, kind)                                                            \
    TSUM_KERNEL(packed_columns, name, type, kind, tsum_columns_params, TSUM_FLAT_MAX_THREADS)
TSUM_NARROW_VALUES(PACKED_KERNEL)
