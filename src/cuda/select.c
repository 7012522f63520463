/* Chooses the walk for a job. */
#include "cuda/select.h"

enum {
    /* Rows shorter than this that are not a multiple of 16 bytes gain nothing from vector loads. */
    RAGGED_TERMS = 32,
    /* A row from this size on is worth a block, and past the next one, several. */
    BLOCK_ROW_BYTES = 16 << 10,
    SPLIT_ROW_BYTES = 256 << 10,
    /* With few outputs: past this, one block is slower than several and their scratch. */
    LONE_BLOCK_BYTES = 64 << 10,
    MAX_GRID_ROWS = 65535
};

/* The bits that the addresses of a job's operand can have. */
static uint64_t address_bits(const tsum_axis *axes, int rank, int operand) {
    uint64_t bits = 0;
    for (int a = 0; a < rank; a++) bits |= (uint64_t)axes[a].stride[operand];
    return bits;
}

bool tsum_is_aligned(const tsum_job *job, int alignment) {
    const tsum_plan *plan = &job->plan;
    uint64_t bits = (uintptr_t)job->source.x | (uintptr_t)job->source.y;
    for (int operand = TSUM_X; operand <= TSUM_Y; operand++)
        bits |= address_bits(plan->kept, plan->kept_rank, operand) |
                address_bits(plan->summed, plan->summed_rank, operand);
    return bits % (uint64_t)alignment == 0;
}

static bool suits_fast_walks(const tsum_job *job) {
    const tsum_source *source = &job->source;
    return source->type != TRUESUM_ACC && !source->mask && job->plan.summed_rank == 1 &&
           job->plan.kept_rank <= TSUM_FAST_AXES && job->plan.outputs <= INT32_MAX &&
           (tsum_is_float(source->type) || source->kind == TSUM_VALUE) &&
           tsum_is_aligned(job, tsum_type_size(source->type));
}

bool tsum_has_dense_runs(const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    const int64_t *step = plan->summed[0].stride;
    if (!suits_fast_walks(job) || step[TSUM_X] != tsum_type_size(job->source.type)) return false;
    if (!job->source.y) return true;
    if (step[TSUM_Y] != step[TSUM_X]) return false;
    uint64_t skew = (uintptr_t)job->source.x - (uintptr_t)job->source.y;
    for (int a = 0; a < plan->kept_rank; a++)
        skew |= (uint64_t)(plan->kept[a].stride[TSUM_X] - plan->kept[a].stride[TSUM_Y]);
    return skew % TSUM_VECTOR_BYTES == 0;
}

static bool suits_intervals(const tsum_job *job) {
    return tsum_is_float(job->source.type) && tsum_finish_rounds(job->finish) &&
           (!job->source.skip_nan || job->plan.terms <= UINT32_MAX) && suits_fast_walks(job);
}

static bool suits_one_block(const tsum_card *card, const tsum_job *job) {
    uint64_t row_starts = (uintptr_t)job->source.x | (uint64_t)job->plan.kept[0].stride[TSUM_X];
    return suits_intervals(job) && job->source.kind == TSUM_VALUE && !job->source.skip_nan &&
           job->plan.kept_rank == 1 && row_starts % TSUM_VECTOR_BYTES == 0 && !card->slow_fp64;
}

static bool is_short(const tsum_job *job) {
    int64_t terms = job->plan.terms;
    bool is_ragged = terms * tsum_type_size(job->source.type) % TSUM_VECTOR_BYTES != 0;
    return job->plan.kept_rank == 1 &&
           (terms <= TSUM_FEW_TERMS || (terms < RAGGED_TERMS && is_ragged));
}

tsum_selection tsum_select(const tsum_card *card, tsum_geometry preferred, const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    if (job->source.type == TRUESUM_ACC)
        return (tsum_selection){
            .walk = TSUM_WALK_MERGE,
            .grid = {.blocks = tsum_min(plan->outputs, INT32_MAX), .threads = TSUM_WARP}};
    if (job->segments.offsets) {
        bool is_dense_vector = plan->outputs == 1 && tsum_has_dense_runs(job) &&
                               suits_intervals(job) && job->source.kind == TSUM_VALUE &&
                               job->segments.count <= INT32_MAX;
        return is_dense_vector ? tsum_select_dense_segments(card, job)
                               : tsum_select_general_segments(card, job);
    }
    /* This few outputs can have a block each, all running at once. The flat walk and one_block
     * then win, as the others need a second launch. */
    bool is_few = plan->outputs <= 2 * (int64_t)card->sm_count;
    if (!is_few && is_short(job) && suits_intervals(job)) return tsum_select_short_sums(job);
    if (tsum_has_dense_runs(job)) {
        int64_t row_bytes = plan->terms * tsum_type_size(job->source.type);
        if (is_few || row_bytes >= BLOCK_ROW_BYTES) {
            if (suits_one_block(card, job) &&
                row_bytes <= (is_few ? LONE_BLOCK_BYTES : SPLIT_ROW_BYTES))
                return tsum_select_one_block(card, job);
            if (plan->outputs <= MAX_GRID_ROWS) return tsum_select_flat(card, preferred, job);
        }
        if (suits_intervals(job)) return tsum_select_rows(job);
    } else if ((plan->outputs == 1 || tsum_outputs_are_inner(plan)) && suits_intervals(job)) {
        return tsum_select_columns(card, job);
    }
    return tsum_select_general(card, job, TSUM_PASS_ALL, (tsum_chunks){0});
}
