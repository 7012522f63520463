/* A radix sort of the terms' positions by key. Its cost does not grow with the number of groups. */
#include <string.h>

#include "cpu/groups/groups.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

enum {
    MIN_DIGIT_BITS = 4,
    MAX_DIGIT_BITS = 11, /* the lines being filled still fit the cache */
    STRETCH = 1 << 14    /* entries between two looks at the clock */
};

/* The bits of the numbers below `end`. */
static int bits_below(int64_t end) {
    return end > 1 ? 64 - tsum_leading_zeros((uint64_t)end - 1) : 0;
}

static int widest_digit(int64_t terms) {
    return (int)tsum_max(tsum_min(bits_below(terms), MAX_DIGIT_BITS), MIN_DIGIT_BITS);
}

/* After its counts, each part has the beginning and the end of its entries. */
static int64_t words_per_part(int64_t terms) { return ((int64_t)1 << widest_digit(terms)) + 2; }

int64_t tsum_plan_order(tsum_order *order, const tsum_walker *walker) {
    int64_t terms = walker->job->plan.terms;
    order->shift = bits_below(terms);
    order->parts = tsum_threads_for(terms, TSUM_KEYED_TERM_BYTES, walker->threads);
    if (order->shift + bits_below(walker->job->groups.count) > 64) return -1;
    return order->parts * words_per_part(terms) * (int64_t)sizeof *order->counts;
}

typedef struct {
    tsum_order *order;
    const tsum_strip *column;
    const uint8_t *wanted;
    int64_t pitch; /* from one part's counts to the next one's */
    int shift;     /* of the digit, in an entry */
    int bits;
} sorting;

static int64_t *counts_of(const sorting *work, int64_t part) {
    return work->order->counts + part * work->pitch;
}

static int64_t *bounds_of(const sorting *work, int64_t part) {
    return counts_of(work, part + 1) - 2;
}

static void share_evenly(const sorting *work, int64_t count) {
    int64_t share = tsum_ceil_div(count, work->order->parts);
    for (int part = 0; part < work->order->parts; part++)
        for (int i = 0; i < 2; i++) bounds_of(work, part)[i] = tsum_min((part + i) * share, count);
}

/* A part's entries start where its terms do, so terms that are left out leave gaps. */
static void list_terms(const tsum_walker *walker, void *context, int64_t part, int64_t end) {
    const sorting *work = context;
    const uint64_t groups = (uint64_t)walker->job->groups.count;
    const uint64_t *keys = walker->workspace->keys;
    const uint8_t *wanted = work->wanted;
    uint64_t *entries = work->order->entries;
    const int shift = work->order->shift;
    tsum_reader reader;
    tsum_open_reader(&reader, walker, work->column);
    for (; part < end; part++) {
        int64_t *bounds = bounds_of(work, part);
        int64_t next = bounds[0];
        for (int64_t at = bounds[0]; at < bounds[1]; at += reader.step) {
            if (!tsum_may_go_on(walker, sizeof walker->workspace->keys)) return;
            (void)tsum_read_keys(&reader, at, bounds[1]);
            for (int i = 0, count = reader.tile.elements; i < count; i++) {
                uint64_t key = keys[i];
                bool counts = key < groups;
                entries[next] = key << shift | (uint64_t)(at + i);
                next += wanted ? wanted[key * counts] & counts : counts;
            }
        }
        bounds[1] = next;
    }
}

/* Without `to`, counts each digit's entries. With it, moves them to where the counts say. */
static inline void visit_entries(const tsum_walker *walker, const sorting *work, int64_t part,
                                 uint64_t *restrict to) {
    const uint64_t *restrict from = work->order->entries;
    const int64_t end = bounds_of(work, part)[1];
    const uint64_t mask = ((uint64_t)1 << work->bits) - 1;
    const int shift = work->shift;
    int64_t *restrict counts = counts_of(work, part);
    for (int64_t at = bounds_of(work, part)[0]; at < end;) {
        int64_t stop = tsum_min(at + STRETCH, end);
        if (!tsum_may_go_on(walker, (stop - at) * TSUM_KEYED_TERM_BYTES)) return;
        for (; at < stop; at++) {
            int64_t place = counts[from[at] >> shift & mask]++;
            if (to) to[place] = from[at];
        }
    }
}

static void count_digits(const tsum_walker *walker, void *context, int64_t part, int64_t end) {
    const sorting *work = context;
    for (; part < end; part++) {
        memset(counts_of(work, part), 0, sizeof(int64_t) << work->bits);
        visit_entries(walker, work, part, NULL);
    }
}

static void move_entries(const tsum_walker *walker, void *context, int64_t part, int64_t end) {
    const sorting *work = context;
    for (; part < end; part++) visit_entries(walker, work, part, work->order->spare);
}

/* Turns each count into the place of its first entry, and returns their total. */
static int64_t add_up_counts(const sorting *work) {
    int64_t total = 0;
    for (int digit = 0; digit < 1 << work->bits; digit++) {
        for (int part = 0; part < work->order->parts; part++) {
            int64_t *count = &counts_of(work, part)[digit];
            total += *count;
            *count = total - *count;
        }
    }
    return total;
}

void tsum_sort_keys(const tsum_walker *walker, tsum_order *order, const tsum_strip *column,
                    const uint8_t *wanted) {
    int64_t terms = walker->job->plan.terms;
    int key_bits = (int)tsum_max(bits_below(walker->job->groups.count), 1);
    int passes = (int)tsum_ceil_div(key_bits, widest_digit(terms));
    sorting work = {order,        column,
                    wanted,       words_per_part(terms),
                    order->shift, (int)tsum_ceil_div(key_bits, passes)};
    share_evenly(&work, terms);
    tsum_parallel_for(walker, order->parts, order->parts, list_terms, &work);
    for (int pass = 0; pass < passes; pass++, work.shift += work.bits) {
        tsum_parallel_for(walker, order->parts, order->parts, count_digits, &work);
        order->count = add_up_counts(&work);
        tsum_parallel_for(walker, order->parts, order->parts, move_entries, &work);
        uint64_t *sorted = order->spare;
        order->spare = order->entries;
        order->entries = sorted;
        share_evenly(&work, order->count);
    }
    if (tsum_is_stopped(walker)) order->count = 0;
}

int64_t tsum_first_entry_from(const tsum_order *order, int64_t index, int64_t key) {
    for (int64_t end = order->count; index < end;) {
        int64_t middle = index + (end - index) / 2;
        if (tsum_key_at(order, middle) < key)
            index = middle + 1;
        else
            end = middle;
    }
    return index;
}
