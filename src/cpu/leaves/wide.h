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
static const int CUTS[] = {0, SECOND_CUT, THIRD_CUT, FOURTH_CUT};

/* Values take turns at the sums of both tables, and each sum holds a block of them. */
enum { BLOCKS_PER_DRAIN = 2 * TSUM_BIN_SUMS };
static_assert(STEP % BLOCKS_PER_DRAIN == 0 && TSUM_BLOCK >= WORTH_SPARE_BIN * TSUM_BINS,
              "some sums could get more than their share");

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

/* A subnormal has the unit of field 1. */
SPECIALISED vu64 field_of(vf64 x) {
    return (vu64)max_u32((vu32)x & (vu32)splat(INFINITY), (vu32)((vu64){0} + FIELD_ONE));
}

/* Scales x to a whole number of units of 2^(unit + shift), where `shift` is in a field's place.
 * Multiplying a subnormal would be slow. */
SPECIALISED vf64 in_units(vf64 x, int unit, vu64 shift) {
    vu64 hidden = ((vu64)x & ~(uint64_t)INT64_MAX) |
                  ((vu64)splat(power_of_two(unit + FRACTION_BITS)) + shift);
    vu64 is_subnormal = (vu64)(((vu64)x & (vu64)splat(INFINITY)) == 0);
    return (vf64)(hidden | ((vu64)x & (FIELD_ONE - 1))) - (vf64)(hidden & is_subnormal);
}

SPECIALISED void prepare_values(binned_step *step, int first, vf64 x) {
    vu64 field = field_of(x);
    prepare_lower_pieces(step, first, field & ~WITHIN_BIN,
                         in_units(x, SCALED_UNIT, field & WITHIN_BIN));
}

/* Only with a subnormal factor does the rounded product have bits under its third piece. It is then
 * so small that they and its error make one double. */
SPECIALISED void prepare_products(binned_step *step, int first, vf64 x, vf64 y) {
    vu64 field = field_of(x) + field_of(y);
    vf64 a = in_units(x, SCALED_UNIT, field & WITHIN_BIN);
    vf64 b = in_units(y, 0, (vu64){0});
    vf64 product = a * b;
    vf64 fourth = rounded_at(product, FOURTH_CUT);
    vf64 rest = product - fourth;
    vf64 third = rounded_at(rest, THIRD_CUT);
    store_pieces(step->pieces[1], first, third, fourth);
    prepare_lower_pieces(step, first, field & ~WITHIN_BIN,
                         product_excess(a, b, product) + (rest - third));
}

/* The bins that a span of values, or of products of two factors, reaches. */
typedef struct {
    tsum_bin *tables[2]; /* both the same, if there is no spare */
    int first;
    int end;
} bin_range;

/* The exponent of bin 0's unit. */
SPECIALISED int bin_origin(int factors) { return factors * -(DOUBLE_BIAS + FRACTION_BITS); }

SPECIALISED void cover(bin_range *range, tsum_span span, int factors) {
    range->first = (span.low - bin_origin(factors)) / BIN_BINADES;
    range->end = (span.high - bin_origin(factors) - factors * FRACTION_BITS) / BIN_BINADES + 1;
}

/* A zero may go to a bin outside the range, which is never read. */
SPECIALISED bin_range clear_bins(tsum_bins *bins, tsum_span span, int factors, int terms) {
    bin_range range;
    cover(&range, span, factors);
    const int spare = terms >= WORTH_SPARE_BIN * (range.end - range.first);
    for (int k = 0; k <= spare; k++)
        memset(&bins->tables[k][range.first], 0,
               (size_t)(range.end - range.first) * sizeof(tsum_bin));
    range.tables[0] = bins->tables[0];
    range.tables[1] = bins->tables[spare];
    return range;
}

SPECIALISED void prepare_vector(binned_step *step, int first, const char *x, const char *y,
                                int factors) {
    if (factors == 2)
        prepare_products(step, first, load(x + first * sizeof(double)),
                         load(y + first * sizeof(double)));
    else
        prepare_values(step, first, load(x + first * sizeof(double)));
}

/* A term has a pair of pieces for each factor. */
SPECIALISED void bin_vector(bin_range range, const binned_step *step, int first, int factors) {
    UNROLLED for (int i = first; i < first + LANES; i++) {
        tsum_bin *table = range.tables[i * factors / TSUM_BIN_SUMS % 2];
        tsum_bin *bin = (tsum_bin *)((char *)table + step->offset[i]);
        UNROLLED for (int k = 0; k < factors; k++) {
            bin->sums[(i * factors + k) % TSUM_BIN_SUMS] += step->pieces[k][i % 2][i / 2];
        }
    }
}

