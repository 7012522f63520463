/* The exact sum of a block of doubles, or of their products, of any span. A term's exponent names
 * its bin. It is scaled to that bin's unit, and cut into pieces so short that a block of them adds
 * up exactly in doubles. docs/cpu.md has the proof. */
#pragma once

#include "cpu/leaves/span.h"

enum {
    BIN_BINADES = TSUM_DIGIT_BITS,
    PIECE_BITS = DBL_MANT_DIG - TSUM_BLOCK_BITS,
    SCALED_UNIT = -FRACTION_BITS, /* the exponent that scaling gives each bin's unit */
    VALUE_BITS = DBL_MANT_DIG + BIN_BINADES - 1,
    PRODUCT_BITS = VALUE_BITS + DBL_MANT_DIG,
    WORTH_SPARE_BIN = 8, /* terms for each bin, which repay taking turns at two tables */
    WORTH_BINS = 16      /* fewer terms are faster added one by one */
};

/* Each piece is a multiple of 2^cut units. A value has two, as has the error of a product. */
enum { SECOND_CUT = PIECE_BITS, THIRD_CUT = DBL_MANT_DIG, FOURTH_CUT = THIRD_CUT + PIECE_BITS + 1 };
static_assert(VALUE_BITS - SECOND_CUT <= PIECE_BITS && PRODUCT_BITS - FOURTH_CUT <= PIECE_BITS,
              "a bin could round");

/* A step's terms, which vectors prepare before they are binned one by one. */
typedef struct {
    TSUM_ALIGNED int64_t offset[STEP];  /* of the bin, in bytes */
    tsum_pieces pieces[2][2][STEP / 2]; /* the lower two or the upper, of even terms or of odd */
} binned_step;

SPECIALISED vf64 rounded_at(vf64 value, int cut) {
    vf64 anchor = anchor_for(SCALED_UNIT + cut);
    return minus(value + anchor, anchor);
}

SPECIALISED void store_pieces(tsum_pieces to[2][STEP / 2], int first, vf64 lower, vf64 upper) {
    store(&to[0][first / 2], paired(lower, upper, 0));
    store(&to[1][first / 2], paired(lower, upper, 1));
}

/* `field` is an exponent field in its place, or the sum of two, and a multiple of BIN_BINADES. */
SPECIALISED void prepare_lower_pieces(binned_step *step, int first, vu64 field, vf64 scaled) {
    vf64 second = rounded_at(scaled, SECOND_CUT);
    store_pieces(step->pieces[0], first, minus(scaled, second), second);
    store(step->offset + first,
          (vf64)(field / (((uint64_t)BIN_BINADES << FRACTION_BITS) / sizeof(tsum_bin))));
}

static const uint64_t FIELD_ONE = (uint64_t)1 << FRACTION_BITS;
static const uint64_t WITHIN_BIN = (uint64_t)(BIN_BINADES - 1) << FRACTION_BITS;

SPECIALISED void prepare_values(binned_step *step, int first, vf64 x) {
    vu64 field = (vu64)x & (vu64)splat(INFINITY) & ~WITHIN_BIN;
    vf64 scale = (vf64)((vu64)splat(power_of_two(DOUBLE_BIAS)) - field);
    prepare_lower_pieces(step, first, field, x * scale);
}

/* A subnormal has the unit of field 1. */
SPECIALISED vu64 field_of(vf64 x) {
    return (vu64)max_u32((vu32)x & (vu32)splat(INFINITY), (vu32)((vu64){0} + FIELD_ONE));
}

/* Below 4, and a multiple of 2^-51. */
SPECIALISED vf64 significand_of(vf64 x) { return x * (vf64)((vu64)splat(INFINITY) - field_of(x)); }

/* Only with a subnormal factor does the rounded product have bits under its third piece. It is then
 * so small that they and its error make one double. */
SPECIALISED void prepare_products(binned_step *step, int first, vf64 x, vf64 y) {
    vu64 field = field_of(x) + field_of(y);
    vu64 least_scale = (vu64)splat(power_of_two(SCALED_UNIT + 2 * (FRACTION_BITS - 1)));
    vf64 a = significand_of(x) * (vf64)(least_scale + (field & WITHIN_BIN));
    vf64 b = significand_of(y);
    vf64 product = a * b;
    vf64 fourth = rounded_at(product, FOURTH_CUT);
    vf64 rest = product - fourth;
    vf64 third = rounded_at(rest, THIRD_CUT);
    store_pieces(step->pieces[1], first, third, fourth);
    prepare_lower_pieces(step, first, field & ~WITHIN_BIN,
                         product_excess(a, b, product) + (rest - third));
}

