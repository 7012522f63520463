"""Each overflow budget and rounding rule of the core and the CPU back end, loosened."""

from typing import NamedTuple

ASSERTION = "an assertion"  # for limits that no test could reach in reasonable time
ACC = "test_acc"
CERTIFY = "test_cpu_certify"
LIMITS = "test_cpu_limits"
MODES = "test_cpu_modes"
ROUND = "test_round"
WALKS = "test_cpu_walks"


class Mutation(NamedTuple):
    file: str
    name: str
    old: str
    new: str
    caught_by: str


# fmt: off
BY_FILE = {
    "exact/round.h": [
        ("ties go up", "(rest == half && (kept & 1))", "rest == half", ROUND),
        ("ties go down", "(rest == half && (kept & 1))", "0", ROUND),
        ("sticky bit ignored", "(value.sticky || (uint64_t)aligned != 0)",
         "((uint64_t)aligned != 0)", ROUND),
        ("low half ignored", "(value.sticky || (uint64_t)aligned != 0)", "value.sticky", ROUND),
        ("digits under the window ignored", "if (latest->digits[0]) latest->below =",
         "latest->below =", ROUND),
        ("no borrow from under the window", "sign * leading->below < 0 ? -1 : 0", "0", ROUND),
        ("bits shifted out of the window ignored",
         "total.sticky |= (uint64_t)total.magnitude << (64 - excess) != 0;", "", ROUND),
        ("last carry dropped", "while (scan->carry) tsum_scan_push(scan, 0);", "", ROUND),
        ("remainder of a mean ignored", "total.sticky |= quotient * count != total.magnitude;",
         "", ROUND),
        ("remainder of a root ignored",
         "total.sticky |= (tsum_u128)root * root != total.magnitude;", "", ROUND),
        ("odd bit of a root ignored", "total.sticky |= (total.magnitude & 1) != 0;", "", ROUND),
        ("overflow a binade late", "field > 2 * tsum_bias(format)",
         "field > 2 * tsum_bias(format) + 1", ROUND),
        ("underflow a binade early", "dropped > 64", "dropped > 63", ROUND),
        ("underflow loses its sign", "if (dropped > 64) return sign;",
         "if (dropped > 64) return 0;", ROUND),
        ("mean of nothing", "tally.count <= 0", "tally.count < 0", ROUND),
    ],
    "exact/digits.h": [
        ("carry overflows", "(word >> TSUM_DIGIT_BITS) + ((word >> (TSUM_DIGIT_BITS - 1)) & 1)",
         "(int64_t)((uint64_t)word + 0x80000000U) >> TSUM_DIGIT_BITS", ROUND),
        ("too few low digits", "-150 - 63 * TSUM_DIGIT_BITS", "-150 - 62 * TSUM_DIGIT_BITS",
         ASSERTION),
        ("too few high digits", "TSUM_DIGITS = TRUESUM_ACC_COUNT,", "TSUM_DIGITS = 133,",
         ASSERTION),
        ("count wraps back", "if ((a.count | b.count) < 0) sum.count = -1;", "", ACC),
    ],
    "exact/term.h": [
        ("zero times infinity", "(special && term.magnitude == 0)", "0", WALKS),
        ("opposite infinities", "specials == (TSUM_PLUS_INF | TSUM_MINUS_INF)", "0", ROUND),
    ],
    "core/saved.c": [
        ("loaded total out of reach", "!count_could_reach_total(&loaded)", "0", ACC),
    ],
    "cpu/total.h": [
        ("carries too rare", "TSUM_TOTAL_ADDS = 1 << 12", "TSUM_TOTAL_ADDS = 1 << 30", ASSERTION),
    ],
    "cpu/total.c": [
        ("carry's spill dropped", "if (spill && total->end < TSUM_DIGITS)", "if (0)", LIMITS),
        ("merges not counted", "count_adds(total, other->adds);", "", LIMITS),
    ],
    "cpu/bins.h": [
        ("bins too wide", "TSUM_BIN_BINADES = 4,", "TSUM_BIN_BINADES = 16,", LIMITS),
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
    ],
    "cpu/panel.c": [
        ("a share's error forgotten", "lanes->lost[i] += share->lost[fold * width + i];", "",
         WALKS),
    ],
    "cpu/panel_finish.c": [
        ("inexact lane taken as exact", "if (!special && lanes->lost[lane] != 0) return false;",
         "", CERTIFY),
        ("overflow taken as infinity", "&& job->source.type != TRUESUM_F64", "", CERTIFY),
        ("wrap past 2^63", "limit = 0x1p63", "limit = 0x1p64", CERTIFY),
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
        ("bin wraps the wrong way", "*bin >= 0", "*bin < 0", LIMITS),
    ],
    "cpu/leaves/vector.h": [
        ("product's error underflows", "DBL_MIN_EXP - DBL_MANT_DIG + 2 * DBL_MANT_DIG",
         "DBL_MIN_EXP - DBL_MANT_DIG + 2 * DBL_MANT_DIG - 3", LIMITS),
    ],
    "cpu/leaves/split.h": [
        ("32-bit product in one double", "2 * 8 * size > DBL_MANT_DIG", "size > 4", LIMITS),
    ],
    "cpu/leaves/lanes.h": [
        ("errors allowed to cancel", "magnitude(terms[v])", "terms[v]", CERTIFY),
    ],
    "cpu/leaves/certify.h": [
        ("no slack for the pair", "PAIR_SLACK 0x1p-98", "PAIR_SLACK 0x1p-112", CERTIFY),
        ("no slack for the low part", "LOW_PART_SLACK 0x1p-49", "LOW_PART_SLACK 0x1p-55", CERTIFY),
        ("interval too narrow", "4 * lost,", "lost / 2,", CERTIFY),
        ("quotient taken as exact", "((rest == 0) | by_power_of_two)", "~(vi64){0}", CERTIFY),
        ("root taken as exact", "total.exact & (rest == 0),", "total.exact,", CERTIFY),
        ("quotient underflows", "magnitude(a) >= 0x1p-800", "magnitude(a) >= 0", CERTIFY),
        ("narrow overflow unclamped", "size = choose(size < overflow, size, overflow);", "",
         CERTIFY),
    ],
}
# fmt: on

MUTATIONS = [Mutation(file, *entry) for file, entries in BY_FILE.items() for entry in entries]
