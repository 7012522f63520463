/* From a tile of any elements to what lanes take: dense runs of floats, or of 64-bit integers. */
#include "cpu/panel.h"

static bool needs_widening(const tsum_source *source, tsum_arithmetic arithmetic) {
    return tsum_is_integer(source->type) &&
           (arithmetic != TSUM_MODULAR || tsum_type_size(source->type) < 8);
}

bool tsum_is_added_in_place(const tsum_source *source, const int64_t *stride,
                            tsum_arithmetic arithmetic) {
    return !tsum_is_filtered(source) && !needs_widening(source, arithmetic) &&
           tsum_is_dense(source, TSUM_X, stride[TSUM_X]) &&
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

void tsum_add_tile(const tsum_walker *walker, tsum_lanes *lanes, const tsum_tile *tile,
                   const tsum_addition *how) {
    const tsum_source *source = &walker->job->source;
    const tsum_leaves *leaves = walker->leaves;
    tsum_fetch_room *room = &walker->workspace->fetched;
    int size = tsum_type_size(source->type);
    int used = source->kind == TSUM_PRODUCT ? 2 : 1;
    tsum_tile dense = *tile;
    if (!tsum_is_filtered(source) && !needs_widening(source, how->arithmetic)) {
        for (int k = 0; k < used; k++)
            if (!tsum_is_dense(source, k, tile->of[k].stride))
                dense.of[k] = describe_copy(
                    walker, tile, k, tsum_fetch_operand(source, tile, k, leaves, room), size);
        leaves->add_tile(lanes, &dense, how);
        return;
    }
    tsum_elements elements = tsum_fetch(source, tile, leaves, room);
    if (needs_widening(source, how->arithmetic)) {
        add_integers(walker, lanes, &dense, *how, elements);
    } else {
        dense.of[TSUM_Y] = dense.of[TSUM_X] = describe_copy(walker, tile, TSUM_X, elements.x, size);
        dense.of[TSUM_Y].data = elements.y;
        leaves->add_tile(lanes, &dense, how);
    }
    if (!tsum_counts_terms(walker->job)) return;
    tsum_addition counting = {TRUESUM_U8, TSUM_VALUE, TSUM_MODULAR,
                              how->pitch, how->fresh, how->origin};
    add_integers(walker, lanes, &dense, counting,
                 (tsum_elements){.x = (const char *)elements.keep});
}
