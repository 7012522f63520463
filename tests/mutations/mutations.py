"""Each overflow budget and rounding rule of the core and the CPU back end, loosened."""

from typing import NamedTuple

ASSERTION = "an assertion"  # for limits that no test could reach in reasonable time
ACC = "test_acc"
BACKOFF = "test_cpu_backoff"
CANCEL = "test_cpu_cancel"
CERTIFY = "test_cpu_certify"
DIVISION = "test_division"
FORMULAS = "test_cpu_formulas"
GROUPS = "test_cpu_groups"
GROUP_LIMITS = "test_cpu_group_limits"
LIMITS = "test_cpu_limits"
MODES = "test_cpu_modes"
RATIOS = "test_cpu_ratios"
ROUND = "test_round"
RUNNING = "test_cpu_running"
SCAN = "test_cpu_scan"
SCAN_CASES = "test_cpu_scan_cases"
WALKS = "test_cpu_walks"


class Mutation(NamedTuple):
    file: str
    name: str
    old: str
    new: str
    caught_by: str


# fmt: off
BY_FILE = {
    "truesum_detail/round.h": [
        ("ties go up", "(rest == half && (kept & 1))", "rest == half", ROUND),
        ("ties go down", "(rest == half && (kept & 1))", "0", ROUND),
        ("sticky bit ignored", "|= value.sticky ||", "|=", ROUND),
        ("low half ignored", "|| second << shift != 0", "", ROUND),
        ("digits under the window ignored", "if (latest->digits[0]) latest->below =",
         "latest->below =", ROUND),
        ("no borrow from under the window", "sign * leading->below < 0 ? -1 : 0", "0", ROUND),
        ("bits shifted out of the window ignored",
         "total.sticky |= total.low << (64 - excess) != 0;", "", ROUND),
        ("last carry dropped", "while (scan->carry) tsum_scan_push(scan, 0);", "", ROUND),
        ("overflow a binade late", "field > 2 * tsum_bias(format)",
         "field > 2 * tsum_bias(format) + 1", ROUND),
        ("underflow a binade early", "dropped > 64", "dropped > 63", ROUND),
        ("underflow loses its sign", "if (dropped > 64) return sign;",
         "if (dropped > 64) return 0;", ROUND),
    ],
    "exact/round.h": [
        ("remainder of a mean ignored", "total.sticky |= quotient * count != total.magnitude;",
         "", ROUND),
        ("remainder of a root ignored",
         "total.sticky |= (tsum_u128)root * root != total.magnitude;", "", ROUND),
        ("odd bit of a root ignored", "total.sticky |= (total.magnitude & 1) != 0;", "", ROUND),
        ("mean of nothing", "tally.count <= 0", "tally.count < 0", ROUND),
    ],
    "truesum_detail/digits.h": [
        ("carry overflows", "(word >> TSUM_DIGIT_BITS) + ((word >> (TSUM_DIGIT_BITS - 1)) & 1)",
         "(int64_t)((uint64_t)word + 0x80000000U) >> TSUM_DIGIT_BITS", ROUND),
        ("too few low digits", "-150 - 63 * TSUM_DIGIT_BITS", "-150 - 62 * TSUM_DIGIT_BITS",
         ASSERTION),
        ("too few high digits", "TSUM_DIGITS = 136,", "TSUM_DIGITS = 133,", ASSERTION),
    ],
    "exact/digits.h": [
        ("count wraps back", "(a.count | b.count | sum.count) < 0", "sum.count < 0", ACC),
    ],
    "exact/number.h": [
        ("negated as one's complement", "+ (i == 0)", "", FORMULAS),
    ],
    "exact/division.h": [
        ("remainder of a ratio ignored", "quotient.sticky |= *tsum_in_room(room, i) != 0;", ";",
         DIVISION),
        ("dropped digits of a dividend ignored", "dropped > 0}", "false}", DIVISION),
        ("rest of the last digit ignored", "quotient.sticky |= (uint32_t)digit != 0;", "",
         DIVISION),
        ("guess never corrected", "for (; tsum_reaches(rest, divisor); digit++)",
         "for (; false && tsum_reaches(rest, divisor); digit++)", DIVISION),
        ("guess too large", "((leading >> 32) + 1)", "(leading >> 32)", DIVISION),
    ],
    "core/ratio.h": [
        ("variance of too few", "count <= correction ||", "count < correction ||", FORMULAS),
    ],
    "cpu/leaves/ratio.h": [
        ("tail's sign ignored", "choose(factor < 0, value.below, value.above)", "value.above",
         FORMULAS),
        ("huge sum not scaled", "sum = times(sum, root);", "", RATIOS),
        ("divisor's tail ignored", "divisor.head), divisor, -head)",
         "divisor.head), divisor, splat(0))", FORMULAS),
    ],
    "cpu/leaves/cascade.h": [
        ("last level's error ignored", "load(cascade->lost + lane) + magnitude(term)",
         "load(cascade->lost + lane) + 0 * term", FORMULAS),
        ("cascade's overflow taken for an infinity", "if (!may_overflow)", "(void)may_overflow;",
         FORMULAS),
    ],
    "cpu/leaves/convert.h": [
        ("long integers rounded", "sum - to[i] != lower", "0", FORMULAS),
    ],
    "cpu/leaves/expand.h": [
        ("inexact lane expanded", "& (value.above == -value.below)", "", FORMULAS),
        ("overflow taken for an infinity", "if (!may_overflow)", "(void)may_overflow;", FORMULAS),
    ],
    "exact/term.h": [
        ("zero times infinity", "(special && term.magnitude == 0)", "0", WALKS),
    ],
    "truesum_detail/format.h": [
        ("opposite infinities", "specials == (TSUM_PLUS_INF | TSUM_MINUS_INF)", "0", ROUND),
    ],
    "cuda/device/tiling.h": [
        ("multiplier rounded down", "tsum_ceil_div((int64_t)1 << (31 + shift), tsum_max(value, 1))",
         "((int64_t)1 << (31 + shift)) / tsum_max(value, 1)", "test_select"),
    ],
    "core/saved.c": [
        ("loaded total out of reach", "!count_could_reach_total(&loaded)", "0", ACC),
    ],
    "cpu/total.h": [
        ("carries too rare", "TSUM_TOTAL_ADDS = 1 << 12", "TSUM_TOTAL_ADDS = 1 << 30", ASSERTION),
    ],
    "cpu/total.c": [
        ("carry's spill dropped", "if (spill && total->end < TSUM_DIGITS)", "if (0)", LIMITS),
        ("words' carries dropped", "+ tsum_carry_out(words[i - 1])", "", LIMITS),
        ("merges not counted", "count_adds(total, other->adds);", "", LIMITS),
    ],
    "cpu/leaves.h": [
        ("blocks too long for narrow integers", "TSUM_BLOCK_BITS = 11,", "TSUM_BLOCK_BITS = 16,",
         ASSERTION),
    ],
    "cpu/float_mode.h": [
        ("rounding mode kept", "FLAGS = 0x3F,", "FLAGS = 0x603F,", MODES),
        ("flush-to-zero kept", "FLAGS = 0x3F,", "FLAGS = 0x807F,", MODES),
    ],
    "cpu/run.c": [
        ("mode not restored", "tsum_restore_float_mode(call.callers_mode);", "", MODES),
        ("mode lost in the callback", "tsum_restore_float_mode(own_mode);", "", CANCEL),
    ],
    "cpu/panel.c": [
        ("a share's overflow missed",
         "work->has_false_specials |= tsum_has_overflowed(); pthread", "pthread", WALKS),
        ("the caller's overflow missed",
         "work->has_false_specials |= tsum_has_overflowed(); tsum_round", "tsum_round", WALKS),
        ("lanes round to nearest", "tsum_round_upward(true); if (!in_shares)", "if (!in_shares)",
         CERTIFY),
        ("shares round to nearest", "tsum_round_upward(true); add_boxes(", "add_boxes(", CERTIFY),
        ("results round upward", "tsum_round_upward(false); if (!tsum_may_go_on",
         "if (!tsum_may_go_on", CERTIFY),
        ("untried panel left unwritten", "results[i] = TSUM_UNCERTAIN;", "results[i] = 0;",
         BACKOFF),
        ("end of a folded run dropped", "terms->width % folds == 0", "1", WALKS),
    ],
    "cpu/lanes.c": [
        ("inexact lane taken as exact", "&& lanes->above[lane] == -lanes->below[lane]", "", WALKS),
    ],
    "cpu/groups/cells.c": [
        ("cells round to nearest", "tsum_round_upward(true); leaves->add_to_cells",
         "leaves->add_to_cells", GROUP_LIMITS),
        ("tables merge to nearest", "tsum_round_upward(true); merge_tables", "merge_tables",
         GROUP_LIMITS),
        ("low parts dropped", "split != TSUM_ONE_PART", "0", GROUPS),
        ("keys checked after writing", "strips > 1", "0", GROUPS),
    ],
    "cpu/groups/sorted.c": [
        ("rows round to nearest", "tsum_round_upward(true); if (", "if (", GROUP_LIMITS),
        ("first terms added twice", "spans[i].begin + is_sparse, spans", "spans[i].begin, spans",
         GROUPS),
        ("shares of rows round to nearest", "tsum_round_upward(true); add_entries(",
         "add_entries(", GROUP_LIMITS),
        ("group of just the heavy length lost", "< walk->heavy) continue;",
         "<= walk->heavy) continue;", GROUPS),
        ("too many rows copied", "TSUM_MAX_FETCH / strip->width", "TILE_ROWS", GROUP_LIMITS),
    ],
    "cpu/groups/sort.c": [
        ("a bit too few", "(uint64_t)end - 1", "(uint64_t)end - 1 - (end > 2)", GROUP_LIMITS),
        ("entry a bit too wide", "> 64", "> 65", GROUP_LIMITS),
        ("top bits of a key unsorted", "(int)tsum_ceil_div(key_bits, passes)", "key_bits / passes",
         GROUP_LIMITS),
    ],
    "cpu/groups/finish.c": [
        ("start cannot overflow", "has_start && finish.type == TRUESUM_F64", "0", GROUP_LIMITS),
        ("start of an empty group rounded", "total->tally.count == 0", "0", GROUP_LIMITS),
    ],
    "cpu/leaves/keys.h": [
        ("one key too many", "last = groups - 1", "last = groups", GROUPS),
    ],
    "cpu/leaves/cells.h": [
        ("cell's head taken as the larger", "magnitudes(head) < magnitudes(term)", "(pair_bits){0}",
         GROUP_LIMITS),
        ("cell's error taken as exact",
         "negate_second(term ^ swap) - negate_second((pair_bits)taken)",
         "negate_second((pair_bits)((pair)(term ^ swap) - taken))", GROUP_LIMITS),
    ],
    "cpu/leaves/levels.h": [
        ("levels a bit too wide", "TERM_BITS = FRACTION_BITS - 1 -", "TERM_BITS = FRACTION_BITS -",
         LIMITS),
        ("too few chains", "levels <= 2 ? MAX_CHAINS : MIN_CHAINS",
         "levels <= 2 ? MAX_CHAINS : 1", LIMITS),
        ("double blocks at no cost", "LEVEL_BITS - block_doublings(type)", "LEVEL_BITS", LIMITS),
        ("anchor overflows", "DBL_MAX_EXP - 1 -", "DBL_MAX_EXP + 1 -", LIMITS),
    ],
    "cpu/leaves/halves.h": [
        ("float levels a bit too wide", "FLOAT_TERM_BITS = FLOAT_FRACTION_BITS - 1 -",
         "FLOAT_TERM_BITS = FLOAT_FRACTION_BITS -", LIMITS),
        ("float anchor overflows", "FLT_MAX_EXP - 1 -", "FLT_MAX_EXP + 1 -", LIMITS),
    ],
    "cpu/leaves/floats.h": [
        ("levels reach a bit too high", "count * bits - 1;", "count * bits;", LIMITS),
        ("guess too high accepted", "levels.low <= span.low", "levels.low <= span.low + 1", LIMITS),
        ("guess too low accepted", "span.high <= levels.high", "span.high <= levels.high + 1",
         LIMITS),
        ("unit below the least subnormal", "bits, DBL_MIN_EXP - DBL_MANT_DIG,",
         "bits, DBL_MIN_EXP - DBL_MANT_DIG - 1,", LIMITS),
    ],
    "cpu/leaves/wide.h": [
        ("first piece too wide", "SECOND_CUT = PIECE_BITS,", "SECOND_CUT = PIECE_BITS + 2,",
         LIMITS),
        ("second piece too wide", "SECOND_CUT = PIECE_BITS,", "SECOND_CUT = PIECE_BITS - 1,",
         LIMITS),
        # A sum gets only a quarter of a block's products, which leaves these two bits to spare.
        ("third piece too wide", "THIRD_CUT + PIECE_BITS + 1", "THIRD_CUT + PIECE_BITS + 4",
         LIMITS),
        ("fourth piece too wide", "THIRD_CUT + PIECE_BITS + 1", "THIRD_CUT + PIECE_BITS - 3",
         LIMITS),
        ("spare bins dropped", "range.tables[1] != range.tables[0]", "0", LIMITS),
        ("bins drained too seldom", "DRAIN = 2 * TSUM_BIN_SUMS", "DRAIN = 4 * TSUM_BIN_SUMS",
         LIMITS),
        ("subnormal given a hidden bit", "hidden & is_subnormal", "hidden & 0", LIMITS),
        ("subnormal product's last bits dropped", "+ (rest - third)", "", LIMITS),
        ("full bin's carry dropped", "first + REACH)", "first + REACH - 1)", LIMITS),
        ("top bin never drained", "factors * FRACTION_BITS)", "factors * DBL_MANT_DIG - 1)",
         LIMITS),
    ],
    "cpu/leaves/split.h": [
        ("product's error underflows", "DBL_MIN_EXP - DBL_MANT_DIG + 2 * DBL_MANT_DIG",
         "DBL_MIN_EXP - DBL_MANT_DIG + 2 * DBL_MANT_DIG - 3", LIMITS),
        ("32-bit product in one double", "2 * 8 * tsum_type_size(type) > DBL_MANT_DIG", "0",
         LIMITS),
    ],
    "cpu/leaves/interval.h": [
        ("head taken as the larger", "by_magnitude(total->head, term)", "{total->head, term}",
         CERTIFY),
        ("head's error taken as exact", "+= minus(taken, operands.smaller)",
         "-= minus(operands.smaller, taken)", CERTIFY),
        ("sum taken as exact", "= minus(total->below, x)", "= -total->above", CERTIFY),
        ("sum of products taken as exact", "multiply_subtract(-x, y, -total->below)",
         "-total->above", CERTIFY),
        ("product's error dropped", "type != TRUESUM_F64", "1", CERTIFY),
        ("product's error taken as exact", "+= product_excess(-x, y, -product)",
         "-= product_excess(x, y, product)", CERTIFY),
        ("merge taken as exact", "a.below + b.below", "-(-a.below - b.below)", CERTIFY),
    ],
    "cpu/leaves/scan.h": [
        ("ends of an estimate taken as exact", "total->slack + rounding;", "total->slack;",
         SCAN_CASES),
        ("half the slack", "total->slack + total->slack + rounding", "total->slack / 2 + rounding",
         SCAN),
        ("parts given up for nothing", "total.slack += magnitude(part);", ";", SCAN),
        ("odd neighbour always above", "(vu64)sum.rounded - overshot", "(vu64)sum.rounded",
         SCAN_CASES),
        ("three parts rounded twice", "add_to_odd(upper.error, lower.error)",
         "upper.error + lower.error", SCAN_CASES),
        ("infinite ends of an estimate agree", "| ~is_finite(upper - lower)", "", SCAN_CASES),
    ],
    "cpu/scan/running.h": [
        ("long carry always upward", "carry < 0 ? -1 : 1", "1", RUNNING),
        ("long carry unmarked", "| (uint64_t)(digits[at] != 0) << at", "", RUNNING),
        ("huge start forgotten", "huge = digit;", ";", SCAN_CASES),
    ],
    "cpu/leaves/prefixes.h": [
        ("no borrow from under a prefix", "is_negative_word(lost) |", "", RUNNING),
        ("whole negative prefix a unit short", "| (sign & (vu64)(lost == 0))", "", RUNNING),
        ("borrow stops at the lower digit", "+ (borrow & (vu64)(low == 0))", "", RUNNING),
        ("half a digit under a prefix ignored", "lost |= ~is_short & low << HALF;", "", RUNNING),
        ("last bits of a prefix ignored", "lost |= low << kept;", "", RUNNING),
        ("a prefix's ties go down", "+ (size.leading >> dropped & 1)", "", RUNNING),
        ("a prefix underflows late", "+ LEADING_BITS + 1)", "+ LEADING_BITS)", RUNNING),
        ("a prefix overflows late", "binade >= 2 *", "binade > 2 *", RUNNING),
        ("earlier infinity forgotten", "total->specials || any(", "any(", RUNNING),
    ],
    "cpu/scan/sweep.c": [
        ("stale estimates taken up", "has_estimates = is_estimated;",
         "has_estimates |= is_estimated;", BACKOFF),
    ],
    "cpu/scan/settle.c": [
        ("start below any double forgotten", "is_lost ? DBL_TRUE_MIN : fabs(rest)", "fabs(rest)",
         SCAN_CASES),
    ],
    "cpu/leaves/certify.h": [
        ("head added exactly", "value.below - value.head", "-(value.head - value.below)", CERTIFY),
        ("residual taken as exact", "product_excess(a, b, value.head) + value.below",
         "-(product_excess(-a, b, -value.head) + value.above)", CERTIFY),
        ("quotient taken as exact", "total.below / count", "-(-total.below / count)", CERTIFY),
        ("root taken as exact", "most, minus_least}", "most, -most}", CERTIFY),
        ("root's slope too low", "/ -(minus_least - divisor)", "/ (2 * divisor)", CERTIFY),
        ("negation keeps the ends", "value.below, value.above}", "-value.above, -value.below}",
         CERTIFY),
        ("infinite ends agree", "| (vi64)((upper - lower) * 0)", "", CERTIFY),
        ("overflow taken as infinity", "known, may_overflow)", "known, false && may_overflow)",
         CERTIFY),
        ("narrow overflow unclamped", "min_u32((vu32)magnitude(value), (vu32)overflow)",
         "magnitude(value)", CERTIFY),
    ],
}
# fmt: on

MUTATIONS = [Mutation(file, *entry) for file, entries in BY_FILE.items() for entry in entries]
