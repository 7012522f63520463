#include "cpu/fetch.h"

#include <string.h>

/* An axis this long is worth a line of its own, which needs no list. */
enum { LONG_AXIS = 64 };

static void list_offsets(tsum_line *line, const tsum_axis *axes, int rank, int64_t first,
                         tsum_offsets *room) {
    int64_t position[TSUM_MAX_AXES];
    int64_t at[TSUM_OPERANDS] = {0};
    tsum_locate(axes, rank, first, at);
    for (int a = 0; a < rank; first /= axes[a++].size) position[a] = first % axes[a].size;
    for (int i = 0; i < line->count; i++) {
        for (int k = 0; k < TSUM_OPERANDS; k++) room->of[k][i] = at[k];
        int a = 0;
        for (; a < rank && ++position[a] == axes[a].size; a++) {
            position[a] = 0;
            for (int k = 0; k < TSUM_OPERANDS; k++) at[k] -= (axes[a].size - 1) * axes[a].stride[k];
        }
        for (int k = 0; a < rank && k < TSUM_OPERANDS; k++) at[k] += axes[a].stride[k];
    }
    for (int k = 0; k < TSUM_OPERANDS; k++) line->list[k] = room->of[k];
}

void tsum_trace_line(tsum_line *line, const tsum_axis *axes, int rank, tsum_place origin,
                     int64_t first, int limit, tsum_offsets *room) {
    int64_t left = axes[0].size - (rank == 1 ? first : first % axes[0].size);
    line->start = origin;
    memcpy(line->stride, axes[0].stride, sizeof line->stride);
    if (left >= limit || axes[0].size >= LONG_AXIS) {
        line->count = (int)tsum_min(left, limit);
        for (int k = 0; k < TSUM_OPERANDS; k++) line->list[k] = NULL;
        tsum_locate(axes, rank, first, line->start.at);
    } else {
        line->count = (int)tsum_min(limit, TSUM_PANEL);
        list_offsets(line, axes, rank, first, room);
    }
}

static inline __attribute__((always_inline)) void gather_each(char *restrict to,
                                                              const char *restrict from,
                                                              const tsum_patch *grid, int operand,
                                                              int64_t size) {
    const int64_t *list = grid->line->list[operand];
    const int64_t stride = grid->line->stride[operand];
    const int64_t step = grid->step[operand];
    const int width = grid->line->count;
    if (grid->rows == 1 && !grid->heights) {
#pragma GCC unroll 4
        for (int i = 0; i < width; i++)
            memcpy(to + i * size, from + (list ? list[i] : i * stride), (size_t)size);
        return;
    }
    for (int i = 0; i < width; i++) {
        const char *column = from + (list ? list[i] : i * stride);
        int rows = grid->heights ? grid->heights[i] : grid->rows;
#pragma GCC unroll 4
        for (int64_t row = 0; row < rows; row++)
            memcpy(to + (row * width + i) * size, column + row * step, (size_t)size);
    }
}

/* Returns the operand's elements, dense: where they lie if they are so already, or else in `to`. */
static const char *gather(char *to, const char *data, const tsum_patch *grid, int operand, int size,
                          int padding) {
    const tsum_line *line = grid->line;
    const char *from = data + line->start.at[operand];
    int64_t row_bytes = (int64_t)line->count * size;
    if (!line->list[operand] && line->stride[operand] == size && !grid->heights) {
        if (grid->rows == 1 || grid->step[operand] == row_bytes) return from;
        for (int64_t row = 0; row < grid->rows; row++)
            memcpy(to + row * row_bytes, from + row * grid->step[operand], (size_t)row_bytes);
        return to;
    }
    if (grid->heights) memset(to, padding, (size_t)(grid->rows * row_bytes));
    switch (size) {
    case 1: gather_each(to, from, grid, operand, 1); break;
    case 2: gather_each(to, from, grid, operand, 2); break;
    case 4: gather_each(to, from, grid, operand, 4); break;
    default: gather_each(to, from, grid, operand, 8);
    }
    return to;
}

static const char *fetch_operand(const tsum_source *source, int operand, const tsum_patch *grid,
                                 const tsum_leaves *leaves, tsum_fetch_room *room) {
    int size = tsum_type_size(source->type);
    int count = grid->rows * grid->line->count;
    char *copy = room->gathered[operand];
    const char *dense =
        gather(copy, operand == TSUM_X ? source->x : source->y, grid, operand, size, 0);
    if (!(operand == TSUM_X ? source->x_swapped : source->y_swapped)) return dense;
    if (dense != copy) memcpy(copy, dense, (size_t)count * (size_t)size);
    leaves->swap_bytes(copy, count, size);
    return copy;
}

static void filter(tsum_elements *elements, const tsum_source *source, const tsum_patch *grid,
                   const tsum_leaves *leaves, tsum_fetch_room *room) {
    int count = elements->kept;
    const char *mask = source->mask;
    if (mask)
        mask = gather(room->gathered[TSUM_MASK], mask, grid, TSUM_MASK, 1, !source->mask_inverted);
    leaves->read_mask(room->keep, mask, count, source->mask_inverted);

    const char **operands[] = {&elements->x, &elements->y};
    int used = elements->y ? 2 : 1;
    for (int k = 0; k < used && source->skip_nan; k++)
        leaves->drop_nans(room->keep, *operands[k], count, source->type);
    for (int k = 0; k < used; k++) {
        elements->kept = leaves->select(room->selected[k], *operands[k], room->keep, count,
                                        tsum_type_size(source->type));
        *operands[k] = room->selected[k];
    }
    elements->keep = room->keep;
}

tsum_elements tsum_fetch(const tsum_source *source, const tsum_patch *grid,
                         const tsum_leaves *leaves, tsum_fetch_room *room) {
    tsum_elements elements = {.x = fetch_operand(source, TSUM_X, grid, leaves, room),
                              .kept = grid->rows * grid->line->count};
    if (source->kind == TSUM_PRODUCT)
        elements.y = fetch_operand(source, TSUM_Y, grid, leaves, room);
    if (source->mask || source->skip_nan) filter(&elements, source, grid, leaves, room);
    if (source->kind == TSUM_SQUARE) elements.y = elements.x;
    return elements;
}
