/* Chooses between cells and a sort, and gets all their memory before any output is written. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/error.h"
#include "cpu/groups/groups.h"

enum {
    WIDE_ROW = 16,   /* columns, from which vectors repay the sort */
    SPARSE = 8,      /* groups for each term, from which too many cells would stay empty */
    FEW_GROUPS = 64, /* whose cells cost less than starting a sort */
    HUGE_PAGE = 2 << 20
};

static bool suits_cells(const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    if (!tsum_fits_panels(job) || (job->groups.count - FEW_GROUPS) / SPARSE > plan->terms)
        return false;
    return job->groups.by_element || plan->kept[0].size < WIDE_ROW ||
           !tsum_lies_in_columns(plan, plan->terms);
}

/* Large scratch asks for huge pages, as faulting in small ones could cost more than the sums. */
static void *allocate(int64_t count, size_t size) {
    size_t bytes;
    if (count < 0 || __builtin_mul_overflow((size_t)count, size, &bytes) || bytes > PTRDIFF_MAX)
        return NULL;
    size_t alignment = bytes >= 2 * (size_t)HUGE_PAGE ? HUGE_PAGE : TSUM_CACHE_LINE;
    bytes += alignment - bytes % alignment;
    void *memory = aligned_alloc(alignment, bytes);
    if (memory && alignment == HUGE_PAGE) (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

/* The strips must share their keys. A mask that they do not share is left to the sums. */
static void sum_by_sorting(const tsum_walker *walker, tsum_order *order, tsum_strips strips) {
    const tsum_job *job = walker->job;
    tsum_strip column = tsum_strip_at(job, strips.width, strips.first);
    column.width = 1;
    if (!job->groups.by_element && !tsum_masks_slices(job)) column.data[TSUM_MASK] = NULL;
    tsum_sort_keys(walker, order, &column, NULL);
    tsum_write_empty_groups(walker, order, strips);
    tsum_sum_sorted(walker, order, strips, tsum_fits_panels(job));
}

static void sum_all_by_sorting(const tsum_walker *walker, tsum_order *order) {
    const tsum_plan *plan = &walker->job->plan;
    tsum_check_keys(walker);
    if (!walker->job->groups.by_element)
        sum_by_sorting(walker, order,
                       tsum_all_strips(plan, (int)tsum_min(plan->kept[0].size, TSUM_PANEL)));
    else
        for (int64_t index = 0; index < plan->outputs && !tsum_is_stopped(walker); index++)
            sum_by_sorting(walker, order, tsum_one_column(index));
}

static void sum_unsettled(const tsum_walker *walker, tsum_order *order, const uint8_t *flags) {
    const tsum_job *job = walker->job;
    const int64_t groups = job->groups.count;
    const uint8_t *end = flags + groups * job->plan.outputs;
    for (const uint8_t *at = flags;
         !tsum_is_stopped(walker) && (at = memchr(at, 1, (size_t)(end - at)));) {
        int64_t index = (at - flags) / groups;
        tsum_strip column = tsum_strip_at(job, 1, index);
        tsum_sort_keys(walker, order, &column, flags + index * groups);
        tsum_sum_sorted(walker, order, tsum_one_column(index), false);
        at = flags + (index + 1) * groups;
    }
}

void tsum_sum_by_keys(const tsum_walker *walker) {
    const tsum_job *job = walker->job;
    bool in_cells = suits_cells(job);
    bool may_sort = !in_cells || job->finish.kind != TSUM_WRAP;
    tsum_cells cells = {0};
    tsum_order order = {0};
    if (in_cells) {
        tsum_plan_cells(&cells, walker);
        cells.memory = allocate(cells.tables, (size_t)cells.table_bytes);
        cells.unsettled = calloc((size_t)job->groups.count, (size_t)job->plan.outputs);
    }
    if (may_sort) {
        order.counts = allocate(tsum_plan_order(&order, walker), 1);
        order.entries = allocate(job->plan.terms, sizeof *order.entries);
        order.spare = allocate(job->plan.terms, sizeof *order.spare);
    }
    if ((in_cells && !(cells.memory && cells.unsettled)) ||
        (may_sort && !(order.counts && order.entries && order.spare))) {
        tsum_stop(walker->call,
                  tsum_fail(TRUESUM_ERROR_MEMORY,
                            "there is not enough memory to sum by %" PRId64 " keys into %" PRId64
                            " groups; sum them in parts, into accumulators",
                            job->plan.terms, job->groups.count));
    } else if (in_cells) {
        tsum_sum_in_cells(walker, &cells);
        sum_unsettled(walker, &order, cells.unsettled);
    } else {
        sum_all_by_sorting(walker, &order);
    }
    free(order.spare);
    free(order.entries);
    free(order.counts);
    free(cells.unsettled);
    free(cells.memory);
}
