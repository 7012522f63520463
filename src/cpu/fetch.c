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

const char *tsum_fetch_operand(const tsum_source *source, const tsum_formula *formula,
                               const tsum_tile *tile, int operand, const tsum_leaves *leaves,
                               tsum_fetch_room *room) {
    const tsum_operand *from = &tile->of[operand];
    int size = tsum_element_size(source, formula, operand);
    bool swapped = operand == TSUM_X ? source->x_swapped : operand == TSUM_Y && source->y_swapped;
    if (!swapped && is_packed(tile, from, size)) return from->data;
    char *copy = room->gathered[operand];
    leaves->gather(copy, tile, operand, size);
    if (swapped) leaves->swap_bytes(copy, tile->elements, size);
    return copy;
}

tsum_elements tsum_fetch(const tsum_source *source, const tsum_formula *formula,
                         const tsum_tile *tile, const tsum_leaves *leaves, tsum_fetch_room *room) {
    int count = tile->elements;
    tsum_elements elements = {.kept = count, .types = {source->type, formula->y_type}};
    const char **operands[] = {[TSUM_X] = &elements.x, [TSUM_Y] = &elements.y};
    int used = source->kind == TSUM_PRODUCT ? 2 : 1;
    if (tsum_is_filtered(source)) {
        const char *mask = source->mask
                               ? tsum_fetch_operand(source, formula, tile, TSUM_MASK, leaves, room)
                               : NULL;
        leaves->read_mask(room->keep, mask, count, source->mask_inverted);
        elements.keep = room->keep;
    }
    for (int k = 0; k < used; k++) {
        truesum_type type = elements.types[k];
        bool skips = source->skip_nan && tsum_is_float(type);
        if (skips && formula->other_part[k]) {
            tsum_tile other = *tile;
            other.of[k].data += formula->other_part[k];
            leaves->drop_nans(room->keep,
                              tsum_fetch_operand(source, formula, &other, k, leaves, room), count,
                              type);
        }
        *operands[k] = tsum_fetch_operand(source, formula, tile, k, leaves, room);
        if (skips) leaves->drop_nans(room->keep, *operands[k], count, type);
    }
    for (int k = 0; k < used && elements.keep; k++) {
        elements.kept = leaves->select(room->selected[k], *operands[k], room->keep, count,
                                       tsum_type_size(elements.types[k]));
        *operands[k] = room->selected[k];
    }
    if (formula->sign && tsum_is_float(source->type)) {
        leaves->set_signs(room->selected[TSUM_X], elements.x, count, tsum_type_size(source->type),
                          formula->sign);
        elements.x = room->selected[TSUM_X];
    }
    return elements;
}

bool tsum_convert(tsum_elements *elements, int count, tsum_sign sign, const tsum_leaves *leaves,
                  tsum_fetch_room *room) {
    const char **operands[] = {[TSUM_X] = &elements->x, [TSUM_Y] = &elements->y};
    bool is_exact = true;
    for (int k = 0; k < 2 && *operands[k]; k++) {
        truesum_type type = elements->types[k];
        char *doubles = (char *)room->converted[k];
        if (type == TRUESUM_F64) continue;
        is_exact &= leaves->to_doubles(room->converted[k], *operands[k], count, type);
        if (sign && tsum_is_integer(type))
            leaves->set_signs(doubles, doubles, count, sizeof(double), sign);
        *operands[k] = doubles;
        elements->types[k] = TRUESUM_F64;
    }
    return is_exact;
}

tsum_formula tsum_cross_over(const tsum_formula *formula, tsum_tile *tile) {
    tsum_formula crossed = *formula;
    for (int k = 0; k < 2; k++) {
        tile->of[k].data += formula->other_part[k];
        crossed.other_part[k] = -formula->other_part[k];
    }
    crossed.sign = formula->cross < 0 ? TSUM_NEGATIVE : TSUM_AS_IS;
    return crossed;
}
