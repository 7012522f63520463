// Many outputs of a few terms each, at any strides. A thread takes several outputs, so as to have
// enough loads in flight. There is one kept axis. Uncertain outputs go to the general walk.
#include "cuda/kernels/interleaved.cuh"
#include "cuda/kernels/kernel.cuh"
#include "cuda/kernels/output.cuh"

namespace tsum {

template <class T> TSUM_DEVICE void short_sums(const tsum_columns_params &params) {
    constexpr int SLOT = Batch<T>::template SLOT_BYTES<T::SIZE>;
    constexpr int BATCH_TERMS = Batch<T>::BYTES / SLOT / TSUM_SHORT_OUTPUTS;
    allow_next_pass();
    const tsum_fast_job &job = params.job;
    const int64_t *apart = job.kept[0].stride;
    int64_t first = int64_t(blockIdx.x) * TSUM_TILE_THREADS * TSUM_SHORT_OUTPUTS + threadIdx.x;
    int outputs_left = saturate(job.outputs - first);
    const char *x = job.source.x + first * apart[TSUM_X];
    const char *y = job.source.y + first * apart[TSUM_Y];

    Interleaved<T, TSUM_SHORT_OUTPUTS> mine;
#pragma unroll 1
    for (int left = int(job.terms); left > 0; left -= BATCH_TERMS) {
        Batch<T> batch;
#pragma unroll
        for (int t = 0; t < BATCH_TERMS; t++) {
#pragma unroll
            for (int o = 0; o < TSUM_SHORT_OUTPUTS; o++) {
                int ahead = o * TSUM_TILE_THREADS;
                if (t < left && ahead < outputs_left)
                    batch.template load<T::SIZE>(t * TSUM_SHORT_OUTPUTS + o,
                                                 x + ahead * apart[TSUM_X],
                                                 y + ahead * apart[TSUM_Y]);
            }
            x += params.summed.stride[TSUM_X];
            y += params.summed.stride[TSUM_Y];
        }
        mine.template add<SLOT / T::SIZE>(batch, job.source.skip_nan);
    }

    char *out = job.out + first * apart[TSUM_OUT];
#pragma unroll
    for (int o = 0; o < TSUM_SHORT_OUTPUTS; o++) {
        int ahead = o * TSUM_TILE_THREADS;
        if (ahead < outputs_left) mine.finish(o, job, out + ahead * apart[TSUM_OUT], params.notes);
    }
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(short_sums, name, type, kind, tsum_columns_params, TSUM_TILE_THREADS, 4)
TSUM_FLOAT_TERMS(KERNEL)
