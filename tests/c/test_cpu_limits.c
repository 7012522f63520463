/* Every budget of the exact walk, at its limit. Random data does not reach these. */
#include "cpu/leaves.h"
#include "vectors.h"

/* 16-bit floats come in blocks of twice the usual length. */
enum { BLOCK = 2 * TSUM_BLOCK, ROOM = 4 * BLOCK };

static uint64_t x[ROOM];
static uint64_t y[ROOM];

static void fill(void *elements, int first, int end, truesum_type type, uint64_t bits) {
    for (int i = first; i < end; i++) put(elements, i, type, bits);
}

static bool sums_exactly(int count, truesum_type type) {
    return totals_exactly(TRUESUM_SUM, x, NULL, count, type);
}

/* A block full of the greatest terms, but for one whose last bit is `span` binades lower. */
static void fill_span(int first, truesum_type type, int top, int span, bool negative) {
    fill(x, first, first + BLOCK, type, float_bits(type, negative, top, UINT64_MAX));
    for (int at = first; at < first + BLOCK; at += TSUM_BLOCK)
        put(x, at + random_below(TSUM_BLOCK), type,
            float_bits(type, negative, top - span, UINT64_MAX));
}

static void test_every_span(truesum_type type) {
    int greatest = top_field(type) - 1;
    for (int span = 0; span <= greatest && span < 330; span++) {
        int tops[] = {greatest, span, span + random_below(greatest - span + 1)};
        for (int i = 0; i < COUNT_OF(tops); i++) {
            fill_span(0, type, tops[i], span, (span + i) % 2);
            CHECK(sums_exactly(BLOCK, type));
        }
    }
}

/* A lower level is fullest when every term leaves it nearly half of the upper level's unit. */
static void test_fullest_remainders(truesum_type type) {
    int top = top_field(type) - 2;
    for (int drop = 1; drop < top && drop < 140; drop++) {
        for (int variant = 0; variant < 2; variant++) {
            fill_span(0, type, top - drop, random_below(tsum_min(top - drop, 50)), variant);
            put(x, 0, type, float_bits(type, false, top, 1));
            CHECK(sums_exactly(BLOCK, type));
        }
    }
}

/* The second block is summed in levels placed for the first, and it lies at or past their ends. */
static void test_wrong_guesses(truesum_type type) {
    int middle = top_field(type) / 2;
    int reach = middle - 1 < 48 ? middle - 1 : 48;
    for (int shift = -reach; shift <= reach; shift++) {
        fill_span(0, type, middle, shift & 1, false);
        fill_span(BLOCK, type, middle + shift, 0, shift % 3 == 0);
        put(x, BLOCK, type, float_bits(type, false, middle, 1));
        CHECK(sums_exactly(2 * BLOCK, type));
    }
}

/* Narrow blocks in every binade, up to where an anchor would overflow. */
static void test_every_scale(truesum_type type) {
    enum { COUNT = 40 };
    for (int field = 1; field < top_field(type); field++) {
        fill(x, 0, COUNT, type, float_bits(type, field % 2, field, UINT64_MAX));
        put(x, 0, type, float_bits(type, false, field - 1, 1));
        CHECK(sums_exactly(COUNT, type));
    }
}

static void test_every_length(truesum_type type) {
    flavour kind = {top_field(type) / 2 - 5, 10, UINT64_MAX, true, 0};
    for (int i = 0; i < ROOM; i++) put(x, i, type, random_element(type, kind));
    for (int count = 0; count < 140; count++) CHECK(sums_exactly(count, type));
    for (int count = BLOCK - 2; count < BLOCK + 3; count++) CHECK(sums_exactly(count, type));
}

static void test_specials_in_any_block(truesum_type type) {
    uint64_t specials[] = {0, float_bits(type, false, top_field(type), 0),
                           float_bits(type, true, top_field(type), 0),
                           float_bits(type, false, top_field(type), 1), 2 * sign_of(type) - 1};
    for (int i = 0; i < COUNT_OF(specials) * COUNT_OF(specials); i++) {
        fill(x, 0, 2 * BLOCK + 3, type, i % 2 ? 0 : float_bits(type, true, 3, 5));
        put(x, random_below(BLOCK), type, specials[i / COUNT_OF(specials)]);
        put(x, 2 * BLOCK + 2, type, specials[i % COUNT_OF(specials)]);
        CHECK(sums_exactly(2 * BLOCK + 3, type));
    }
}

