/* Chooses between scattering and gathering. */
#include "cuda/select_groups.h"

#include "core/error.h"

/* How many there are of each, if the job is gathered. */
typedef struct {
    int64_t keys;
    int64_t buckets;
    int64_t width;
} census;

static census take_census(const tsum_job *job) {
    int64_t width = 1;
    for (int a = 0; a < job->plan.kept_rank; a++)
        if (tsum_is_width(job, TSUM_GATHER, a)) width *= job->plan.kept[a].size;
    int64_t keyed = job->plan.outputs / width;
    return (census){job->plan.terms * keyed, job->groups.count * keyed, width};
}

static bool can_gather(census all) {
    return all.keys <= INT32_MAX && all.buckets <= INT32_MAX && all.width <= INT32_MAX;
}

/* By the picoseconds that each step takes on an H100. */
static bool scatters_faster(const tsum_card *card, const tsum_job *job, census all) {
    enum { TABLE_BUCKETS = 2048 };
    const double add = 5, atomic_sector = 8, cleared_word = 6;
    const double more_launches = 6e6, sorted_key = 65, read_byte = 0.4, read_sector = 20;
    truesum_type type = job->source.type;
    double outputs = (double)all.buckets * (double)all.width;
    double terms = (double)all.keys * (double)all.width;
    /* Terms of one key that are neighbours in memory share their sectors. */
    const tsum_axis *inner = &job->plan.kept[0];
    bool is_dense =
        tsum_is_width(job, TSUM_GATHER, 0) && inner->stride[TSUM_X] == tsum_type_size(type);
    double sectors = terms / (is_dense ? (double)inner->size : 1);

    tsum_plane_range usual = tsum_usual_planes(card, job);
    double adds = terms * add + (outputs > TABLE_BUCKETS ? sectors * atomic_sector : 0);
    double scatter = adds * (tsum_planes_to_high_piece(type) ? 2 : 1) +
                     outputs * (usual.end - usual.first) * cleared_word;
    double gather = more_launches + (double)all.keys * sorted_key +
                    terms * tsum_type_size(type) * read_byte + sectors * read_sector;
    return scatter < gather;
}

truesum_status tsum_select_groups(const tsum_card *card, tsum_keyed_walk preferred,
                                  const tsum_job *job, tsum_keyed_selection *selection) {
    if (job->plan.kept_rank >= TSUM_SPACE_AXES)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "beside that of the keys, the input has %d axes that cannot be merged, "
                         "and a GPU takes up to %d",
                         job->plan.kept_rank, TSUM_SPACE_AXES - 1);
    census all = take_census(job);
    bool scatters = tsum_can_scatter(job, all.keys);
    if (!scatters && !can_gather(all))
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "a GPU takes fewer than 2^31 keys, groups and outputs to a group for this "
                         "sum; split the input");
    if (scatters && can_gather(all))
        scatters = preferred ? preferred == TSUM_SCATTER : scatters_faster(card, job, all);
    selection->walk = scatters ? TSUM_SCATTER : TSUM_GATHER;
    selection->scratch = (tsum_keyed_scratch){0};
    tsum_reserve(&selection->scratch, 1, sizeof(tsum_keyed_flags));
    if (scatters)
        tsum_select_scatter(card, job, selection);
    else
        tsum_select_gather(card, job, selection);
    return TRUESUM_OK;
}
