/* The places in a table where a section may start, found by the running sum there. The rows from
 * such a place on add up to x exactly when the sum has grown by x, so one look-up tells whether a
 * number is the sum of any section above it. */
#pragma once

#include "cli/text/residue.h"

enum { TSUM_MAX_SECTIONS = 4096 };

typedef struct {
    tsum_residue sum;
    int64_t terms; /* that are not zero */
} tsum_running_sum;

/* A ring of the latest starts, numbered from 1, and chained by the low bits of their sums. */
typedef struct {
    int64_t count;
    int64_t latest[TSUM_MAX_SECTIONS];
    struct {
        tsum_running_sum at;
        int64_t earlier;
    } ring[TSUM_MAX_SECTIONS];
} tsum_sections;

/* Looks at the table's own start, and the `reach` latest others. Returns NULL if none has the sum.
 */
static inline const tsum_running_sum *tsum_find_section(const tsum_sections *sections,
                                                        tsum_residue sum, int reach) {
    static const tsum_running_sum top = {0, 0};
    if (sum == 0) return &top;
    if (sections->count == 0) return NULL;
    for (int64_t n = sections->latest[sum % TSUM_MAX_SECTIONS]; n && n > sections->count - reach;
         n = sections->ring[n % TSUM_MAX_SECTIONS].earlier)
        if (sections->ring[n % TSUM_MAX_SECTIONS].at.sum == sum)
            return &sections->ring[n % TSUM_MAX_SECTIONS].at;
    return NULL;
}

static inline void tsum_add_section(tsum_sections *sections, tsum_running_sum at) {
    if (tsum_find_section(sections, at.sum, 1)) return;
    int64_t n = ++sections->count;
    int64_t *latest = &sections->latest[at.sum % TSUM_MAX_SECTIONS];
    sections->ring[n % TSUM_MAX_SECTIONS].at = at;
    sections->ring[n % TSUM_MAX_SECTIONS].earlier = *latest;
    *latest = n;
}
