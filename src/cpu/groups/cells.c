/* Adds each term, as it comes, to its output's interval in a table. The table has a row of cells
 * for each group, and a few more that take the terms which are left out. */
#include <string.h>

#include "cpu/groups/groups.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

enum {
    CACHED_TABLE = 1 << 18, /* bytes */
    SMALL_TABLE = 1 << 12,  /* bytes; its copies still fit the first-level cache */
    MIN_ROW = 16,           /* columns, so that a strip of rows reads whole cache lines */
    COPIES = 4,
    TERMS_PER_COPY = 2,  /* of a cell; fewer do not repay clearing and merging it */
    LONG_GROUP = 1 << 24 /* terms, over which the tail alone grows too wide to settle a float32 */
};

/* What the tables may take: a fixed amount, and more for each output. One table always fits. */
enum { TABLE_ALLOWANCE = 32 << 20, BYTES_PER_OUTPUT = 128 };

void tsum_plan_cells(tsum_cells *cells, const tsum_walker *walker) {
    const tsum_job *job = walker->job;
    const tsum_plan *plan = &job->plan;
    const int64_t groups = job->groups.count;
    cells->format = (tsum_cell_format){tsum_first_arithmetic(job), tsum_needs_count(job)};
    if (cells->format.arithmetic == TSUM_TAIL_ALONE && plan->terms / groups > LONG_GROUP)
        cells->format.arithmetic = TSUM_HEAD_AND_TAIL;

    int64_t column_bytes = (groups + TSUM_SPARE_KEYS) * tsum_cell_bytes(cells->format);
    int64_t width = tsum_max(CACHED_TABLE / column_bytes,
                             tsum_lies_in_columns(plan, plan->terms) ? MIN_ROW : 1);
    cells->strips = tsum_all_strips(plan, (int)tsum_min(width, tsum_columns_per_tile(plan)));
    int64_t bytes = column_bytes * cells->strips.width;
    int64_t repaid = plan->terms / groups / TERMS_PER_COPY;
    cells->copies = bytes <= SMALL_TABLE && repaid >= COPIES * COPIES ? COPIES : 1;
    cells->table_bytes = tsum_ceil_div(bytes * cells->copies, TSUM_CACHE_LINE) * TSUM_CACHE_LINE;

    int64_t affordable =
        (TABLE_ALLOWANCE + groups * plan->outputs * BYTES_PER_OUTPUT) / cells->table_bytes;
    int threads = tsum_threads_for(tsum_max(plan->terms, groups),
                                   plan->outputs * TSUM_KEYED_TERM_BYTES, walker->threads);
    cells->tables =
        (int)tsum_min(tsum_min(threads, affordable), tsum_max(cells->strips.count, repaid));
}

/* One strip, and the tables that its terms are shared among. */
typedef struct {
    const tsum_cells *cells;
    tsum_strip strip;
    char *memory;
    int tables;
} strip_work;

static int64_t cells_in_a_copy(const tsum_job *job, const tsum_strip *strip) {
    return (job->groups.count + TSUM_SPARE_KEYS) * strip->width;
}

/* For each element of the reader's tile, its cell in the row of group 0. */
static void list_columns(const tsum_reader *reader, int copies) {
    const tsum_tile *tile = &reader->tile;
    int copy = copies > 1 ? (int)cells_in_a_copy(reader->walker->job, reader->strip) : 0;
    int *columns = reader->walker->workspace->columns;
    const int width = tile->width;
    for (int run = 0; run < tile->runs; run++, columns += width) {
        if (reader->by_rows)
            for (int i = 0; i < width; i++) columns[i] = i + run % COPIES * copy;
        else
            for (int i = 0; i < width; i++) columns[i] = run + i % COPIES * copy;
    }
}

/* The reader has left the tile's keys in the workspace, and they take account of the mask. */
static void add_tile(const tsum_reader *reader, const tsum_cells *cells, char *table) {
    const tsum_walker *walker = reader->walker;
    const tsum_leaves *leaves = walker->leaves;
    const tsum_operand *x = &reader->tile.of[TSUM_X];
    const tsum_operand *keys = &reader->keys.of[TSUM_X];
    const int count = reader->tile.elements;
    tsum_workspace *workspace = walker->workspace;
    tsum_parts *parts = &workspace->parts;
    tsum_source source = walker->job->source;
    source.mask = NULL;
    tsum_elements elements =
        tsum_fetch(&source, &walker->job->formula, &reader->tile, leaves, &workspace->fetched);
    if (source.kind == TSUM_SQUARE) elements.y = elements.x;
    if (!elements.keep && cells->format.has_count)
        leaves->read_mask(workspace->fetched.keep, NULL, count, false);
    tsum_split split = TSUM_ONE_PART;
    if (cells->format.arithmetic == TSUM_MODULAR)
        leaves->wrap(parts, elements.x, elements.y, count, source.type);
    else
        split = leaves->split(parts, elements.x, elements.y, count, source.type);
    if (reader->strip->width * cells->copies > 1)
        leaves->locate_cells(workspace->keys, workspace->columns, count, reader->strip->width);

    tsum_scattering how = {
        table,
        workspace->keys,
        workspace->fetched.keep,
        cells->table_bytes <= CACHED_TABLE,
        {{(uintptr_t)x->data + x->ahead, tsum_type_size(source.type)},
         {(uintptr_t)keys->data + keys->ahead, tsum_type_size(walker->job->groups.type)}}};
    tsum_round_upward(true);
    leaves->add_to_cells(&how, parts->high, count, cells->format);
    /* A product that could not be split has a low part that is not finite, and stays unsettled. */
    if (split != TSUM_ONE_PART)
        leaves->add_to_cells(&how, parts->low, count,
                             (tsum_cell_format){TSUM_HEAD_AND_TAIL, false});
    tsum_round_upward(false);
}

