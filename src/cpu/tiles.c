/* From a tile of any elements to what lanes take: dense runs of floats, or of 64-bit integers. */
#include "cpu/panel.h"

static bool needs_widening(const tsum_source *source, tsum_arithmetic arithmetic) {
    return tsum_is_integer(source->type) &&
           (arithmetic != TSUM_MODULAR || tsum_type_size(source->type) < 8);
}

static bool needs_fetching(const tsum_job *job, tsum_arithmetic arithmetic) {
    return tsum_is_filtered(&job->source) || needs_widening(&job->source, arithmetic) ||
           tsum_is_altered(job) || arithmetic == TSUM_CASCADE;
}

bool tsum_is_added_in_place(const tsum_job *job, const int64_t *stride,
                            tsum_arithmetic arithmetic) {
    const tsum_source *source = &job->source;
    return !needs_fetching(job, arithmetic) && tsum_is_dense(source, TSUM_X, stride[TSUM_X]) &&
           (source->kind != TSUM_PRODUCT || tsum_is_dense(source, TSUM_Y, stride[TSUM_Y]));
}

/* Describes a copy of the tile's elements. It replaces the workspace's last description. Reading
 * it prefetches the start of the operand's next tile, which is all of it if that is packed. */
static tsum_operand describe_copy(const tsum_walker *walker, const tsum_tile *tile, int operand,
                                  const void *data, int64_t size) {
    int64_t *groups = walker->workspace->copied_groups;
    int64_t *runs = walker->workspace->copied_runs;
    int64_t run_bytes = tile->width * size;
    for (int run = 0; run < tile->runs; run++) runs[run] = run * run_bytes;
    for (int64_t group = 0, at = 0; group < tile->groups; group++) {
        groups[group] = at;
        at += tile->widths ? tile->widths[group] * size : tile->runs * run_bytes;
    }
    const tsum_operand *original = &tile->of[operand];
    return (tsum_operand){data, groups, runs, size,
                          (uintptr_t)original->data + original->ahead - (uintptr_t)data};
}

static void add_integers(const tsum_walker *walker, tsum_lanes *lanes, tsum_tile *tile,
                         tsum_addition how, tsum_elements elements) {
    const tsum_leaves *leaves = walker->leaves;
    tsum_parts *parts = &walker->workspace->parts;
    truesum_type type = how.type;
    how.type = how.arithmetic == TSUM_MODULAR ? TRUESUM_I64 : TRUESUM_F64;
    tsum_split split = leaves->widen(parts, elements.x, elements.y, tile->elements, type, how.type);
    tile->of[TSUM_Y] = tile->of[TSUM_X] = describe_copy(walker, tile, TSUM_X, parts->high, 8);
    tile->of[TSUM_Y].data = (const char *)parts->low;
    leaves->add_tile(lanes, tile, &how);
    if (split == TSUM_ONE_PART) return;
    tile->of[TSUM_X] = tile->of[TSUM_Y];
    how.fresh = false;
    leaves->add_tile(lanes, tile, &how);
}

/* Integers of two types, whose products wrap. */
static void add_wrapped(const tsum_walker *walker, tsum_lanes *lanes, tsum_tile *tile,
                        tsum_addition how, tsum_elements elements) {
    tsum_parts *parts = &walker->workspace->parts;
    double *factors = walker->workspace->fetched.converted[TSUM_Y];
    walker->leaves->wrap(parts, elements.y, NULL, tile->elements, elements.types[TSUM_Y]);
    memcpy(factors, parts->high, (size_t)tile->elements * sizeof *factors);
    walker->leaves->wrap(parts, elements.x, NULL, tile->elements, elements.types[TSUM_X]);
    tile->of[TSUM_Y] = tile->of[TSUM_X] = describe_copy(walker, tile, TSUM_X, parts->high, 8);
    tile->of[TSUM_Y].data = (const char *)factors;
    walker->leaves->add_tile(lanes, tile, &how);
}

