/* Results at and just beside a tie, where an interval that is too narrow would certify a wrong one.
 */
#include <float.h>

#include "vectors.h"

enum { MAX_TERMS = 16 };

static bool doubles_round_rightly(truesum_op op, const double *x, const double *y, int count) {
    return panels_round_rightly(op, x, y, count, TRUESUM_F64);
}

static double either_sign(double value) { return one_in(2) ? value : -value; }

/* A midpoint between two floats of a random format, as two doubles. */
static void choose_tie(double *terms, int most_exponent) {
    truesum_type type = one_in(2) ? TRUESUM_F64 : TRUESUM_F16 + random_below(3);
    int bias = top_field(type) / 2;
    int reach = bias < most_exponent ? bias : most_exponent;
    int exponents[] = {-reach, 1 - reach, reach, 0, random_below(2 * reach) - reach};
    uint64_t fractions[] = {0, 1, UINT64_MAX, random_bits(), random_bits()};
    int field = bias + PICK(exponents);
    number below = number_from_bits(float_bits(type, false, field, PICK(fractions)), type);
    terms[0] = below.value;
    terms[1] = ldexp(1, below.exponent - 1);
}

/* Small terms at far-apart scales, some of which cancel after a lane has had to drop bits. */
static int add_disturbance(double *terms, int count) {
    double scale = terms[1];
    for (int extra = random_below(4); extra > 0; extra--) {
        double term = either_sign(ldexp(scale, 60 - random_below(one_in(4) ? 1200 : 240)));
        if (!isfinite(term)) continue;
        terms[count++] = term;
        if (fabs(term) >= scale || one_in(2)) terms[count++] = -term;
    }
    return count;
}

static void shuffle(double *x, double *y, int count) {
    for (int i = count - 1; i > 0; i--) {
        int other = random_below(i + 1);
        double kept[] = {x[i], y[i]};
        x[i] = x[other];
        y[i] = y[other];
        x[other] = kept[0];
        y[other] = kept[1];
    }
}

static void test_sum_near_a_tie(void) {
    double terms[MAX_TERMS] = {0};
    double signs[MAX_TERMS];
    choose_tie(terms, DBL_MAX_EXP);
    int count = add_disturbance(terms, 2);
    for (int i = 0; i < MAX_TERMS; i++) signs[i] = -1;
    shuffle(terms, signs, count);
    CHECK(doubles_round_rightly(TRUESUM_SUM, terms, NULL, count));
    CHECK(doubles_round_rightly(TRUESUM_DOT, terms, signs, count));
}

/* The terms total `count` times the tie. Zeros make up the count. */
static void test_mean_near_a_tie(void) {
    enum { MAX_COUNT = 64 };
    double terms[MAX_COUNT] = {0};
    double unused[MAX_COUNT] = {0};
    int count = one_in(3) ? MAX_TERMS : MAX_TERMS + random_below(MAX_COUNT - MAX_TERMS);
    choose_tie(terms, DBL_MAX_EXP);
    int used = add_disturbance(terms, 2);
    terms[used] = fma(terms[0], count, -(terms[0] * count));
    terms[0] *= count;
    terms[1] *= count;
    shuffle(terms, unused, used + 1);
    CHECK(doubles_round_rightly(TRUESUM_MEAN, terms, NULL, count));
}

/* Takes squares, greedily, from the square of the tie: each comes some 50 bits closer to it. */
static void test_norm_near_a_tie(void) {
    double terms[MAX_TERMS] = {0};
    double tie[2];
    choose_tie(tie, one_in(2) ? 400 : 520);
    terms[0] = tie[0];
    terms[1] = tie[1];
    int count = 2;
    __extension__ __int128 rest = (__int128)(tie[0] / tie[1]) << 51; /* in tie[1]^2 / 2^50 */
    for (int more = 1 + random_below(5); more > 0 && rest > 0; more--) {
        double root = floor(sqrt((double)rest) * (1 - DBL_EPSILON));
        root = root < 1 ? 1 : root;
        rest -= (u128)(uint64_t)root * (uint64_t)root;
        terms[count++] = ldexp(root * tie[1], -25);
    }
    if (one_in(2)) terms[count++] = ldexp(tie[1], -random_below(100));
    CHECK(doubles_round_rightly(TRUESUM_NORM, terms, NULL, count));
}

