/* From a job with groups and a card to a walk and all its geometry. A pure function. */
#pragma once

#include "cuda/card.h"
#include "cuda/device/keyed.h"

typedef enum { TSUM_FASTER_WALK, TSUM_SCATTER, TSUM_GATHER } tsum_keyed_walk;

/* Where each array starts in the scratch. */
typedef struct {
    size_t tallies, planes;
    size_t buckets, totals, ranks, order;
    size_t parts; /* 0 if no bucket can be long */
    size_t bytes;
    size_t zeroed;       /* so many bytes at the start must be zeros */
    size_t usual_planes; /* and so must these, unless they have no bytes */
    size_t usual_bytes;
} tsum_keyed_scratch;

/* Appends an array, and returns where it starts. */
static inline size_t tsum_reserve(tsum_keyed_scratch *scratch, int64_t count, size_t size) {
    enum { ALIGNMENT = 256 };
    size_t start = scratch->bytes;
    scratch->bytes += (size_t)tsum_ceil_div(count * (int64_t)size, ALIGNMENT) * ALIGNMENT;
    return start;
}

/* The params lack only their pointers into the scratch. */
typedef struct {
    tsum_keyed_walk walk;
    tsum_keyed_scratch scratch;
    int64_t round_terms; /* scatter: the positions along the summed axis that one launch takes */
    int table_bytes;     /* scatter */
    bool bounds_short_buckets; /* gather: by intervals, and not in bins */
    tsum_grid short_grid;      /* gather */
    tsum_grid parts_grid;      /* gather */
    union {
        tsum_scatter_params scatter;
        tsum_gather_params gather;
    };
} tsum_keyed_selection;

/* `preferred` is taken if it can run the job. Fails for a job that is beyond both walks. */
truesum_status tsum_select_groups(const tsum_card *card, tsum_keyed_walk preferred,
                                  const tsum_job *job, tsum_keyed_selection *selection);

/* ---- select_gather.c ---- */

void tsum_select_gather(const tsum_card *card, const tsum_job *job,
                        tsum_keyed_selection *selection);

/* ---- select_scatter.c ---- */

typedef struct {
    int first;
    int end;
} tsum_plane_range;

/* The planes in which the first pass lets terms start: all of them, unless they are large. */
tsum_plane_range tsum_usual_planes(const tsum_card *card, const tsum_job *job);

bool tsum_can_scatter(const tsum_job *job, int64_t keys);
void tsum_select_scatter(const tsum_card *card, const tsum_job *job,
                         tsum_keyed_selection *selection);

/* Points the params at the round that starts at position `first`, and gives its grid. */
tsum_grid tsum_select_round(const tsum_card *card, const tsum_job *job, int64_t first,
                            tsum_keyed_selection *selection);

/* ---- select_buckets.c ---- */

/* Whether a kept axis is part of the width, and not of the buckets. */
static inline bool tsum_is_width(const tsum_job *job, tsum_keyed_walk walk, int axis) {
    return walk == TSUM_GATHER && job->plan.group_strides[axis].keys == 0;
}

/* For `terms` positions along the summed axis, from `first` on. Every count must be below 2^31. */
void tsum_make_keyed_job(const tsum_job *job, tsum_keyed_walk walk, int64_t first, int64_t terms,
                         tsum_keyed_job *keyed);
