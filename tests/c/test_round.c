/* The one rounding: totals, means and roots at and beside the ties of every format. */
#include "exact/digits.h"
#include "random.h"

/* Builds the words with the library's own add, which the oracle then checks as well. */
typedef struct {
    truesum_acc acc;
    oracle exact;
} total;

static void add(total *sum, u128 digits, int exponent, bool negative) {
    tsum_add_term(sum->acc.words, (tsum_term){digits, exponent, negative, 0});
    oracle_shift_in(&sum->exact, digits, exponent, negative);
}

static void check_rounding(const total *sum, truesum_op op, truesum_type type) {
    uint64_t bits = 0;
    truesum_acc carried = sum->acc;
    CHECK_OK(truesum_acc_round(&sum->acc, op, type, &bits));
    CHECK(oracle_rounds_to(&sum->exact, op, bits, type));
    CHECK_OK(truesum_acc_normalize(&carried));
    CHECK_OK(truesum_acc_round(&carried, op, type, &bits));
    CHECK(oracle_rounds_to(&sum->exact, op, bits, type));
}

/* A total whose result is `halves` half-steps above the float, and totals just beside that. */
static void check_around(uint64_t bits, int halves, truesum_op op, truesum_type type) {
    static const int64_t counts[] = {1, 2, 3, 10, INT32_MAX, (1LL << 53) + 1, 1LL << 62, INT64_MAX};
    number below = number_from_bits(bits, type);
    u128 digits = 2 * below.digits + (unsigned)halves;
    int exponent = below.exponent - 1;
    total sum = {.exact.count = PICK(counts)};
    sum.acc.words[TRUESUM_ACC_COUNT] = sum.exact.count;
    if (op == TRUESUM_MEAN) digits *= (uint64_t)sum.exact.count;
    if (op == TRUESUM_NORM) digits *= digits;
    if (op == TRUESUM_NORM) exponent *= 2;
    add(&sum, digits, exponent, op != TRUESUM_NORM && one_in(2));
    check_rounding(&sum, op, type);
    for (int i = 0; i < 6; i++) {
        total beside = sum;
        int lower = exponent - random_below(i < 4 ? 140 : 2500);
        add(&beside, 1, lower < ACC_UNIT ? ACC_UNIT : lower, i % 2);
        check_rounding(&beside, op, type);
    }
}

static void test_every_binade(truesum_op op, truesum_type type) {
    int top = top_field(type);
    for (int field = 0; field <= top; field++) { /* the last stands for the binade past the range */
        bool at_an_end = field < 2 || field >= top - 1;
        for (int repeat = 0; repeat < (at_an_end ? 100 : top < 100 ? 20 : 1); repeat++) {
            uint64_t fractions[] = {
                0, 1, UINT64_MAX, UINT64_MAX - 1, random_bits(), random_bits() >> random_below(64)};
            for (int i = 0; i < COUNT_OF(fractions); i++)
                check_around(float_bits(type, false, field, fractions[i]), !one_in(4), op, type);
        }
    }
}

/* Any words at all, far outside the format's range too. */
static void test_random_words(truesum_op op, truesum_type type) {
    static const int64_t edges[] = {INT64_MAX,  INT64_MIN, INT32_MAX, INT32_MIN, 1LL << 31,
                                    UINT32_MAX, 1LL << 32, -1,        1,         0};
    for (int i = 0; i < 3000; i++) {
        total sum = {.acc.words[TRUESUM_ACC_COUNT] = random_below(4)};
        int first = one_in(2) ? 58 + random_below(12) : random_below(ACC_DIGITS - 9);
        for (int word = first + random_below(7); word >= first; word--)
            sum.acc.words[word] = one_in(4) ? (int64_t)random_bits() : PICK(edges);
        for (int word = ACC_NAN; word <= ACC_MINUS_INF; word++) sum.acc.words[word] = one_in(20);
        oracle_add_acc(&sum.exact, &sum.acc, false);
        check_rounding(&sum, op, type);
    }
}

/* The oracle must refuse a right answer's neighbours, or the tests above prove nothing. */
static void test_known_results(void) {
    const double terms[] = {1, 0x1p-24, 0x1p-60};
    total sum = {.exact.count = 0};
    uint32_t bits;
    for (int i = 0; i < COUNT_OF(terms); i++) {
        uint32_t right = i < 2 ? 0x3F800000 : 0x3F800001;
        oracle_add(&sum.exact, number_at(&terms[i], TRUESUM_F64, 0));
        CHECK_OK(truesum_acc_add_f64(&sum.acc, &terms[i], 1));
        CHECK_OK(truesum_acc_round(&sum.acc, TRUESUM_SUM, TRUESUM_F32, &bits));
        CHECK(bits == right);
        for (uint32_t near = right - 2; near <= right + 2; near++)
            CHECK(oracle_rounds_to(&sum.exact, TRUESUM_SUM, near, TRUESUM_F32) == (near == right));
    }
}

int main(void) {
    static const truesum_op ops[] = {TRUESUM_SUM, TRUESUM_MEAN, TRUESUM_NORM};
    test_known_results();
    for (truesum_type type = TRUESUM_F16; type <= TRUESUM_F64; type++) {
        for (int i = 0; i < COUNT_OF(ops); i++) {
            test_every_binade(ops[i], type);
            test_random_words(ops[i], type);
        }
    }
    return 0;
}