/* One outlier sends each block to the bins, where the rest pile up in one. */
static void test_crowded_bins(void) {
    static const int fields[] = {0, 1, 3, 4, 1023, 1024, 1025, 1026, 2046};
    for (int i = 0; i < 2 * COUNT_OF(fields); i++) {
        fill(x, 0, ROOM, TRUESUM_F64, float_bits(TRUESUM_F64, i % 2, fields[i / 2], UINT64_MAX));
        for (int at = 0; at < ROOM; at += TSUM_BLOCK)
            x[at + 7] = float_bits(TRUESUM_F64, true, 500, 1);
        CHECK(sums_exactly(ROOM - i, TRUESUM_F64));
    }
}

/* Wide blocks share their bins until those are drained. Any block may end that early. */
static void test_wide_stretches(void) {
    enum { BLOCKS = 20, LENGTH = BLOCKS * TSUM_BLOCK };
    enum { NARROW, ZEROS, INFINITE, OTHER_BIN, NO_BREAK, KINDS };
    static uint64_t terms[LENGTH];
    for (int kind = 0; kind < KINDS; kind++) {
        const int field = TSUM_DIGIT_BITS * (1 + random_below(10)) - one_in(2);
        const int odd = TSUM_BLOCK * random_below(BLOCKS);
        const uint64_t shared = float_bits(TRUESUM_F64, one_in(2), field, random_bits());
        for (int i = 0; i < LENGTH; i++) terms[i] = shared ^ (random_bits() >> 32);
        for (int at = 0; at < LENGTH; at += TSUM_BLOCK)
            terms[at + 7] = float_bits(TRUESUM_F64, true, 1500, 1);
        if (kind == NARROW) terms[odd + 7] = shared;
        if (kind == ZEROS) fill(terms, odd, odd + TSUM_BLOCK, TRUESUM_F64, 0);
        if (kind == INFINITE) terms[odd] = float_bits(TRUESUM_F64, one_in(2), 2047, 0);
        if (kind == OTHER_BIN) terms[odd] = float_bits(TRUESUM_F64, false, 2046 * one_in(2), 1);
        CHECK(totals_exactly(TRUESUM_SUM, terms, NULL, LENGTH - random_below(100), TRUESUM_F64));
    }
}

/* A field at either end of the range or of a bin, or any. */
static int random_field(void) {
    const int bin = TSUM_DIGIT_BITS * random_below(63);
    const int fields[] = {0, 1, 2046, bin, bin + TSUM_DIGIT_BITS - 1, random_below(2047)};
    return PICK(fields);
}

/* Terms that differ only in their last bits have pieces of one sign.
 * The first is an outlier. */
static void test_fullest_pieces(void) {
    for (int k = 0; k < 2; k++) {
        uint64_t *factors = k ? y : x;
        const uint64_t fraction = one_in(2) ? UINT64_MAX : random_bits() >> random_below(64);
        const uint64_t shared = float_bits(TRUESUM_F64, one_in(2), random_field(), fraction);
        const uint64_t varying = one_in(2) ? 0 : (1ULL << random_below(50)) - 1;
        for (int i = 0; i < TSUM_BLOCK; i++) factors[i] = shared ^ (random_bits() & varying);
        factors[0] = k ? 1 : shared ^ 1ULL << 61;
    }
    CHECK(sums_exactly(TSUM_BLOCK, TRUESUM_F64));
    CHECK(totals_exactly(TRUESUM_DOT, x, y, TSUM_BLOCK, TRUESUM_F64));
}

/* Any kinds of factors, of which a later block may be narrow again. */
static void test_wide_products(void) {
    const int count = 1 + random_below(one_in(10) ? ROOM : 100);
    for (int k = 0; k < 2; k++) {
        flavour kind;
        for (int i = 0; i < count; i++) {
            if (i % TSUM_BLOCK == 0) kind = random_flavour(TRUESUM_F64);
            (k ? y : x)[i] = random_element(TRUESUM_F64, kind);
        }
    }
    CHECK(totals_exactly(TRUESUM_DOT, x, y, count, TRUESUM_F64));
    CHECK(totals_exactly(TRUESUM_SUM_SQUARES, x, NULL, count, TRUESUM_F64));
}

/* Products whose low half is at the edge of underflow, or whose high half is at that of overflow.
 */
static void test_products_at_the_ends(void) {
    enum { COUNT = 21 };
    static const int edges[] = {2,        1023 - 53, 1023 + 53, 2 * 1023, 3 * 1023 - 27,
                                3 * 1023, 4 * 1023};
    for (int edge = 0; edge < COUNT_OF(edges); edge++) {
        for (int sum = edges[edge] - 60; sum <= edges[edge] + 60; sum++) {
            if (sum < 0 || sum > 2 * 2046) continue;
            int most = sum < 2046 ? sum : 2046;
            int field = sum % 2 ? most : sum / 2;
            fill(x, 0, COUNT, TRUESUM_F64, float_bits(TRUESUM_F64, false, field, UINT64_MAX));
            fill(y, 0, COUNT, TRUESUM_F64, float_bits(TRUESUM_F64, true, sum - field, 1));
            CHECK(totals_exactly(TRUESUM_DOT, x, y, COUNT, TRUESUM_F64));
            x[1] ^= random_bits() >> 12;
            y[1] ^= random_bits() >> 12;
            CHECK(totals_exactly(TRUESUM_DOT, x, y, COUNT, TRUESUM_F64));
            CHECK(panels_round_rightly(TRUESUM_DOT, x, y, COUNT, TRUESUM_F64));
        }
    }
}

