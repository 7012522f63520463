/* Ratios at ties, on every CPU path. */
#include "paths.h"
#include "ratio_ties.h"

static uint64_t ratio_somewhere(const sample *s, truesum_op op, truesum_type type) {
    uint64_t bits = 0;
    truesum_view x = {s->x, TRUESUM_F64, 1, &s->count, NULL, TRUESUM_CPU, 0, 0};
    truesum_view weights = {s->weights, TRUESUM_F64, 1, &s->count, NULL, TRUESUM_CPU, 0, 0};
    truesum_view out = {.data = &bits, .type = type};
    int paths = 0;
    FOR_EACH_PATH {
        uint64_t earlier = bits;
        bits = 0;
        CHECK_OK(
            truesum_reduce(op, &x, op == TRUESUM_AVERAGE ? &weights : NULL, NULL, 0, &out, NULL));
        CHECK(paths++ == 0 || bits == earlier);
    }
    return bits;
}

/* The squares are finite, but not their product with the count. The variance is a tie, or lies
 * beside one, and the sum may be so small that scaling it rounds. */
static void test_spread_that_overflows(void) {
    const double d = ldexp(random_significand(27), 480 + random_below(32));
    const double offset = one_in(2) ? 0 : ldexp(d, -random_below(30));
    sample s = {.count = 0};
    for (int i = 0; i < 4; i++) add(&s, offset + (i % 2 ? d : -d), 0);
    for (int i = 0; i < 4; i++) add(&s, offset + (i ? 0 : 0x1p-1000 * nudge(74)), 0);
    check(&s, one_in(4) ? TRUESUM_STD : TRUESUM_VAR, TRUESUM_F64);
}

int main(void) {
    test_ratio_ties(UNDER_A_TOOL ? 400 : 8000);
    for (int i = 0; i < (UNDER_A_TOOL ? 400 : 8000); i++) test_spread_that_overflows();
    return 0;
}
