/* Chooses how scans fill the lanes, and whether threads share the scans or their positions. */
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/pool.h"
#include "cpu/scan/scan.h"
#include "cpu/threads.h"

enum {
    CHUNKS = TSUM_MAX_LANES, /* of one scan, that run side by side */
    MAX_CHUNK = 4096,        /* terms; the chunks stay in the cache between their two readings */
    MIN_CHUNK = 64,          /* terms, which repay an exact total */
    MAX_CHUNKED_SCANS = 16,  /* more fill the lanes well enough by themselves */
    MIN_ROWS = 2 * TSUM_MAX_LANES, /* in a batch, so that an uneven cut still fills a vector */
    MIN_COLUMNS = 32,              /* that a thread takes, so as to share few cache lines */
    MAX_SPLIT_SCANS = 128, /* that threads share by positions, with a total for each piece */
    PIECES_PER_THREAD = 4
};
static_assert((int)CHUNKS <= TSUM_GROUP && (int)MAX_CHUNKED_SCANS <= TSUM_GROUP,
              "the workspace has too few totals");

typedef struct {
    tsum_cut scans;
    bool in_columns;
    bool in_chunks;
    int64_t piece;     /* the positions in each, if threads share those */
    tsum_total *bases; /* then, for each piece, what comes before it in each scan */
} scan_walk;

static bool lies_in_columns(const tsum_plan *plan) {
    if (plan->kept[0].size < TSUM_MAX_LANES) return plan->kept[0].size > plan->terms;
    return plan->terms < TSUM_MAX_LANES ||
           plan->kept[0].stride[TSUM_X] < llabs(plan->summed[0].stride[TSUM_X]);
}

/* Too few scans to fill the lanes are each cut into chunks, if they are long enough. */
static bool suits_chunks(const tsum_plan *plan) {
    if (plan->outputs == TSUM_MAX_LANES || plan->outputs > MAX_CHUNKED_SCANS) return false;
    return plan->terms >= tsum_box_limit(CHUNKS * MIN_CHUNK * plan->outputs);
}

static void copy_total(tsum_total *to, const tsum_total *from) {
    tsum_total_clear(to);
    tsum_total_merge(to, from);
}

/* Sums each chunk exactly, which gives the next one its base, and then scans them side by side. */
static void scan_chunks(const tsum_walker *walker, tsum_batch batch, tsum_total *total,
                        int *wariness) {
    const tsum_plan *plan = &walker->job->plan;
    tsum_total *bases = walker->workspace->share_totals;
    int64_t offsets[TSUM_OPERANDS][CHUNKS];
    tsum_locate(plan->kept, plan->kept_rank, batch.scan, batch.box.origin.at);
    for (int chunk = 0; chunk < batch.box.count; chunk++) {
        int64_t first = batch.first + chunk * batch.length;
        copy_total(&bases[chunk], total);
        tsum_add_positions(walker, total, batch.scan, (tsum_range){first, first + batch.length});
        for (int k = 0; k < TSUM_OPERANDS; k++) {
            bool is_linear = plan->summed_rank == 1 || k == TSUM_OUT;
            offsets[k][chunk] = is_linear ? chunk * batch.length * plan->summed[0].stride[k] : 0;
            batch.offsets[k] = offsets[k];
        }
    }
    batch.bases = bases;
    tsum_sweep(walker, &batch, wariness);
}

/* The scans take turns, while the cache lines that they may share are at hand. */
static void scan_in_chunks(const tsum_walker *walker, tsum_range positions,
                           const tsum_total *bases) {
    int64_t scans = walker->job->plan.outputs;
    tsum_total *totals = walker->workspace->totals;
    int wariness = 0;
    for (int scan = 0; scan < scans; scan++) {
        if (bases)
            copy_total(&totals[scan], &bases[scan]);
        else
            tsum_total_start(walker, &totals[scan], scan);
    }
    tsum_batch batch = {.box.width = 1, .first = positions.begin, .in_chunks = true};
    while (batch.first < positions.end && !tsum_is_stopped(walker)) {
        int64_t left = positions.end - batch.first;
        batch.box.count = left >= tsum_box_limit(CHUNKS * MIN_CHUNK) && left >= CHUNKS ? CHUNKS : 1;
        batch.length = tsum_min(left / batch.box.count, tsum_box_limit(MAX_CHUNK));
        for (batch.scan = 0; batch.scan < scans; batch.scan++)
            scan_chunks(walker, batch, &totals[batch.scan], &wariness);
        batch.first += batch.box.count * batch.length;
    }
}

