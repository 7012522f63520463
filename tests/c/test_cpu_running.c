/* A scan's exact running total, by itself: estimates keep most results from ever reaching it. */
#include "cpu/scan/running.h"
#include "paths.h"
#include "random.h"

enum { COUNT = TSUM_RUNNING_TERMS };

static uint64_t bits_of(double value) { return tsum_load_bits((const char *)&value, sizeof value); }

static double any_sign(double value) { return one_in(2) ? value : -value; }

static void check_terms(const double *terms, int count) {
    uint64_t bits[COUNT];
    for (int i = 0; i < count; i++) bits[i] = bits_of(terms[i]);
    FOR_EACH_PATH {
        for (truesum_type type = TRUESUM_F16; type <= TRUESUM_F64; type++) {
            tsum_running total = {.marks = 0};
            oracle expected = {.count = 0};
            for (int first = 0, some; first < count; first += some) {
                uint64_t results[COUNT];
                some = 1 + random_below(count - first);
                tsum_cpu_leaves()->round_running(results, &total, bits + first, some, type);
                for (int i = 0; i < some; i++) {
                    oracle_add(&expected, number_from_bits(bits[first + i], TRUESUM_F64));
                    CHECK(oracle_rounds_to(&expected, TRUESUM_SUM, results[i], type));
                }
            }
        }
    }
}

/* The exponent of the unit of some digit that doubles reach, often one that narrower floats do. */
static int random_unit(void) {
    return TSUM_RUNNING_UNIT +
           TSUM_RUNNING_BITS * (one_in(2) ? 33 + random_below(4) : 18 + random_below(33));
}

/* Few bits or all of them, at the edges of a few digits and of their halves. Terms come and go. */
static void test_edges_of_digits(void) {
    static const double significands[] = {1, 1, 1, 1.5, 2 - DBL_EPSILON, 1 + DBL_EPSILON};
    static const int offsets[] = {-1, -1, 0, 0, 1, 31, 32, -8, -11, -24, -53, 52};
    const int unit = random_unit();
    double terms[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int exponent = unit - TSUM_RUNNING_BITS * random_below(4) + PICK(offsets);
        terms[i] = i && one_in(2) ? -terms[i - 1 - random_below(tsum_min(i, 3))]
                                  : any_sign(ldexp(PICK(significands), exponent));
    }
    check_terms(terms, 1 + random_below(COUNT));
}

/* Every digit is at its greatest or its least, so one unit more carries through them all. */
static void test_long_carries(void) {
    const int unit = random_unit() - 8 * TSUM_RUNNING_BITS;
    const bool upward = one_in(2);
    double terms[COUNT];
    int count = 0;
    for (int digit = 0, digits = 1 + random_below(8); digit < digits; digit++) {
        if (upward) terms[count++] = -ldexp(1, unit + digit * TSUM_RUNNING_BITS);
        terms[count++] = ldexp(upward ? 1 : -1, unit + (digit + 1) * TSUM_RUNNING_BITS - 1);
    }
    const int filled = count;
    terms[count++] = ldexp(upward ? 1 : -1, unit);
    for (int i = filled - 1; i >= 0; i--) terms[count++] = -terms[i];
    check_terms(terms, count);
}

/* A tie anywhere in a type's range, broken by one bit at any distance below it. */
static void test_broken_ties(truesum_type type) {
    const int fields[] = {0, 1, top_field(type) - 1, random_below(top_field(type))};
    const uint64_t fractions[] = {0, 1, UINT64_MAX, random_bits()};
    const number start =
        number_from_bits(float_bits(type, one_in(2), PICK(fields), PICK(fractions)), type);
    const double half = ldexp(1, start.exponent - 1);
    const double nudge = ldexp(half, -random_below(one_in(4) ? 1000 : 140));
    check_terms((double[]){start.value, any_sign(half), nudge, -nudge, -nudge, -start.value}, 6);
}

static void test_random_terms(void) {
    const flavour kind = random_flavour(TRUESUM_F64);
    double terms[COUNT];
    for (int i = 0; i < COUNT; i++)
        terms[i] = number_from_bits(random_element(TRUESUM_F64, kind), TRUESUM_F64).value;
    check_terms(terms, COUNT);
}

int main(void) {
    for (int i = 0; i < (UNDER_A_TOOL ? 100 : 2000); i++) {
        test_edges_of_digits();
        test_long_carries();
        test_random_terms();
        for (truesum_type type = TRUESUM_F16; type <= TRUESUM_F64; type++) test_broken_ties(type);
    }
    return 0;
}
