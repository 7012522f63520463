/* The table of operations. */
#pragma once

#include "exact/round.h"

typedef struct {
    tsum_term_kind term;
    tsum_finish_kind finish; /* when the output is a float */
    bool takes_complex;
    bool takes_accumulators; /* whose terms are summed already, so that only the finish is left */
} tsum_operation;

/* NULL for a number that is no operation. */
static inline const tsum_operation *tsum_describe_operation(truesum_op op) {
    static const tsum_operation table[] = {
        [TRUESUM_SUM] = {.term = TSUM_VALUE,
                         .finish = TSUM_ROUND,
                         .takes_complex = true,
                         .takes_accumulators = true},
        [TRUESUM_MEAN] = {.term = TSUM_VALUE,
                          .finish = TSUM_DIVIDE,
                          .takes_complex = true,
                          .takes_accumulators = true},
        [TRUESUM_DOT] = {.term = TSUM_PRODUCT, .finish = TSUM_ROUND},
        [TRUESUM_SUM_SQUARES] = {.term = TSUM_SQUARE, .finish = TSUM_ROUND},
        [TRUESUM_NORM] = {.term = TSUM_SQUARE, .finish = TSUM_ROOT, .takes_accumulators = true},
    };
    return op > 0 && op < sizeof table / sizeof *table ? &table[op] : NULL;
}
