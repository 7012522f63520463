/* Runs a job: selects its walk, finds it scratch, and queues its passes. */
#include "cuda/tuning.h"
#include "cuda/walks/walks.h"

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

static truesum_status queue_passes(const tsum_call *call, const tsum_job *job,
                                   const tsum_selection *first, const tsum_selection *last,
                                   char *scratch) {
    static tsum_launcher *const launchers[] = {
        [TSUM_WALK_FLAT] = tsum_launch_flat,
        [TSUM_WALK_ONE_BLOCK] = tsum_launch_one_block,
        [TSUM_WALK_RUNS] = tsum_launch_tiles,
        [TSUM_WALK_COLUMNS] = tsum_launch_tiles,
        [TSUM_WALK_SHORT_SEGMENTS] = tsum_launch_segments,
        [TSUM_WALK_BLOCK_SEGMENTS] = tsum_launch_segments,
        [TSUM_WALK_GENERAL] = tsum_launch_general,
        [TSUM_WALK_MERGE] = tsum_launch_merge,
    };
    tsum_scratch_map space = {(tsum_flags *)scratch, first->chunks, NULL};
    if (scratch) {
        space.chunks.long_segments = (int64_t *)(scratch + TSUM_FLAGS_BYTES);
        space.work = (char *)space.chunks.long_segments + tsum_table_bytes(first->chunks);
    }
    TSUM_TRY(launchers[first->walk](call, job, first, &space));
    return first->needs_last_pass ? tsum_launch_general(call, job, last, &space) : TRUESUM_OK;
}

truesum_status tsum_run_job(const tsum_call *call, const tsum_job *job) {
    const tsum_card *card = &call->context->card;
    int64_t terms = tsum_min(job->plan.terms * job->plan.outputs, (int64_t)1 << 48);
    int64_t bytes = terms * tsum_type_size(job->source.type) * (job->source.y ? 2 : 1);
    tsum_selection first = tsum_select(card, tsum_preferred_geometry(card, bytes), job);
    tsum_selection last = {0};
    if (first.needs_last_pass)
        last = tsum_select_general(card, job, TSUM_PASS_LAST, first.chunks);
    else if (first.work_bytes == 0)
        return queue_passes(call, job, &first, &last, NULL);

    size_t work_bytes = first.work_bytes > last.work_bytes ? first.work_bytes : last.work_bytes;
    tsum_scratch scratch;
    TSUM_TRY(tsum_scratch_acquire(
        call, TSUM_FLAGS_BYTES + tsum_table_bytes(first.chunks) + work_bytes, &scratch));
    return tsum_scratch_release(call, &scratch,
                                queue_passes(call, job, &first, &last, scratch.memory));
}

truesum_status tsum_resolve_inputs(const tsum_call *call, tsum_job *job) {
    tsum_source *source = &job->source;
    if (job->segments.offsets)
        TSUM_TRY(tsum_resolve_pointer(call, &job->segments.offsets, "offsets"));
    if (job->plan.terms == 0) return TRUESUM_OK;
    if (job->groups.type) TSUM_TRY(tsum_resolve_pointer(call, &job->groups.keys, "keys"));
    if (source->y) TSUM_TRY(tsum_resolve_pointer(call, &source->y, "y"));
    if (source->mask) TSUM_TRY(tsum_resolve_pointer(call, &source->mask, "where"));
    return tsum_resolve_pointer(call, &source->x, "x");
}

static truesum_status resolve_and_run(const tsum_call *call, tsum_job *job) {
    TSUM_TRY(tsum_resolve_inputs(call, job));
    TSUM_TRY(tsum_resolve_pointer(call, &job->out, "out"));
    if (job->groups.start) TSUM_TRY(tsum_resolve_pointer(call, &job->groups.start, "the target"));
    return job->groups.type ? tsum_run_groups(call, job) : tsum_run_job(call, job);
}

truesum_status tsum_cuda_run(tsum_job *job, tsum_queue queue) {
    tsum_call call;
    TSUM_TRY(tsum_call_begin(queue, &call));
    return tsum_call_end(&call, resolve_and_run(&call, job));
}