/* Bins each step while it prepares the next, since one waits for memory and the other for the
 * vector units. Prefetches from `further` bytes past each block's own place. Returns x's span. */
SPECIALISED tsum_span bin_block(bin_range range, const block *x, const block *y, int factors,
                                size_t further) {
    const int size = sizeof(double);
    extremes seen = no_extremes();
    binned_step steps[2];
    const char *x_step = step_at(x, 0, size);
    const char *y_step = factors == 2 ? step_at(y, 0, size) : NULL;
    for (int i = 0; i < STEP; i += LANES) prepare_vector(&steps[0], i, x_step, y_step, factors);
    for (int step = 0;; step++) {
        const binned_step *ready = &steps[step % 2];
        prefetch_bytes(x->ahead + further + (size_t)step * STEP * size, STEP * size);
        if (factors == 2)
            prefetch_bytes(y->ahead + further + (size_t)step * STEP * size, STEP * size);
        track_extremes(&seen, x_step, size);
        if (step + 1 == x->steps) break;
        x_step = step_at(x, step + 1, size);
        if (factors == 2) y_step = step_at(y, step + 1, size);
        UNROLLED for (int i = 0; i < STEP; i += LANES) {
            prepare_vector(&steps[1 - step % 2], i, x_step, y_step, factors);
            bin_vector(range, ready, i, factors);
        }
    }
    UNROLLED for (int i = 0; i < STEP; i += LANES) {
        bin_vector(range, &steps[1 - x->steps % 2], i, factors);
    }
    return span_of(seen, TRUESUM_F64);
}

/* Piece k of a bin, in its own units. Its sums together may be too long for a double. */
SPECIALISED int64_t piece_in(const tsum_bin *bin, int k, int factors) {
    int64_t piece = 0;
    UNROLLED for (int copy = k / 2; copy < TSUM_BIN_SUMS; copy += factors) {
        piece += (int64_t)(bin->sums[copy][k % 2] * power_of_two(-SCALED_UNIT - CUTS[k]));
    }
    return piece;
}

SPECIALISED void drain_bins(tsum_total *total, bin_range range, int factors) {
    /* The words that a bin adds to. Its last may carry into one more. */
    enum { REACH = (FOURTH_CUT + DBL_MANT_DIG) / TSUM_DIGIT_BITS + 1 };
    static_assert((int)TSUM_BINS + REACH <= TSUM_DIGITS, "a total has too few words");
    const int position = bin_origin(factors) - TSUM_UNIT_EXPONENT;
    const int first = range.first;
    int64_t words[TSUM_BINS + REACH];
    int64_t ahead[REACH] = {0}; /* this bin's word, and those above it */
    for (int i = first; i < range.end; i++) {
        UNROLLED for (int k = 0; k < 2 * factors; k++) {
            int64_t piece = piece_in(&range.tables[0][i], k, factors);
            if (range.tables[1] != range.tables[0])
                piece += piece_in(&range.tables[1][i], k, factors);
            int at = (position % TSUM_DIGIT_BITS + CUTS[k]) / TSUM_DIGIT_BITS;
            int shift = (position + CUTS[k]) % TSUM_DIGIT_BITS;
            ahead[at] += (uint32_t)((uint64_t)piece << shift);
            ahead[at + 1] += piece >> (TSUM_DIGIT_BITS - shift);
        }
        words[i] = ahead[0];
        UNROLLED for (int k = 0; k < REACH; k++) ahead[k] = k + 1 < REACH ? ahead[k + 1] : 0;
    }
    UNROLLED for (int k = 0; k < REACH; k++) words[range.end + k] = ahead[k];
    tsum_total_add_words(total, words + first, first + position / TSUM_DIGIT_BITS,
                         range.end - first + REACH);
}

/* `y` is NULL, or has the other factors. The span covers the terms, which are all finite. Finding
 * it has just read the block, so this prefetches the next. */
SPECIALISED void add_in_bins(tsum_total *total, tsum_bins *bins, const block *x, const block *y,
                             tsum_span span) {
    const int factors = y ? 2 : 1;
    const bin_range range = clear_bins(bins, span, factors, x->steps * STEP);
    (void)bin_block(range, x, y, factors, (size_t)x->steps * STEP * sizeof(double));
    drain_bins(total, range, factors);
}
