"""Each overflow budget and rounding rule of the GPU back end, loosened."""

from mutations import ASSERTION, Mutation

CASES = "test_gpu_cases"
FORMULAS = "test_gpu_formulas"
GROUPS = "test_gpu_groups"
GROUP_LIMITS = "test_gpu_group_limits"
LIMITS = "test_gpu_limits"
SCAN = "test_gpu_scan"
STATISTIC_TIES = "test_gpu_statistic_ties"
TIES = "test_gpu_ties"
WALKS = "test_gpu_walks"

# fmt: off
BY_FILE = {
    "cuda/device/params.h": [
        ("too many arrival bits", "TSUM_ARRIVAL_BITS = 15", "TSUM_ARRIVAL_BITS = 16", ASSERTION),
        ("no room above the terms", "factors * most + 64", "factors * most", LIMITS),
    ],
    "cuda/select_flat.c": [
        ("grid not capped", "tsum_min(parts, MAX_FULL_PARTS)", "parts", LIMITS),
    ],
    "cuda/device/bins.cuh": [
        ("bins carried late", "BIN_CAPACITY / 2;", "BIN_CAPACITY + BIN_CAPACITY / 8;", LIMITS),
        ("other warps not counted", "terms * team_warps", "terms", LIMITS),
        ("carry of a negative half", "+ (low < 0)", "", LIMITS),
        ("carries outside the window", "highest_row = ROWS;", "", LIMITS),
        ("pieces outside the window", "(count - 1) * ROWS_PER_PIECE", "0 * count", WALKS),
        ("probe overflows", "0x1p-100F", "1.0F", WALKS),
        ("a piece too few", "bits + T::ROW_BITS - 1 +", "bits +", WALKS),
    ],
    "cuda/device/block_total.cuh": [
        ("block's words not carried",
         "(i < T::WORDS ? tsum_low_digit(word) : word) + tsum_carry_out(below)",
         "word + 0 * below", LIMITS),
        ("far words dropped", "value = word ? NAN : 0;", "value = 0;", WALKS),
    ],
    "cuda/device/finish.cuh": [
        ("carry stays in its lane", "while (__any_sync(ALL_LANES, carry != 0))", "while (false)",
         WALKS),
    ],
    "truesum_detail/instructions.cuh": [
        ("doubles added down to nearest", "__dadd_rd(a, b)", "a + b", TIES),
        ("doubles added up to nearest", "__dadd_ru(a, b)", "a + b", TIES),
        ("low product to nearest", "__fma_rd(a, b, c)", "fma(a, b, c)", TIES),
        ("high product to nearest", "__fma_ru(a, b, c)", "fma(a, b, c)", TIES),
        ("floats added down to nearest", "__fadd_rd(a, b)", "a + b", TIES),
        ("floats added up to nearest", "__fadd_ru(a, b)", "a + b", TIES),
    ],
    "truesum_detail/interval.cuh": [
        ("low merge to nearest", "add_down(low, other.low)", "low + other.low", TIES),
        ("high merge to nearest", "add_up(high, other.high)", "high + other.high", TIES),
        ("underflow of a product unseen", "fma_up(x, y, -product)", "fma_down(x, y, -product)",
         TIES),
        ("underflow taken as exact", "high = add_up(high, most - least);", "", TIES),
        ("infinity passes the interval", "high - low == 0", "high == low", WALKS),
        ("lead joined to nearest", "if (for_float64)", "if (true)", TIES),
        ("ends need not agree", "& (least == most) ?", "?", TIES),
    ],
    "cuda/device/interval.cuh": [
        ("a float's overflow believed", "return {{}, -INFINITY, INFINITY};", "{}", WALKS),
    ],
    "cuda/device/certify.cuh": [
        ("low mean rounded up", "__ddiv_rd(sum.low, count)", "__ddiv_ru(sum.low, count)", TIES),
        ("high mean rounded down", "__ddiv_ru(sum.high, count)", "__ddiv_rd(sum.high, count)",
         TIES),
        ("low root rounded up", "__dsqrt_rd(sum.low)", "__dsqrt_ru(sum.low)", TIES),
        ("high root rounded down", "__dsqrt_ru(sum.high)", "__dsqrt_rd(sum.high)", TIES),
        ("low remainder rounded up", "__ddiv_rd(least, count)", "__ddiv_ru(least, count)", TIES),
        ("high remainder rounded down", "__ddiv_ru(most, count)", "__ddiv_rd(most, count)", TIES),
        ("root's curve ignored", "__dadd_rd(least, -__dmul_ru(fabs(least), ratio))", "least", TIES),
    ],
    "cuda/device/pair.cuh": [
        ("a deviation's error dropped", "first.template add_value<1>(error);", "", STATISTIC_TIES),
        ("divisor's tail ignored", "add_scaled_tail(rest, -q, b);", "", STATISTIC_TIES),
    ],
    "cuda/device/scaled_pair.cuh": [
        ("scaling taken as exact", "if (level <= 0) return;", "if (level <= 1) return;",
         STATISTIC_TIES),
        ("a subnormal rounded twice", "unscaled(ends.low) <= DBL_MIN", "false", STATISTIC_TIES),
        ("squares shrunk once", "shrink(second), shrink(second)", "shrink(second)", FORMULAS),
    ],
    "cuda/device/weighted.cuh": [
        ("terms of one weight may round", "!together.is_exact()", "false", STATISTIC_TIES),
    ],
    "cuda/device/prefix.cuh": [
        ("a prefix rounded twice", "add_to_odd(lead, sum.low), add_to_odd(lead, sum.high)",
         "lead + sum.low, lead + sum.high", SCAN),
    ],
    "cuda/walks/scan_staged.cu": [
        ("a piece's own sums may round", "is_exact = quick.is_exact();", "is_exact = true;", SCAN),
        ("terms forgotten when the lead is needed", "sum.add_value(done);", "", STATISTIC_TIES),
    ],
    "cuda/device/quick_pair.cuh": [
        ("inexact weights believed", "b.is_exact() && ", "", STATISTIC_TIES),
        ("a divisor's tail taken as 0", "2 * fmax(-b.low, b.high)", "0", STATISTIC_TIES),
    ],
    "cuda/device/carried_total.cuh": [
        ("lower digits ignored", "rest > 0 ? 0.25 : rest < 0 ? -0.25 : 0", "0", SCAN),
    ],
    "cuda/device/quick.cuh": [
        # The low end needs its remainder only with millions of terms, beyond these tests.
        ("high remainder ignored", "above <= 0 ? q", "true ? q", TIES),
    ],
    "cuda/device/expansion.cuh": [
        ("rest past a tie ignored", "is_past_tie ? further : nearest", "nearest", TIES),
        ("rounded twice", "total.to_nearest() : total.to_odd()",
         "total.to_nearest() : total.nearest", TIES),
    ],
    "cuda/device/keyed.h": [
        ("rounds too long", "1 << (63 - TSUM_PIECE_BITS)", "2 << (63 - TSUM_PIECE_BITS)",
         GROUP_LIMITS),
        ("no planes for carries", "TSUM_CARRY_PLANES = 3", "TSUM_CARRY_PLANES = 0", GROUP_LIMITS),
    ],
    "truesum_detail/rows.cuh": [
        ("a slot's carry dropped", "(carried >> 32) + uint32_t", "uint32_t", GROUPS),
        ("a row's spill dropped", "word = spill;", "word = 0;", GROUPS),
    ],
    "cuda/walks/planes.cu": [
        ("a word rounded down twice", "__ll2double_ru(words[i])", "__ll2double_rd(words[i])",
         GROUP_LIMITS),
    ],
    "exact/round.h": [
        ("root's search too short", "step = (uint64_t)1 << 12;", "step = (uint64_t)1 << 9;", TIES),
    ],
}
# fmt: on

GPU_MUTATIONS = [Mutation(file, *entry) for file, entries in BY_FILE.items() for entry in entries]
