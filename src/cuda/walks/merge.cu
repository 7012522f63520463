// Accumulators as the input: one warp merges those of an output, and finishes the total.
#include "cuda/device/finish.cuh"

using namespace tsum;

extern "C" __global__ void __launch_bounds__(TSUM_WARP)
    tsum_merge(const __grid_constant__ tsum_merge_params params) {
    __shared__ int64_t words[TSUM_DIGITS];
    const tsum_general_plan &plan = params.plan;
    for (int64_t output = blockIdx.x; output < plan.outputs; output += gridDim.x) {
        Offsets base = locate(plan.axes, plan.kept_rank, output);
        LaneWords total = {};
        tsum_tally tally = {};
#pragma unroll 1
        for (int64_t term = 0; term < plan.terms; term++) {
            Offsets at = locate(plan.axes + plan.kept_rank, plan.summed_rank, term);
            auto *acc =
                reinterpret_cast<const int64_t *>(params.x + base.of[TSUM_X] + at.of[TSUM_X]);
            tally = tsum_merge_tallies(tally, tsum_read_tally(acc));
            total.add_and_carry(LaneWords::gather(0, TSUM_DIGITS, [&](int i) { return acc[i]; }));
        }
#pragma unroll
        for (int i = 0; i < LaneWords::PER_LANE; i++)
            if (LaneWords::index(i) < TSUM_DIGITS) words[LaneWords::index(i)] = total.word[i];
        __syncwarp();
        finish_words(words, 0, TSUM_DIGITS, tally, params.finish, params.out + base.of[TSUM_OUT]);
        __syncwarp();
    }
}