static void scan_boxes(const tsum_walker *walker, const scan_walk *walk, tsum_range boxes,
                       tsum_range positions, const tsum_total *bases) {
    const tsum_cut *cut = &walk->scans;
    tsum_batch batch = {.first = positions.begin,
                        .length = positions.end - positions.begin,
                        .in_columns = walk->in_columns};
    for (int k = 0; k < TSUM_OPERANDS; k++) batch.offsets[k] = cut->offsets->of[k];
    batch.scan =
        (boxes.begin / cut->chunks * cut->length + boxes.begin % cut->chunks * cut->chunk) *
        cut->inner;
    int wariness = 0;
    for (int64_t index = boxes.begin; index < boxes.end && !tsum_is_stopped(walker); index++) {
        batch.box = tsum_box_at(cut, index);
        batch.bases = bases ? bases + batch.scan : NULL;
        tsum_sweep(walker, &batch, &wariness);
        batch.scan += tsum_lanes_of(&batch);
    }
}

static void scan_whole_boxes(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    scan_boxes(walker, context, (tsum_range){begin, end}, (tsum_range){0, walker->job->plan.terms},
               NULL);
}

static void scan_positions(const tsum_walker *walker, const scan_walk *walk, tsum_range positions,
                           const tsum_total *bases) {
    if (walk->in_chunks)
        scan_in_chunks(walker, positions, bases);
    else
        scan_boxes(walker, walk, (tsum_range){0, walk->scans.boxes}, positions, bases);
}

static void scan_pieces(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const scan_walk *walk = context;
    const tsum_plan *plan = &walker->job->plan;
    tsum_range positions = {begin * walk->piece, tsum_min(end * walk->piece, plan->terms)};
    scan_positions(walker, walk, positions, walk->bases + begin * plan->outputs);
}

/* Leaves each piece's totals as the bases of the next. */
static void sum_pieces(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    const scan_walk *walk = context;
    int64_t scans = walker->job->plan.outputs;
    int64_t turn = tsum_max(CHUNKS * MAX_CHUNK / scans, TSUM_SCAN_TILE);
    for (int64_t piece = begin; piece < end; piece++) {
        tsum_total *totals = walk->bases + (piece + 1) * scans;
        int64_t last = (piece + 1) * walk->piece;
        for (int scan = 0; scan < scans; scan++) tsum_total_clear(&totals[scan]);
        for (int64_t at = last - walk->piece; at < last && !tsum_is_stopped(walker); at += turn)
            for (int scan = 0; scan < scans; scan++)
                tsum_add_positions(walker, &totals[scan], scan,
                                   (tsum_range){at, tsum_min(at + turn, last)});
    }
}

/* Fails, having done nothing, for lack of memory. */
static bool share_positions(const tsum_walker *walker, scan_walk *walk, int threads) {
    const tsum_plan *plan = &walker->job->plan;
    int64_t scans = plan->outputs;
    walk->piece = tsum_ceil_div(plan->terms, (int64_t)threads * PIECES_PER_THREAD);
    int64_t pieces = tsum_ceil_div(plan->terms, walk->piece);
    tsum_total *bases = walk->bases = malloc((size_t)(pieces * scans) * sizeof *bases);
    if (!bases) return false;
    for (int scan = 0; scan < scans; scan++) tsum_total_start(walker, &bases[scan], scan);
    tsum_parallel_for(walker, pieces - 1, threads, sum_pieces, walk);
    for (int64_t i = scans; i < pieces * scans; i++) tsum_total_merge(&bases[i], &bases[i - scans]);
    tsum_parallel_for(walker, pieces, threads, scan_pieces, walk);
    free(bases);
    return true;
}

static void scan_all(const tsum_walker *walker) {
    const tsum_plan *plan = &walker->job->plan;
    int threads =
        tsum_threads_for(plan->outputs * plan->terms, TSUM_BYTES_PER_PREFIX, walker->threads);
    scan_walk walk = {.in_columns = lies_in_columns(plan)};
    walk.in_chunks = !walk.in_columns && suits_chunks(plan);
    int64_t least = walk.in_columns ? MIN_COLUMNS : MIN_ROWS;
    bool splits = threads > 1 && plan->outputs < least * threads &&
                  plan->outputs <= MAX_SPLIT_SCANS && plan->terms >= plan->outputs;
    int64_t lanes = walk.in_columns && !tsum_has_rows_of_results(plan)
                        ? TSUM_SCAN_LANES
                        : TSUM_SCAN_TILE / plan->terms;
    if (!splits) lanes = tsum_min(lanes, tsum_ceil_div(plan->outputs, least * threads) * least);
    lanes = tsum_max(tsum_min(lanes - lanes % TSUM_MAX_LANES, TSUM_SCAN_LANES), least);
    tsum_cut_outputs(&walk.scans, plan, walk.in_columns, lanes, &walker->workspace->outputs);

    if (splits && share_positions(walker, &walk, threads)) return;
    if (threads > 1 && !walk.in_chunks)
        tsum_parallel_for(walker, walk.scans.boxes, threads, scan_whole_boxes, &walk);
    else
        scan_positions(walker, &walk, (tsum_range){0, plan->terms}, NULL);
}

truesum_status tsum_cpu_scan(const tsum_scan_job *scan, tsum_watch *watch) {
    return tsum_run_walk(&scan->job, watch, scan_all);
}
