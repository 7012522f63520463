/* The planes and the geometry of the scatter walk. */
#include "cuda/select_groups.h"

static int64_t round_terms(const tsum_job *job) {
    return tsum_min(TSUM_ROUND_TERMS, INT32_MAX / job->plan.outputs);
}

/* That of a term's lowest bit, for a term near 2^exponent. */
static int plane_of(truesum_type type, int exponent) {
    if (tsum_is_float(type)) exponent -= tsum_format_of(tsum_general_type(type)).precision - 1;
    return (exponent - tsum_digit_exponent(tsum_first_plane_digit(type))) / TSUM_PLANE_BITS;
}

static int count_planes(const tsum_job *job) {
    truesum_type type = job->source.type;
    int highest = tsum_is_float(type) ? tsum_bias(tsum_format_of(tsum_general_type(type))) : 0;
    return plane_of(type, highest) + 1 + tsum_planes_to_high_piece(type) +
           (job->plan.terms > round_terms(job) ? TSUM_CARRY_PLANES : 0);
}

tsum_plane_range tsum_usual_planes(const tsum_card *card, const tsum_job *job) {
    enum { MIN_EXPONENT = -47, MAX_EXPONENT = 32 };
    truesum_type type = job->source.type;
    int planes = count_planes(job);
    int64_t plane_bytes = job->plan.outputs * job->groups.count * (int64_t)sizeof(int64_t);
    if (!tsum_is_float(type) || job->plan.terms > round_terms(job) ||
        planes * plane_bytes <= card->l2_bytes / 2)
        return (tsum_plane_range){0, planes};
    return (tsum_plane_range){plane_of(type, MIN_EXPONENT), plane_of(type, MAX_EXPONENT) + 1};
}

bool tsum_can_scatter(const tsum_job *job, int64_t keys) {
    /* Scratch may take 64 MiB, and beyond that this much for a key and for an output. */
    enum { FREE_SCRATCH = 48 << 20, KEY_SCRATCH = 16, OUTPUT_SCRATCH = 256 };
    int64_t outputs = job->plan.outputs * job->groups.count;
    if (job->source.kind != TSUM_VALUE || tsum_finish_is_acc(job->finish) || outputs > INT32_MAX ||
        job->plan.terms >> 47)
        return false;
    int64_t cells = outputs * (count_planes(job) + 1);
    return cells <= INT32_MAX &&
           cells * (int64_t)sizeof(int64_t) <=
               FREE_SCRATCH + KEY_SCRATCH * tsum_min(keys, INT32_MAX) + OUTPUT_SCRATCH * outputs;
}

void tsum_select_scatter(const tsum_card *card, const tsum_job *job,
                         tsum_keyed_selection *selection) {
    /* By the words in a slot: as many as fit the 48 KiB that a block has without asking, and prime,
     * so that keys in even steps spread over all of them. */
    static const int slots[] = {[3] = 4007, [4] = 3001, [5] = 2399};
    int64_t buckets = job->plan.outputs * job->groups.count;
    tsum_scatter_params *params = &selection->scatter;
    params->plane_count = count_planes(job);
    tsum_plane_range usual = tsum_usual_planes(card, job);
    params->first_usual = usual.first;
    params->end_usual = usual.end;
    params->takes_unusual = false;
    params->has_counts = job->finish.kind == TSUM_DIVIDE;
    params->was_carried = false;
    params->buckets = tsum_make_divisor(buckets);
    bool may_count = params->has_counts || (job->groups.start && tsum_finish_rounds(job->finish));
    int words = 1 + tsum_slot_words(job->source.type) + may_count;
    params->slots = tsum_make_divisor(slots[words]);
    selection->table_bytes = (TSUM_TABLE_HEAD_WORDS + slots[words] * words) * (int)sizeof(uint32_t);
    selection->round_terms = round_terms(job);
    tsum_keyed_scratch *scratch = &selection->scratch;
    scratch->tallies = tsum_reserve(scratch, buckets, sizeof(uint64_t));
    scratch->planes = tsum_reserve(scratch, buckets * params->plane_count, sizeof(int64_t));
    scratch->zeroed = usual.first ? scratch->planes : scratch->bytes;
    if (!usual.first) return;
    size_t plane_bytes = (size_t)buckets * sizeof(int64_t);
    int cleared = usual.end - usual.first + tsum_planes_to_high_piece(job->source.type);
    scratch->usual_planes = scratch->planes + (size_t)usual.first * plane_bytes;
    scratch->usual_bytes = (size_t)cleared * plane_bytes;
}

tsum_grid tsum_select_round(const tsum_card *card, const tsum_job *job, int64_t first,
                            tsum_keyed_selection *selection) {
    tsum_scatter_params *params = &selection->scatter;
    int64_t terms = tsum_min(selection->round_terms, job->plan.terms - first);
    tsum_make_keyed_job(job, TSUM_SCATTER, first, terms, &params->job);
    /* One block for an SM, since each block's table ends as that many atomics in memory. */
    int64_t steps = tsum_max(tsum_ceil_div(params->job.key_space.count, TSUM_SCATTER_THREADS), 1);
    int64_t block_steps = tsum_ceil_div(steps, card->sm_count);
    params->block_keys = (uint32_t)(block_steps * TSUM_SCATTER_THREADS);
    return (tsum_grid){.blocks = tsum_ceil_div(steps, block_steps),
                       .threads = TSUM_SCATTER_THREADS,
                       .shared_bytes = selection->table_bytes};
}
