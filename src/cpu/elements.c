#include "cpu/elements.h"

static void add_parts(const tsum_walker *walker, tsum_total *total, tsum_split split, int count,
                      tsum_float_context context) {
    const tsum_parts *parts = &walker->workspace->parts;
    walker->leaves->add_floats(total, &context, (const char *)parts->high, count, TRUESUM_F64);
    if (split == TSUM_ONE_PART) return;
    context.guess++;
    walker->leaves->add_floats(total, &context, (const char *)parts->low, count, TRUESUM_F64);
}

/* For products of doubles that are all huge, or all tiny. False, with nothing added, otherwise. */
static bool add_scaled(const tsum_walker *walker, tsum_total *total, tsum_elements elements,
                       int count, tsum_float_context context) {
    enum { SHIFT = 608 }; /* brings either end of the range well inside it */
    tsum_workspace *workspace = walker->workspace;
    for (int exponent = -SHIFT; exponent <= SHIFT; exponent += 2 * SHIFT) {
        tsum_split split = walker->leaves->split_scaled(&workspace->parts, elements.x, elements.y,
                                                        count, exponent);
        if (split == TSUM_UNSPLIT) continue;
        tsum_bins_drain(context.bins, total);
        tsum_total_clear(&workspace->scaled);
        add_parts(walker, &workspace->scaled, split, count, context);
        tsum_bins_drain(context.bins, &workspace->scaled);
        tsum_total_add_scaled(total, &workspace->scaled, -2 * exponent);
        return true;
    }
    return false;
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
        leaves->split(&walker->workspace->parts, elements.x, elements.y, count, type);
    if (split != TSUM_UNSPLIT)
        add_parts(walker, total, split, count, context);
    else if (!add_scaled(walker, total, elements, count, context))
        tsum_total_add_each(total, elements.x, elements.y, elements.types, count, false);
}
