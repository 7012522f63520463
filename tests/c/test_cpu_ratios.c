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

int main(void) {
    test_ratio_ties(UNDER_A_TOOL ? 400 : 8000);
    return 0;
}
