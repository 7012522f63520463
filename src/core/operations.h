/* The table of operations. */
#pragma once

#include "core/job.h"

typedef struct {
    const char *name;
    tsum_term_kind term;
    tsum_finish_kind finish; /* when the output is a float */
    tsum_ratio ratio;
    bool is_absolute;
    bool takes_complex;
    bool takes_accumulators; /* whose terms are summed already, so that only the finish is left */
} tsum_operation;

/* NULL for a number that is no operation. */
static inline const tsum_operation *tsum_describe_operation(truesum_op op) {
    /* clang-format off */
    static const tsum_operation table[] = {
        [TRUESUM_SUM]         = {"a sum", TSUM_VALUE, TSUM_ROUND,
                                 .takes_complex = true, .takes_accumulators = true},
        [TRUESUM_MEAN]        = {"a mean", TSUM_VALUE, TSUM_DIVIDE,
                                 .takes_complex = true, .takes_accumulators = true},
        [TRUESUM_DOT]         = {"a dot product", TSUM_PRODUCT, TSUM_ROUND,
                                 .takes_complex = true},
        [TRUESUM_SUM_SQUARES] = {"a sum of squares", TSUM_SQUARE, TSUM_ROUND,
                                 .takes_complex = true},
        [TRUESUM_NORM]        = {"a norm", TSUM_SQUARE, TSUM_ROOT,
                                 .takes_complex = true, .takes_accumulators = true},
        [TRUESUM_VAR]         = {"a variance", TSUM_VALUE, TSUM_ROUND, TSUM_VARIANCE,
                                 .takes_accumulators = true},
        [TRUESUM_STD]         = {"a standard deviation", TSUM_VALUE, TSUM_ROOT, TSUM_VARIANCE,
                                 .takes_accumulators = true},
        [TRUESUM_AVERAGE]     = {"a weighted mean", TSUM_PRODUCT, TSUM_ROUND, TSUM_QUOTIENT,
                                 .takes_complex = true, .takes_accumulators = true},
        [TRUESUM_NORM_L1]     = {"an L1 norm", TSUM_VALUE, TSUM_ROUND, .is_absolute = true},
    };
    /* clang-format on */
    return op > 0 && op < sizeof table / sizeof *table ? &table[op] : NULL;
}
