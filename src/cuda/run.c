/* Chooses the walk for a job. */
#include "cuda/walks/walks.h"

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
    if ((plan->walk != TSUM_FLAT && plan->walk != TSUM_ROWS) || !suits_fast_walks(job))
        return false;
    if (!job->source.y) return true;
    uint64_t skew = (uintptr_t)job->source.x - (uintptr_t)job->source.y;
    for (int a = 0; a < plan->kept_rank; a++)
        skew |= (uint64_t)(plan->kept[a].stride[TSUM_X] - plan->kept[a].stride[TSUM_Y]);
    return skew % TSUM_VECTOR_BYTES == 0;
}

tsum_fast_job tsum_make_fast_job(const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    tsum_fast_job fast = {.source = job->source,
                          .finish = job->finish,
                          .kept_rank = plan->kept_rank,
                          .out = job->out,
                          .terms = plan->terms,
                          .outputs = plan->outputs};
    for (int a = 0; a < plan->kept_rank; a++) fast.kept[a] = plan->kept[a];
    return fast;
}

static bool can_be_bounded(const tsum_job *job) {
    return tsum_is_float(job->source.type) && tsum_finish_rounds(job->finish) &&
           (!job->source.skip_nan || job->plan.terms <= UINT32_MAX) && suits_fast_walks(job);
}

static bool suits_one_block(const tsum_card *card, const tsum_job *job) {
    uint64_t row_starts = (uintptr_t)job->source.x | (uint64_t)job->plan.kept[0].stride[TSUM_X];
    return can_be_bounded(job) && job->source.kind == TSUM_VALUE && !job->source.skip_nan &&
           job->plan.kept_rank == 1 && row_starts % TSUM_VECTOR_BYTES == 0 && !card->slow_fp64;
}

typedef truesum_status walk(const tsum_call *call, const tsum_job *job);

static walk *walk_for_dense_runs(const tsum_card *card, const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    int64_t row_bytes = plan->terms * tsum_type_size(job->source.type);
    /* With a block each, so few outputs are one wave, and a second launch would double the time. */
    bool is_few = plan->outputs <= 2 * (int64_t)card->sm_count;
    if (!is_few && row_bytes < BLOCK_ROW_BYTES)
        return can_be_bounded(job) ? tsum_run_rows : tsum_run_general;
    if (suits_one_block(card, job) && row_bytes <= (is_few ? LONE_BLOCK_BYTES : SPLIT_ROW_BYTES))
        return tsum_run_one_block;
    if (plan->outputs <= MAX_GRID_ROWS) return tsum_run_flat;
    return can_be_bounded(job) ? tsum_run_rows : tsum_run_general;
}

static bool is_short(const tsum_card *card, const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    if (plan->kept_rank > 1 || plan->outputs <= 2 * (int64_t)card->sm_count) return false;
    return plan->terms <= TSUM_FEW_TERMS ||
           (plan->terms < RAGGED_TERMS &&
            plan->terms * tsum_type_size(job->source.type) % TSUM_VECTOR_BYTES != 0);
}

static walk *choose_walk(const tsum_card *card, const tsum_job *job) {
    if (job->source.type == TRUESUM_ACC) return tsum_run_merge;
    if (job->segments.offsets) {
        bool is_dense_vector = job->plan.walk == TSUM_FLAT && job->source.kind == TSUM_VALUE &&
                               job->segments.count <= INT32_MAX && can_be_bounded(job);
        return is_dense_vector ? tsum_run_dense_segments : tsum_run_general_segments;
    }
    if (is_short(card, job) && can_be_bounded(job)) return tsum_run_short_sums;
    if (tsum_has_dense_runs(job)) return walk_for_dense_runs(card, job);
    /* The column walk reads well only if its neighbouring threads lie close in memory. */
    bool outputs_are_inner = job->plan.kept[0].stride[TSUM_X] <= job->plan.summed[0].stride[TSUM_X];
    return outputs_are_inner && can_be_bounded(job) ? tsum_run_columns : tsum_run_general;
}

truesum_status tsum_run_job(const tsum_call *call, const tsum_job *job) {
    return choose_walk(&call->context->card, job)(call, job);
}

truesum_status tsum_check_inputs(const tsum_call *call, const tsum_job *job) {
    const tsum_source *source = &job->source;
    if (job->segments.offsets) TSUM_TRY(tsum_check_pointer(call, job->segments.offsets, "offsets"));
    if (job->plan.terms == 0) return TRUESUM_OK;
    if (source->y) TSUM_TRY(tsum_check_pointer(call, source->y, "y"));
    if (source->mask) TSUM_TRY(tsum_check_pointer(call, source->mask, "where"));
    return tsum_check_pointer(call, source->x, "x");
}

truesum_status tsum_cuda_run(const tsum_job *job, tsum_queue queue) {
    tsum_call call;
    TSUM_TRY(tsum_call_begin(queue, &call));
    truesum_status status = tsum_check_inputs(&call, job);
    if (status == TRUESUM_OK) status = tsum_check_pointer(&call, job->out, "out");
    if (status == TRUESUM_OK) status = tsum_run_job(&call, job);
    return tsum_call_end(&call, status);
}
