#include "cpu/elements.h"

static void add_parts(const tsum_walker *walker, tsum_total *total, tsum_split split, int count,
                      tsum_float_context context) {
    const tsum_parts *parts = &walker->workspace->parts;
    walker->leaves->add_floats(total, &context, (const char *)parts->high, count, TRUESUM_F64);
    if (split == TSUM_ONE_PART) return;
    context.guess++;
    walker->leaves->add_floats(total, &context, (const char *)parts->low, count, TRUESUM_F64);
}

/* Whether products like the last block's would not split, or would need so many levels that bins
 * are faster. */
static bool suits_bins(tsum_span guess) {
    enum { MAX_SPLIT_SPAN = 256 };
    return guess.high - guess.low > MAX_SPLIT_SPAN || guess.high >= DBL_MAX_EXP ||
           guess.low < DBL_MIN_EXP - DBL_MANT_DIG;
}

void tsum_add_elements(const tsum_walker *walker, tsum_total *total, tsum_elements elements,
                       int count, tsum_float_context context) {
    const tsum_leaves *leaves = walker->leaves;
    truesum_type type = elements.types[TSUM_X];
    if (tsum_is_integer(type) && (!elements.y || tsum_type_size(type) == 8)) {
        leaves->add_integers(total, elements.x, elements.y, count, type);
        return;
    }
    if (!elements.y) {
        leaves->add_floats(total, &context, elements.x, count, type);
        return;
    }
    tsum_split split =
        type == TRUESUM_F64 && suits_bins(*context.guess)
            ? TSUM_UNSPLIT
            : leaves->split(&walker->workspace->parts, elements.x, elements.y, count, type);
    if (split == TSUM_UNSPLIT)
        leaves->add_wide_products(total, &context, elements.x, elements.y, count);
    else
        add_parts(walker, total, split, count, context);
}
