/* Keyed sums. Terms are either added to a table of cells as they come, or sorted by key. */
#pragma once

#include "cpu/panel.h"

/* Sending a term where its key says takes about as long as reading this many bytes. */
enum { TSUM_KEYED_TERM_BYTES = 16 };

/* Each group has all the plan's outputs, which are called its columns here. A strip is some
 * neighbouring columns along the innermost kept axis. */
typedef struct {
    const char *data[TSUM_ALL_OPERANDS]; /* at term 0 or group 0; NULL for an absent operand */
    int64_t down[TSUM_ALL_OPERANDS];     /* to the next term, or for out and start the next group */
    int64_t across[TSUM_ALL_OPERANDS];   /* to the next column */
    int64_t first;                       /* the first column's index */
    int width;
} tsum_strip;

/* Of the strips that have up to `width` columns, `count` from the `first`. */
typedef struct {
    int width;
    int64_t first;
    int64_t count;
} tsum_strips;

static inline tsum_strips tsum_all_strips(const tsum_plan *plan, int width) {
    int64_t length = plan->kept[0].size;
    return (tsum_strips){width, 0, plan->outputs / length * tsum_ceil_div(length, width)};
}

static inline tsum_strips tsum_one_column(int64_t index) { return (tsum_strips){1, index, 1}; }

/* ---- strips.c ---- */

tsum_strip tsum_strip_at(const tsum_job *job, int width, int64_t index);

typedef void tsum_strip_task(const tsum_walker *walker, void *context, const tsum_strip *strip,
                             int64_t begin, int64_t end);

/* As tsum_parallel_for, over [0, length) of each strip. */
void tsum_share_strips(const tsum_walker *walker, tsum_strips strips, int64_t length, int threads,
                       tsum_strip_task *task, void *context);

/* ---- keys.c ---- */

/* The widest strip that a reader takes in the order of memory. */
int tsum_columns_per_tile(const tsum_plan *plan);

/* Whether the mask keeps or drops whole slices, as it does if there is none. */
bool tsum_masks_slices(const tsum_job *job);

/* Reads a strip in the order of memory, a tile of terms at a time. */
typedef struct {
    const tsum_walker *walker;
    const tsum_strip *strip;
    bool by_rows;   /* a run of the tile is one term's columns, and not one column's terms */
    int step;       /* the terms in a whole tile */
    tsum_tile tile; /* the last that was read */
    tsum_tile keys; /* the same, with the keys in the place of x */
} tsum_reader;

void tsum_open_reader(tsum_reader *reader, const tsum_walker *walker, const tsum_strip *strip);

/* Moves to the terms from `first` on, up to `end` or a whole tile, and leaves their keys in the
 * workspace, as leaves.read_keys gives them. Fails if one is bad and the mask keeps it. */
bool tsum_read_keys(tsum_reader *reader, int64_t first, int64_t end);

/* Stops the call if a key is bad. */
void tsum_check_keys(const tsum_walker *walker);

/* ---- cells.c ---- */

typedef struct {
    tsum_cell_format format;
    tsum_strips strips;
    int copies; /* of each cell in a table, so that equal keys in a row do not queue */
    int tables; /* one for each thread that adds */
    int64_t table_bytes;
    char *memory;
    uint8_t *unsettled; /* a flag for each group of each column, cleared beforehand */
} tsum_cells;

/* Fills in all but the pointers. */
void tsum_plan_cells(tsum_cells *cells, const tsum_walker *walker);

/* Checks the keys, and then writes each output or sets its flag. */
void tsum_sum_in_cells(const tsum_walker *walker, const tsum_cells *cells);

/* ---- sort.c ---- */

/* Each entry is a key, above the `shift` bits of its term's position. */
typedef struct {
    uint64_t *entries; /* this and the spare have room for every term */
    uint64_t *spare;
    int64_t *counts;
    int64_t count;
    int shift;
    int parts; /* one for each thread */
} tsum_order;

/* Fills in `shift` and `parts`, and returns the bytes that the counts need. That is negative if a
 * key and a position do not fit an entry. */
int64_t tsum_plan_order(tsum_order *order, const tsum_walker *walker);

/* Lists by key the terms of a strip of one column, less those whose key is bad or masked. `wanted`
 * is NULL, or has a flag for each group to list. */
void tsum_sort_keys(const tsum_walker *walker, tsum_order *order, const tsum_strip *column,
                    const uint8_t *wanted);

static inline int64_t tsum_key_at(const tsum_order *order, int64_t index) {
    return (int64_t)(order->entries[index] >> order->shift);
}

/* The first entry from `index` on whose key is at least `key`, or else their count. */
int64_t tsum_first_entry_from(const tsum_order *order, int64_t index, int64_t key);

/* The entry after the last that has the key of entry `index`. */
static inline int64_t tsum_end_of_group(const tsum_order *order, int64_t index) {
    enum { NEAR = 64 }; /* entries, which are faster read than searched */
    int64_t key = tsum_key_at(order, index);
    for (int64_t near = tsum_min(index + NEAR, order->count); ++index < near;)
        if (tsum_key_at(order, index) != key) return index;
    return tsum_first_entry_from(order, index, key + 1);
}

/* ---- sorted.c ---- */

/* Sums the groups that the order lists. Unless `in_lanes`, it goes straight to the exact walk. */
void tsum_sum_sorted(const tsum_walker *walker, const tsum_order *order, tsum_strips strips,
                     bool in_lanes);

/* ---- finish.c ---- */

/* Lane i * width + j holds column j of the strip, for the i-th of these groups. */
typedef struct {
    const tsum_strip *strip;
    const int64_t *list; /* NULL if they are `first` and those after it */
    int64_t first;
    int count;
    tsum_arithmetic arithmetic;
    bool may_be_empty; /* the lanes have counts, and some may be 0 */
} tsum_batch;

/* Turns the workspace's lanes into results. Returns how many they do not settle, and lists those
 * lanes in the workspace. Needs rounding upward, and leaves it to nearest. */
int tsum_settle_batch(const tsum_walker *walker, const tsum_batch *batch);

/* Writes the results. An unsettled output gets its start, or some other value for now. */
void tsum_write_batch(const tsum_walker *walker, const tsum_batch *batch);

/* Adds an output's start to its exact total, and writes the result. */
void tsum_write_total(const tsum_job *job, tsum_total *total, const tsum_strip *strip,
                      int64_t group, int column);

/* Writes the outputs of the groups that the order does not list. */
void tsum_write_empty_groups(const tsum_walker *walker, const tsum_order *order,
                             tsum_strips strips);
