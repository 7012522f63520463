// Accumulators as the input: one warp merges those of an output, and finishes the total.
#include "core/ratio.h"
#include "cuda/device/finish.cuh"

using namespace tsum;

TSUM_DEVICE tsum_digits merge(const tsum_merge_params &params, int operand, const Offsets &base,
                              int64_t *words) {
    const tsum_general_plan &plan = params.plan;
    LaneWords total = {};
    tsum_tally tally = {};
#pragma unroll 1
    for (int64_t term = 0; term < plan.terms; term++) {
        Offsets at = locate(plan.axes + plan.kept_rank, plan.summed_rank, term);
        auto *acc = reinterpret_cast<const int64_t *>(params.inputs[operand] + base.of[operand] +
                                                      at.of[operand]);
        tally = tsum_merge_tallies(tally, tsum_read_tally(acc));
        total.add_and_carry(LaneWords::gather(0, TSUM_DIGITS, [&](int i) { return acc[i]; }));
    }
#pragma unroll
    for (int i = 0; i < LaneWords::PER_LANE; i++)
        if (LaneWords::index(i) < TSUM_DIGITS) words[LaneWords::index(i)] = total.word[i];
    __syncwarp();
    return {words, 0, TSUM_DIGITS, tally};
}

extern "C" __global__ void __launch_bounds__(TSUM_WARP)
    tsum_merge(const __grid_constant__ tsum_merge_params params) {
    __shared__ int64_t words[2][TSUM_DIGITS];
    __shared__ tsum_ratio_room room;
    const tsum_formula &formula = params.formula;
    for (int64_t output = blockIdx.x; output < params.plan.outputs; output += gridDim.x) {
        Offsets base = locate(params.plan.axes, params.plan.kept_rank, output);
        char *out = params.out + base.of[TSUM_OUT];
        tsum_digits first = merge(params, TSUM_X, base, words[TSUM_X]);
        if (formula.ratio) {
            tsum_digits second = merge(params, TSUM_Y, base, words[TSUM_Y]);
            if (lane() == 0)
                store_float(out,
                            tsum_round_ratio(formula.ratio, first, second, formula.correction,
                                             params.finish, &room),
                            params.finish.type);
        } else {
            finish_words(first.words, 0, TSUM_DIGITS, first.tally, params.finish, out);
        }
        __syncwarp();
    }
}