/* The first product overflows, and the other has a small factor. */
static void test_huge_products(void) {
    const double factors[2][2] = {{0x1p1000, 0x1.0000000000001p-430}, {0x1p1000, 0x1p1020}};
    for (int k = 0; k < 2; k++)
        CHECK(totals_exactly(TRUESUM_DOT, factors[k], factors[1 - k], 2, TRUESUM_F64));
}

static void test_extreme_elements(truesum_type type) {
    uint64_t greatest =
        sign_of(type) - 1 - (TYPES[type].fraction_bits ? 1ULL << TYPES[type].fraction_bits : 0);
    uint64_t extremes[] = {greatest, sign_of(type), greatest | sign_of(type), 1};
    for (int i = 0; i < COUNT_OF(extremes); i++) {
        fill(x, 0, BLOCK + 1, type, extremes[i]);
        fill(y, 0, BLOCK + 1, type, extremes[i / 2]);
        CHECK(sums_exactly(BLOCK + 1, type));
        CHECK(totals_exactly(TRUESUM_SUM_SQUARES, x, NULL, BLOCK + 1, type));
        CHECK(totals_exactly(TRUESUM_DOT, x, y, BLOCK + 1, type));
    }
}

/* Enough adds for several carries, each of which spills into a new digit, and then merges. */
static void test_carries(void) {
    for (int shift = 0; shift < 64; shift++) {
        oracle expected = {.count = 0};
        tsum_total total;
        tsum_total doubled;
        truesum_acc acc;
        tsum_total_clear(&total);
        tsum_total_clear(&doubled);
        for (int i = 0; i < 3 * TSUM_TOTAL_ADDS - 1; i++) {
            tsum_total_add(&total, UINT64_MAX, shift / 2, shift % 2);
            oracle_shift_in(&expected, UINT64_MAX, shift / 2 + 40, shift % 2);
        }
        for (int i = 0; i < 40; i++) {
            doubled = total;
            tsum_total_merge(&total, &doubled);
        }
        tsum_total_finish(&total, (tsum_finish){TSUM_STORE_ACC, TRUESUM_ACC, false}, &acc);
        CHECK(oracle_equals_acc(&expected, &acc));
    }
}

/* Two outputs of 2^32 + 2^16 terms each, all from the same 64 KiB. */
static void test_more_than_2_to_the_32(void) {
    enum { RUN = 1 << 16 };
    const int64_t shape[] = {2, RUN + 1, RUN};
    const int64_t strides[] = {1, 0, 1};
    const int axes[] = {1, 2};
    uint8_t *bytes = memset(x, UINT8_MAX, RUN + 1);
    uint64_t sums[2];
    bytes[0] = 0;
    truesum_view view = {bytes, TRUESUM_U8, 3, shape, strides, TRUESUM_CPU, 0, 0};
    truesum_view out = {.data = sums, .type = TRUESUM_U64, .ndim = 1, .shape = shape};
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &view, NULL, axes, 2, &out, NULL));
    CHECK(sums[0] == (uint64_t)UINT8_MAX * (RUN - 1) * (RUN + 1));
    CHECK(sums[1] == (uint64_t)UINT8_MAX * RUN * (RUN + 1));
}

int main(void) {
    for (truesum_type type = TRUESUM_F16; type <= TRUESUM_F64; type++) {
        test_every_span(type);
        test_fullest_remainders(type);
        test_wrong_guesses(type);
        test_every_scale(type);
        test_every_length(type);
        test_specials_in_any_block(type);
    }
    for (truesum_type type = TRUESUM_BOOL; type <= TRUESUM_F64; type++) test_extreme_elements(type);
    test_crowded_bins();
    for (int i = 0; i < (UNDER_A_TOOL ? 3 : 20); i++) test_wide_stretches();
    for (int i = 0; i < (UNDER_A_TOOL ? 100 : 1500); i++) test_fullest_pieces();
    for (int i = 0; i < (UNDER_A_TOOL ? 100 : 1500); i++) test_wide_products();
    test_products_at_the_ends();
    test_huge_products();
    test_carries();
    if (!UNDER_A_TOOL) test_more_than_2_to_the_32();
    return 0;
}
