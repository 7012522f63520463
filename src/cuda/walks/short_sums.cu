// Many outputs of a few terms each, at any strides. A thread takes several outputs, so as to have
// enough loads in flight. There is one kept axis.
#include "cuda/device/expansion.cuh"
#include "cuda/device/interleaved.cuh"
#include "cuda/device/kernel.cuh"
#include "cuda/device/passes.cuh"

namespace tsum {

// Sums an uncertain output exactly, or else leaves it to the general walk.
template <class T> TSUM_DEVICE void settle(const tsum_columns_params &params, int64_t output) {
    const tsum_fast_job &job = params.job;
    if constexpr (T::KIND == TSUM_VALUE) {
        const int64_t *apart = job.kept[0].stride;
        if (job.terms <= TSUM_FEW_TERMS && job.finish.kind == TSUM_ROUND && !job.finish.negate &&
            sum_few_exactly<T>(job.source.x + output * apart[TSUM_X], params.summed.stride[TSUM_X],
                               int(job.terms), job.finish.type, job.out + output * apart[TSUM_OUT]))
            return;
    }
    raise_flag(params.flags->has_uncertain);
}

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
    unsigned uncertain = 0;
#pragma unroll
    for (int o = 0; o < TSUM_SHORT_OUTPUTS; o++) {
        int ahead = o * TSUM_TILE_THREADS;
        if (ahead < outputs_left && !mine.certify_output(o, job, out + ahead * apart[TSUM_OUT]))
            uncertain |= 1U << o;
    }
#pragma unroll 1
    for (; uncertain; uncertain &= uncertain - 1)
        settle<T>(params, first + (__ffs(int(uncertain)) - 1) * TSUM_TILE_THREADS);
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(short_sums, name, type, kind, tsum_columns_params, TSUM_TILE_THREADS, 4)
TSUM_FLOAT_TERMS(KERNEL)
