/* Chooses the walk for a job. */
#include "cuda/select.h"

/* The sizes at which one walk overtakes another, as measured on an H100. */
enum {
    BLOCK_ROW_BYTES = 4 << 10,    /* from here on a row is worth a block */
    SPLIT_ROW_BYTES = 256 << 10,  /* and from here on several */
    LONE_BLOCK_BYTES = 128 << 10, /* or from here on, if the rows are few */
    FLAT_ROW_BYTES = 16 << 10,    /* from here on the flat walk beats the general one */
    MAX_GRID_ROWS = 65535
};

static bool holds_aligned(const tsum_plan *plan, int operand, const char *data, truesum_type type) {
    uint64_t bits = (uintptr_t)data | tsum_address_bits(plan->kept, plan->kept_rank, operand) |
                    tsum_address_bits(plan->summed, plan->summed_rank, operand);
    return !data || bits % (uint64_t)tsum_type_size(type) == 0;
}

bool tsum_is_aligned(const tsum_job *job) {
    return holds_aligned(&job->plan, TSUM_X, job->source.x, job->source.type) &&
           holds_aligned(&job->plan, TSUM_Y, job->source.y, job->formula.y_type);
}

/* The other terms are left to the general walk. */
static bool has_own_kernels(const tsum_source *source) {
    return tsum_is_float(source->type) ||
           (tsum_is_integer(source->type) && source->kind == TSUM_VALUE);
}

bool tsum_has_dense_runs(const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    const int64_t *step = plan->summed[0].stride;
    int size = tsum_type_size(job->source.type);
    if (!has_own_kernels(&job->source) || tsum_has_formula(job) || job->source.mask ||
        plan->summed_rank > 1 || step[TSUM_X] != size || plan->kept_rank > TSUM_FAST_AXES ||
        !tsum_is_aligned(job))
        return false;
    if (!job->source.y) return true;
    if (step[TSUM_Y] != step[TSUM_X]) return false;
    uint64_t skew = (uintptr_t)job->source.x - (uintptr_t)job->source.y;
    for (int a = 0; a < plan->kept_rank; a++)
        skew |= (uint64_t)(plan->kept[a].stride[TSUM_X] - plan->kept[a].stride[TSUM_Y]);
    return skew % TSUM_VECTOR_BYTES == 0;
}

static bool rounds_float_values(const tsum_card *card, const tsum_job *job) {
    return tsum_is_float(job->source.type) && job->source.kind == TSUM_VALUE &&
           !tsum_has_formula(job) && tsum_finish_rounds(job->finish) && !card->slow_fp64;
}

static bool suits_dense_segments(const tsum_card *card, const tsum_job *job) {
    return job->plan.outputs == 1 && job->segments.count <= INT32_MAX &&
           rounds_float_values(card, job) && tsum_has_dense_runs(job) &&
           (!job->source.skip_nan || job->plan.terms <= UINT32_MAX);
}

static bool suits_one_block(const tsum_card *card, const tsum_job *job) {
    const tsum_source *source = &job->source;
    const int64_t *row = job->plan.kept[0].stride;
    const int64_t *step = job->plan.summed[0].stride;
    if (!rounds_float_values(card, job) || job->plan.outputs > INT32_MAX ||
        row[TSUM_OUT] != (int)row[TSUM_OUT] || job->plan.kept_rank > 1 ||
        job->plan.summed_rank > 1 || step[TSUM_X] != tsum_type_size(source->type) ||
        ((uintptr_t)source->x | (uint64_t)row[TSUM_X]) % TSUM_VECTOR_BYTES)
        return false;
    uint64_t mask_bits =
        (uintptr_t)source->mask | (uint64_t)row[TSUM_MASK] | (uint64_t)job->plan.terms;
    return !source->mask || (step[TSUM_MASK] == 1 && row[TSUM_MASK] == (int)row[TSUM_MASK] &&
                             mask_bits % (uint64_t)(TSUM_VECTOR_BYTES / step[TSUM_X]) == 0);
}