/* The second total finds the tile in the cache, and has nothing more to prefetch. */
static void add_to_totals(const tsum_walker *walker, tsum_lanes *lanes, tsum_tile *dense,
                          tsum_addition how) {
    walker->leaves->add_tile(lanes, dense, &how);
    if (!walker->job->formula.ratio) return;
    tsum_tile second = *dense;
    how.kind = tsum_kind_of_total(walker->job, 1);
    if (how.kind == TSUM_VALUE) second.of[TSUM_X] = second.of[TSUM_Y];
    second.of[TSUM_X].ahead = 0;
    walker->leaves->add_tile(&lanes[1], &second, &how);
}

/* A product's error is far below it, and enters one level down. If it is not finite, it so spoils
 * that level alone, and the first still tells a NaN from an infinity. */
static void add_to_cascades(const tsum_walker *walker, const tsum_tile *tile,
                            tsum_elements elements) {
    const tsum_leaves *leaves = walker->leaves;
    tsum_parts *parts = &walker->workspace->parts;
    for (int i = 0; i < tsum_count_totals(&walker->job->formula); i++) {
        tsum_cascade *cascade = &walker->workspace->cascades[i];
        tsum_elements terms = tsum_factors_of_total(walker->job, i, elements);
        tsum_split split =
            leaves->split(parts, terms.x, terms.y, tile->elements, terms.types[TSUM_X]);
        leaves->add_to_cascade(cascade, 0, parts->high, tile);
        if (split != TSUM_ONE_PART) leaves->add_to_cascade(cascade, 1, parts->low, tile);
    }
}

static void add_fetched(const tsum_walker *walker, tsum_lanes *lanes, const tsum_formula *formula,
                        const tsum_tile *tile, tsum_addition how) {
    const tsum_job *job = walker->job;
    tsum_fetch_room *room = &walker->workspace->fetched;
    tsum_elements elements = tsum_fetch(&job->source, formula, tile, walker->leaves, room);
    tsum_tile dense = *tile;
    bool is_converted = tsum_is_converted(job);
    /* An integer that is no double becomes NaN, which sends its output to the exact walk. */
    if (is_converted && how.arithmetic != TSUM_MODULAR)
        tsum_convert(&elements, tile->elements, formula->sign, walker->leaves, room);
    if (how.arithmetic == TSUM_CASCADE) {
        add_to_cascades(walker, tile, elements);
    } else if (is_converted && how.arithmetic == TSUM_MODULAR) {
        add_wrapped(walker, lanes, &dense, how, elements);
    } else if (!is_converted && needs_widening(&job->source, how.arithmetic)) {
        add_integers(walker, lanes, &dense, how, elements);
    } else {
        how.type = elements.types[TSUM_X];
        dense.of[TSUM_Y] = dense.of[TSUM_X] =
            describe_copy(walker, tile, TSUM_X, elements.x, tsum_type_size(how.type));
        dense.of[TSUM_Y].data = elements.y;
        add_to_totals(walker, lanes, &dense, how);
    }
    if (!tsum_counts_terms(job)) return;
    tsum_addition counting = {TRUESUM_U8, TSUM_VALUE, TSUM_MODULAR,
                              how.pitch,  how.fresh,  how.origin};
    add_integers(walker, lanes, &dense, counting,
                 (tsum_elements){.x = (const char *)elements.keep});
}

void tsum_add_tile(const tsum_walker *walker, tsum_lanes *lanes, const tsum_tile *tile,
                   const tsum_addition *how) {
    const tsum_job *job = walker->job;
    const tsum_source *source = &job->source;
    tsum_tile copy = *tile;
    if (needs_fetching(job, how->arithmetic)) {
        add_fetched(walker, lanes, &job->formula, tile, *how);
        if (!job->formula.cross) return;
        tsum_formula crossed = tsum_cross_over(&job->formula, &copy);
        tsum_addition again = *how;
        again.fresh = false;
        add_fetched(walker, lanes, &crossed, &copy, again);
        return;
    }
    for (int k = 0; k < (source->kind == TSUM_PRODUCT ? 2 : 1); k++) {
        if (tsum_is_dense(source, k, tile->of[k].stride)) continue;
        const char *dense = tsum_fetch_operand(source, &job->formula, tile, k, walker->leaves,
                                               &walker->workspace->fetched);
        copy.of[k] = describe_copy(walker, tile, k, dense, tsum_type_size(source->type));
    }
    add_to_totals(walker, lanes, &copy, *how);
}