/* Huge terms and their negations come first and last. Meanwhile the lane is full, and all of the
 * little term that decides the rounding is lost. */
static void test_lost_term_decides(void) {
    double tie[2];
    choose_tie(tie, 500);
    double little = ldexp(1 + random_below(8) / 8.0, -random_below(20)) * tie[1];
    double short_of_tie = tie[1] - little * (1 + random_below(15)) / 16;
    double large = ldexp(tie[0], 70);
    double huge = ldexp(tie[0], 140);
    double terms[] = {huge, large, little, -large, -huge, tie[0], short_of_tie};
    CHECK(doubles_round_rightly(TRUESUM_SUM, terms, NULL, COUNT_OF(terms)));
}

/* The total is an exact pair, so only the division can mislead: its low part underflows. */
static void test_mean_with_a_tiny_tail(void) {
    double terms[MAX_TERMS] = {0};
    choose_tie(terms, 100);
    terms[0] = either_sign(terms[0] + terms[1]) * MAX_TERMS;
    terms[1] = either_sign(DBL_TRUE_MIN);
    CHECK(doubles_round_rightly(TRUESUM_MEAN, terms, NULL, MAX_TERMS));
}

/* Any exact pair whose quotient is within a few of the pair's last places of a tie. */
static void test_mean_of_an_exact_pair(void) {
    double terms[MAX_TERMS] = {0};
    double tie[2];
    int count = 3 + random_below(MAX_TERMS - 2);
    choose_tie(tie, 1022);
    terms[0] = tie[0] * count;
    terms[1] = fma(tie[0], count, -terms[0]) + tie[1] * count;
    terms[2] = either_sign(ldexp(tie[1], -46 - random_below(12)));
    CHECK(doubles_round_rightly(TRUESUM_MEAN, terms, NULL, count));
}

static void test_ends_of_the_range(void) {
    static const double ends[] = {0,       -0.0,     DBL_TRUE_MIN, -DBL_TRUE_MIN, DBL_MIN,
                                  DBL_MAX, -DBL_MAX, 0x1p970,      0x1p-150,      -0x1p-25,
                                  65520,   1,        INFINITY,     -INFINITY,     NAN};
    enum { ENDS = COUNT_OF(ends) };
    for (int i = 0; i < ENDS * ENDS * ENDS; i++) {
        double terms[] = {ends[i % ENDS], ends[i / ENDS % ENDS], ends[i / ENDS / ENDS]};
        CHECK(doubles_round_rightly(TRUESUM_SUM, terms, NULL, 3));
        CHECK(doubles_round_rightly(TRUESUM_MEAN, terms, NULL, 3));
        float narrow[] = {(float)terms[0], (float)terms[1], (float)terms[2]};
        CHECK(panels_round_rightly(TRUESUM_SUM, narrow, NULL, 3, TRUESUM_F32));
        CHECK(panels_round_rightly(i % 2 ? TRUESUM_MEAN : TRUESUM_NORM, narrow, NULL, 3,
                                   TRUESUM_F32));
        if (i < ENDS * ENDS) CHECK(doubles_round_rightly(TRUESUM_NORM, terms, NULL, 2));
    }
}

/* Puts a power of two at a random free place. */
static void put_power(uint64_t *terms, int count, truesum_type type, bool negative, int field) {
    int at = random_below(count);
    while (number_at((char *)terms + at * TYPES[type].size, type, 0).value != 0)
        at = (at + 1) % count;
    put(terms, at, type, float_bits(type, negative, field, 0));
}

/* Narrow terms get only a double's 53 bits. Among zeros lie a tie, a term up to 100 bits lower
 * that decides it, and perhaps a greater pair that cancels. The count is a power of two, so the
 * mean is at a tie too. */
