#include "cpu/fetch.h"

/* Whether the runs already lie one after another. */
static bool is_packed(const tsum_tile *tile, const tsum_operand *from, int64_t size) {
    int64_t run_bytes = tile->width * size;
    bool packed = from->stride == size && !tile->widths;
    for (int run = 0; packed && run < tile->runs; run++)
        packed = from->runs[run] == run * run_bytes;
    for (int group = 0; packed && group < tile->groups; group++)
        packed = from->groups[group] == group * tile->runs * run_bytes;
    return packed;
}

const char *tsum_fetch_operand(const tsum_source *source, const tsum_tile *tile, int operand,
                               const tsum_leaves *leaves, tsum_fetch_room *room) {
    const tsum_operand *from = &tile->of[operand];
    int size = operand == TSUM_MASK ? 1 : tsum_type_size(source->type);
    bool swapped = operand == TSUM_X ? source->x_swapped : operand == TSUM_Y && source->y_swapped;
    if (!swapped && is_packed(tile, from, size)) return from->data;
    char *copy = room->gathered[operand];
    leaves->gather(copy, tile, operand, size);
    if (swapped) leaves->swap_bytes(copy, tile->elements, size);
    return copy;
}

tsum_elements tsum_fetch(const tsum_source *source, const tsum_tile *tile,
                         const tsum_leaves *leaves, tsum_fetch_room *room) {
    int count = tile->elements;
    tsum_elements elements = {.kept = count};
    const char **operands[] = {[TSUM_X] = &elements.x, [TSUM_Y] = &elements.y};
    int used = source->kind == TSUM_PRODUCT ? 2 : 1;
    for (int k = 0; k < used; k++) *operands[k] = tsum_fetch_operand(source, tile, k, leaves, room);
    if (!tsum_is_filtered(source)) return elements;

    const char *mask =
        source->mask ? tsum_fetch_operand(source, tile, TSUM_MASK, leaves, room) : NULL;
    leaves->read_mask(room->keep, mask, count, source->mask_inverted);
    for (int k = 0; k < used && source->skip_nan; k++)
        leaves->drop_nans(room->keep, *operands[k], count, source->type);
    for (int k = 0; k < used; k++) {
        elements.kept = leaves->select(room->selected[k], *operands[k], room->keep, count,
                                       tsum_type_size(source->type));
        *operands[k] = room->selected[k];
    }
    elements.keep = room->keep;
    return elements;
}