static bool has_tiled_kernels(const tsum_job *job) {
    const tsum_source *source = &job->source;
    const tsum_formula *formula = &job->formula;
    bool skips_by_other_part =
        source->skip_nan && (formula->other_part[TSUM_X] || formula->other_part[TSUM_Y]);
    if (tsum_has_formula(job))
        return tsum_is_float(source->type) && !skips_by_other_part &&
               (formula->ratio != TSUM_VARIANCE || job->finish.type != TRUESUM_F64 ||
                source->type == TRUESUM_F64);
    /* A sum of float32 products has too many bits for one double to tell how it rounds to another.
     */
    return has_own_kernels(source) && (source->type != TRUESUM_F32 || source->kind == TSUM_VALUE ||
                                       job->finish.type != TRUESUM_F64);
}

static bool suits_tiles(const tsum_card *card, const tsum_job *job) {
    /* Where FP64 is slow, float64 terms are faster in the general walk's integers, unless an output
     * has too few to pay for setting up its bins. */
    enum { MIN_BINNED_TERMS = 16 };
    const tsum_plan *plan = &job->plan;
    const tsum_source *source = &job->source;
    int64_t segments = tsum_max(job->segments.count, 1);
    if (card->slow_fp64 && source->type == TRUESUM_F64 &&
        plan->terms / segments >= MIN_BINNED_TERMS)
        return false;
    int part_axes = job->formula.cross != 0;
    return has_tiled_kernels(job) && !tsum_finish_is_acc(job->finish) &&
           plan->kept_rank <= TSUM_TILED_AXES && plan->summed_rank + part_axes <= TSUM_TILED_AXES &&
           plan->terms <= INT32_MAX >> part_axes && plan->outputs <= INT32_MAX / segments &&
           tsum_is_aligned(job);
}

/* The flat walk works hard to keep a thread's sum of these squares exact. */
static bool overfills_doubles(const tsum_source *source) {
    return source->kind == TSUM_SQUARE &&
           (source->type == TRUESUM_F64 || source->type == TRUESUM_F16);
}

static tsum_selection select_for_any_strides(const tsum_card *card, const tsum_job *job) {
    if (suits_tiles(card, job)) return tsum_select_tiles(card, job);
    return tsum_select_general(card, job, TSUM_PASS_ALL, (tsum_chunks){0});
}

tsum_selection tsum_select(const tsum_card *card, tsum_geometry preferred, const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    if (job->source.type == TRUESUM_ACC)
        return (tsum_selection){
            .walk = TSUM_WALK_MERGE,
            .grid = {.blocks = tsum_min(plan->outputs, INT32_MAX), .threads = TSUM_WARP}};
    if (job->segments.offsets) {
        if (suits_dense_segments(card, job)) return tsum_select_dense_segments(card, job);
        return tsum_add_general_chunks(select_for_any_strides(card, job), job);
    }
    /* one_block and the flat walk need no second launch, which takes 2 us. That decides a small
     * job, and one whose few outputs can have a block each, all running at once. */
    bool is_few = plan->outputs <= 2 * (int64_t)card->sm_count;
    bool is_small = plan->outputs <= 16 * (int64_t)card->sm_count;
    int64_t row_bytes = tsum_min(plan->terms, INT32_MAX) * tsum_type_size(job->source.type);
    if ((is_small || row_bytes >= BLOCK_ROW_BYTES) &&
        row_bytes <= (is_few ? LONE_BLOCK_BYTES : SPLIT_ROW_BYTES) && suits_one_block(card, job))
        return tsum_select_one_block(card, job);
    bool wants_flat = suits_tiles(card, job) ? is_few && !overfills_doubles(&job->source)
                                             : is_few || (row_bytes >= FLAT_ROW_BYTES &&
                                                          plan->outputs <= MAX_GRID_ROWS);
    if (wants_flat && tsum_has_dense_runs(job)) return tsum_select_flat(card, preferred, job);
    return select_for_any_strides(card, job);
}
