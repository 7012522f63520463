#include "cpu/tiles.h"

#include <string.h>

typedef struct {
    tsum_tile parts[2];
    int count;
    truesum_type type;
    const uint8_t *keep; /* NULL if every term counts */
} term_tiles;

static bool is_read_in_place(const tsum_source *source, const tsum_line *line) {
    return !line->list[TSUM_X] && tsum_is_read_in_place(source, line->stride);
}

static term_tiles make_tiles(const tsum_walker *walker, const tsum_patch *grid) {
    const tsum_source *source = &walker->job->source;
    int rows = grid->rows;
    int width = grid->line->count;
    term_tiles tiles = {.count = 1, .type = source->type};
    if (is_read_in_place(source, grid->line) && !grid->heights) {
        int64_t pitch = grid->step[TSUM_X];
        tiles.parts[0] = (tsum_tile){source->x + grid->line->start.at[TSUM_X], pitch, rows, width,
                                     (uintptr_t)pitch * (uintptr_t)rows};
        return tiles;
    }
    tsum_elements elements = tsum_fetch(source, grid, walker->leaves, &walker->workspace->fetched);
    if (elements.kept < rows * width) tiles.keep = elements.keep;
    if (tsum_is_float(source->type) && !elements.y) {
        tiles.parts[0] = tsum_dense_tile(elements.x, rows, width, source->type);
        return tiles;
    }
    tsum_parts *parts = &walker->workspace->parts;
    tsum_split split =
        walker->leaves->split(parts, elements.x, elements.y, rows * width, source->type);
    tiles.count = split == TSUM_ONE_PART ? 1 : 2;
    tiles.type = TRUESUM_F64;
    tiles.parts[0] = tsum_dense_tile(parts->high, rows, width, TRUESUM_F64);
    tiles.parts[1] = tsum_dense_tile(parts->low, rows, width, TRUESUM_F64);
    return tiles;
}

void tsum_add_columns(const tsum_walker *walker, tsum_lanes *lanes, const tsum_patch *grid) {
    term_tiles tiles = make_tiles(walker, grid);
    for (int part = 0; part < tiles.count; part++)
        walker->leaves->add_columns(lanes, &tiles.parts[part], tiles.type);
    if (!tiles.keep) return;
    int width = grid->line->count;
    uint16_t kept[TSUM_PANEL];
    memset(kept, 0, (size_t)width * sizeof *kept);
    for (int row = 0; row < grid->rows; row++)
        for (int i = 0; i < width; i++) kept[i] += tiles.keep[row * width + i];
    for (int i = 0; i < width; i++) lanes->count[i] -= grid->rows - kept[i];
}

void tsum_add_rows(const tsum_walker *walker, tsum_lanes *lanes, int first,
                   const tsum_patch *grid) {
    term_tiles tiles = make_tiles(walker, grid);
    for (int part = 0; part < tiles.count; part++)
        walker->leaves->add_rows(lanes, first, &tiles.parts[part], tiles.type);
    int width = grid->line->count;
    for (int row = 0; tiles.keep && row < grid->rows; row++) {
        int kept = 0;
        for (int i = 0; i < width; i++) kept += tiles.keep[row * width + i];
        lanes->count[first + row] -= width - kept;
    }
}