/* A term has `halves` pairs of pieces. Unrolled in full, the first loop would hand its vectors to
 * the second through slow shuffles. */
SPECIALISED void bin_step(tsum_bin *const tables[2], const char *x, const char *y, int halves) {
    binned_step step;
    _Pragma("GCC unroll 2") for (int i = 0; i < STEP; i += LANES) {
        if (halves == 2)
            prepare_products(&step, i, load(x + i * sizeof(double)), load(y + i * sizeof(double)));
        else
            prepare_values(&step, i, load(x + i * sizeof(double)));
    }
    _Pragma("GCC unroll 64") for (int i = 0; i < STEP; i++) {
        tsum_bin *bin =
            (tsum_bin *)((char *)tables[i * halves / TSUM_BIN_SUMS % 2] + step.offset[i]);
        UNROLLED for (int half = 0; half < halves; half++) {
            bin->sums[(i * halves + half) % TSUM_BIN_SUMS] += step.pieces[half][i % 2][i / 2];
        }
    }
}

/* `origin` is the exponent of bin 0's unit. */
SPECIALISED void drain_bins(tsum_total *total, const tsum_bin *bins, int first, int end, int origin,
                            int halves) {
    static const int cuts[] = {0, SECOND_CUT, THIRD_CUT, FOURTH_CUT};
    /* The words that a bin adds to. Its last may carry into one more. */
    enum { REACH = (FOURTH_CUT + DBL_MANT_DIG) / TSUM_DIGIT_BITS + 1 };
    static_assert((int)TSUM_BINS + REACH <= TSUM_DIGITS, "a total has too few words");
    const int position = origin - TSUM_UNIT_EXPONENT;
    int64_t words[TSUM_BINS + REACH];
    int64_t ahead[REACH] = {0}; /* this bin's word, and those above it */
    for (int i = first; i < end; i++) {
        UNROLLED for (int k = 0; k < 2 * halves; k++) {
            tsum_pieces sum = bins[i].sums[k / 2];
            UNROLLED for (int copy = k / 2 + halves; copy < TSUM_BIN_SUMS; copy += halves) {
                sum += bins[i].sums[copy];
            }
            int64_t piece = (int64_t)(sum[k % 2] * power_of_two(-SCALED_UNIT - cuts[k]));
            int at = (position % TSUM_DIGIT_BITS + cuts[k]) / TSUM_DIGIT_BITS;
            int shift = (position + cuts[k]) % TSUM_DIGIT_BITS;
            ahead[at] += (uint32_t)((uint64_t)piece << shift);
            ahead[at + 1] += piece >> (TSUM_DIGIT_BITS - shift);
        }
        words[i] = ahead[0];
        UNROLLED for (int k = 0; k < REACH; k++) ahead[k] = k + 1 < REACH ? ahead[k + 1] : 0;
    }
    UNROLLED for (int k = 0; k < REACH; k++) words[end + k] = ahead[k];
    tsum_total_add_words(total, words + first, first + position / TSUM_DIGIT_BITS,
                         end - first + REACH);
}

/* `y` is NULL, or has the other factors. The span covers the terms, which are all finite. A zero
 * may go to a bin outside it, which is never read. Finding the span has just read the block, so
 * this prefetches the next. */
SPECIALISED void add_in_bins(tsum_total *total, tsum_bins *bins, const block *x, const block *y,
                             tsum_span span) {
    const int size = sizeof(double);
    const int factors = y ? 2 : 1;
    const int origin = factors * -(DOUBLE_BIAS + FRACTION_BITS);
    const int first = (span.low - origin) / BIN_BINADES;
    const int end = (span.high - origin - factors * FRACTION_BITS) / BIN_BINADES + 1;
    const int spare = x->steps * STEP >= WORTH_SPARE_BIN * (end - first);
    tsum_bin *const tables[] = {bins->tables[0], bins->tables[spare]};
    for (int k = 0; k <= spare; k++)
        memset(&tables[k][first], 0, (size_t)(end - first) * sizeof(tsum_bin));
    for (int step = 0; step < x->steps; step++) {
        const size_t next_block = (size_t)(x->steps + step) * STEP * size;
        prefetch_far(x->ahead + next_block, STEP * size);
        if (y) prefetch_far(y->ahead + next_block, STEP * size);
        bin_step(tables, step_at(x, step, size), y ? step_at(y, step, size) : NULL, factors);
    }
    for (int i = first; i < end && spare; i++)
        for (int k = 0; k < TSUM_BIN_SUMS; k++) tables[0][i].sums[k] += tables[1][i].sums[k];
    drain_bins(total, tables[0], first, end, origin, factors);
}