static void test_narrow_terms_near_a_tie(truesum_type type) {
    enum { MAX_COUNT = 512 };
    static const int precisions[] = {8, 11, 24};
    uint64_t terms[MAX_COUNT] = {0};
    uint64_t ones[MAX_COUNT];
    int count = MAX_COUNT >> random_below(7);
    int top = type == TRUESUM_F16 ? top_field(type) - 2 : 115 + random_below(60);
    int precision = PICK(precisions);
    bool negative = one_in(2);
    put_power(terms, count, type, negative, top);
    if (one_in(2)) put_power(terms, count, type, negative, top - precision + 1);
    put_power(terms, count, type, negative, top - precision);
    if (!one_in(4))
        put_power(terms, count, type, one_in(2), top - 1 - random_below(tsum_min(top - 1, 100)));
    int greater = top + random_below(tsum_min(top_field(type) - top, 70));
    for (int sign = 2 * one_in(2); sign < 2; sign++) put_power(terms, count, type, sign, greater);
    for (int i = 0; i < count; i++)
        put(ones, i, type, float_bits(type, true, top_field(type) / 2, 0));
    CHECK(panels_round_rightly(TRUESUM_SUM, terms, NULL, count, type));
    CHECK(panels_round_rightly(TRUESUM_MEAN, terms, NULL, count, type));
    CHECK(panels_round_rightly(TRUESUM_DOT, terms, ones, count, type));
}

/* 1 + 2^-p is a tie, and its square is 1 + 2 * (2^(-p/2))^2 + (2^-p)^2. A last term lifts the root
 * off it; or the one before is a little short. */
static void test_narrow_norm_near_a_tie(void) {
    int precision = one_in(2) ? 8 : 24;
    float scale = ldexpf(1, random_below(40) - 10);
    float middle = ldexpf(scale, -precision / 2);
    float terms[40] = {scale, middle, middle, ldexpf(scale, -precision)};
    if (one_in(2)) terms[3] = nextafterf(terms[3], 0);
    if (one_in(2)) terms[4 + random_below(36)] = ldexpf(scale, -random_below(90));
    CHECK(panels_round_rightly(TRUESUM_NORM, terms, NULL, COUNT_OF(terms), TRUESUM_F32));
}

/* Only the errors of the rounded products are left, and they may lie below the least subnormal. */
static void test_products_that_cancel(void) {
    flavour kind = {one_in(2) ? 1023 : 1023 - 540 + random_below(70), 3, UINT64_MAX, true, 0};
    double x[4] = {0, 0, -1, either_sign(DBL_TRUE_MIN)};
    double y[4] = {0, 0, 0, random_below(5) / 4.0};
    put(x, 0, TRUESUM_F64, random_element(TRUESUM_F64, kind));
    put(y, 0, TRUESUM_F64, random_element(TRUESUM_F64, kind));
    y[2] = x[0] * y[0];
    CHECK(doubles_round_rightly(TRUESUM_DOT, x, y, 4));
    CHECK(doubles_round_rightly(TRUESUM_NORM, x, NULL, 1));
}

/* Integer totals on each side of 2^63. */
static void test_wrapping_rows(void) {
    enum { ROWS = 16, LENGTH = 3 };
    static const int64_t values[] = {INT64_MAX, INT64_MIN, INT64_MAX - 1024, -1, 1, 1LL << 62, 0};
    const int64_t shape[] = {ROWS, LENGTH};
    const int axis = 1;
    uint64_t terms[ROWS][LENGTH];
    uint64_t sums[ROWS];
    for (int i = 0; i < ROWS * LENGTH; i++) terms[i / LENGTH][i % LENGTH] = (uint64_t)PICK(values);
    truesum_view x = {.data = terms, .type = TRUESUM_I64 + one_in(2), .ndim = 2, .shape = shape};
    truesum_view out = {.data = sums, .type = x.type, .ndim = 1, .shape = shape};
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &x, NULL, &axis, 1, &out, NULL));
    for (int i = 0; i < ROWS; i++) CHECK(sums[i] == terms[i][0] + terms[i][1] + terms[i][2]);
}

/* The argument, if any, is the number of cases. */
int main(int argc, char **argv) {
    for (long cases = argc > 1       ? strtol(argv[1], NULL, 10)
                      : UNDER_A_TOOL ? 500
                                     : 4000;
         cases > 0; cases--) {
        test_sum_near_a_tie();
        test_mean_near_a_tie();
        test_norm_near_a_tie();
        test_lost_term_decides();
        test_mean_with_a_tiny_tail();
        test_mean_of_an_exact_pair();
        test_narrow_terms_near_a_tie(TRUESUM_F16 + random_below(3));
        test_narrow_norm_near_a_tie();
        test_products_that_cancel();
        test_wrapping_rows();
    }
    test_ends_of_the_range();
    return 0;
}