static void clear_table(const tsum_walker *walker, char *table, int64_t bytes) {
    for (int64_t at = 0, step; at < bytes; at += step) {
        step = tsum_min(bytes - at, CACHED_TABLE);
        if (!tsum_may_go_on(walker, step)) return;
        memset(table + at, 0, (size_t)step);
    }
}

static void fill_tables(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const strip_work *work = context;
    const tsum_cells *cells = work->cells;
    int64_t terms = walker->job->plan.terms;
    int64_t share = tsum_ceil_div(terms, work->tables);
    tsum_reader reader;
    tsum_open_reader(&reader, walker, &work->strip);
    for (int64_t index = begin; index < end; index++) {
        char *table = work->memory + index * cells->table_bytes;
        int64_t first = index * share;
        int64_t last = tsum_min(first + share, terms);
        clear_table(walker, table, cells->table_bytes);
        for (int64_t at = first; at < last; at += reader.step) {
            if (!tsum_may_go_on(walker, (int64_t)TSUM_PANEL * TSUM_KEYED_TERM_BYTES)) return;
            if (!tsum_read_keys(&reader, at, last)) tsum_stop(walker->call, TRUESUM_ERROR_VALUE);
            if (at == first || last - at < reader.step) list_columns(&reader, cells->copies);
            add_tile(&reader, cells, table);
        }
    }
}

static void merge_tables(const tsum_walker *walker, const strip_work *work,
                         const tsum_batch *batch) {
    const tsum_cells *cells = work->cells;
    int64_t cell_bytes = tsum_cell_bytes(cells->format);
    int64_t copy_bytes = cells_in_a_copy(walker->job, &work->strip) * cell_bytes;
    const char *first = work->memory + batch->first * work->strip.width * cell_bytes;
    tsum_workspace *workspace = walker->workspace;
    int count = batch->count * work->strip.width;
    for (int i = 0; i < work->tables * cells->copies; i++) {
        tsum_lanes *lanes = i ? workspace->share_lanes : workspace->lanes;
        walker->leaves->read_cells(
            lanes, first + i / cells->copies * cells->table_bytes + i % cells->copies * copy_bytes,
            count, cells->format);
        if (i == 0)
            tsum_clear_lanes(lanes, count, TSUM_MAX_LANES);
        else
            tsum_merge_share(walker, workspace->lanes, 1, 1, count, cells->format.arithmetic,
                             cells->format.has_count);
    }
}

static void finish_groups(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const strip_work *work = context;
    const tsum_cells *cells = work->cells;
    const tsum_strip *strip = &work->strip;
    tsum_batch batch = {strip, NULL, begin, 0, cells->format.arithmetic, cells->format.has_count};
    for (; batch.first < end; batch.first += batch.count) {
        batch.count = (int)tsum_min(end - batch.first, TSUM_PANEL / strip->width);
        if (!tsum_may_go_on(walker, (int64_t)batch.count * strip->width * TSUM_STEP_BYTES)) return;
        tsum_round_upward(true);
        merge_tables(walker, work, &batch);
        int left = tsum_settle_batch(walker, &batch);
        tsum_write_batch(walker, &batch);
        for (int i = 0; i < left; i++) {
            int lane = walker->workspace->unsettled[i];
            int64_t column = strip->first + lane % strip->width;
            cells->unsettled[column * walker->job->groups.count + batch.first +
                             lane / strip->width] = 1;
        }
    }
}

static void sum_strip(const tsum_walker *walker, const tsum_cells *cells, int64_t index,
                      char *memory, int tables) {
    strip_work work = {cells, tsum_strip_at(walker->job, cells->strips.width, index), memory,
                       tables};
    int64_t groups = walker->job->groups.count;
    int64_t row_bytes = (int64_t)work.strip.width * tables * TSUM_KEYED_TERM_BYTES;
    tsum_parallel_for(walker, tables, tables, fill_tables, &work);
    if (tsum_is_stopped(walker)) return;
    tsum_parallel_for(walker, groups, tsum_threads_for(groups, row_bytes, walker->threads),
                      finish_groups, &work);
}

typedef struct {
    const tsum_cells *cells;
    _Atomic int64_t next;
} strip_queue;

/* The items are tables. Whoever has some draws strips for the first, until none is left. */
static void draw_strips(const tsum_walker *walker, void *context, int64_t table, int64_t end) {
    strip_queue *queue = context;
    const tsum_cells *cells = queue->cells;
    (void)end;
    for (int64_t index; !tsum_is_stopped(walker) && (index = queue->next++) < cells->strips.count;)
        sum_strip(walker, cells, index, cells->memory + table * cells->table_bytes, 1);
}

/* Threads share the strips if there are enough, and otherwise each one's terms. */
void tsum_sum_in_cells(const tsum_walker *walker, const tsum_cells *cells) {
    int64_t strips = cells->strips.count;
    if (strips > 1) tsum_check_keys(walker); /* a lone strip meets them all before it writes */
    if (cells->tables > 1 && strips >= cells->tables)
        tsum_parallel_for(walker, cells->tables, cells->tables, draw_strips,
                          &(strip_queue){cells, 0});
    else
        for (int64_t index = 0; index < strips && !tsum_is_stopped(walker); index++)
            sum_strip(walker, cells, index, cells->memory, cells->tables);
}
