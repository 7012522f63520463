#include "cli/sums/bins.h"

#include <stdlib.h>
#include <string.h>

#include "cli/message.h"

void tsum_bins_reach(tsum_bins *bins, int place) {
    if (bins->count == 0) {
        *bins = (tsum_bins){.lowest = place, .count = 1};
        return;
    }
    /* With some room to spare, a long run of ever larger numbers is not copied at each step. */
    place += place < bins->lowest ? -bins->count / 8 : bins->count / 8;
    int lowest = (int)tsum_min(bins->lowest, place);
    int count = (int)tsum_max(bins->lowest + bins->count, place + 1) - lowest;
    tsum_bin *many = tsum_allocate((size_t)count, sizeof *many);
    memcpy(many + (bins->lowest - lowest), bins->count > 1 ? bins->many : &bins->one,
           (size_t)bins->count * sizeof *many);
    tsum_bins_free(bins);
    bins->many = many;
    bins->lowest = lowest;
    bins->count = count;
}

void tsum_bins_merge(tsum_bins *bins, const tsum_bins *other) {
    for (int i = 0; i < other->count; i++)
        if (tsum_bin_at(other, i)) *tsum_bin_for(bins, other->lowest + i) += tsum_bin_at(other, i);
}

void tsum_bins_free(tsum_bins *bins) {
    if (bins->count > 1) free(bins->many);
    *bins = (tsum_bins){.count = 0};
}
