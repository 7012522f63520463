#include "cpu/cut.h"

enum { RUN_MULTIPLE = 64 }; /* a chunk of a run is whole steps of every loop */

static void list_offsets(const tsum_cut *cut) {
    for (int k = 0; k < TSUM_OPERANDS; k++) {
        int64_t *list = cut->offsets->of[k];
        int count = 1;
        list[0] = 0;
        for (int a = cut->has_run; a <= cut->axis; a++) {
            int end = count * (a == cut->axis ? cut->chunk : (int)cut->axes[a].size);
            int64_t stride = cut->axes[a].stride[k];
            if (count == 1)
                for (int i = 1; i < end; i++) list[i] = i * stride;
            else
                for (int i = count; i < end; i++) list[i] = list[i - count] + stride;
            count = end;
        }
    }
}

/* The chunks are made about equal, so that the last is no scrap. */
static int choose_chunk(int64_t length, int64_t limit, bool is_run) {
    if (length <= limit) return (int)length;
    int64_t multiple = is_run && limit >= RUN_MULTIPLE ? RUN_MULTIPLE : 1;
    int64_t chunks = tsum_ceil_div(length, limit - limit % multiple);
    return (int)(tsum_ceil_div(tsum_ceil_div(length, chunks), multiple) * multiple);
}

static int make_cut(tsum_cut *cut, bool has_run, int64_t limit, tsum_offsets *room) {
    cut->has_run = has_run;
    cut->offsets = room;
    cut->boxes = 0;
    if (cut->positions == 0) return 1;
    int64_t run = cut->has_run ? tsum_min(cut->axes[0].size, limit) : 1;
    limit = tsum_min(limit, run * TSUM_PANEL);
    cut->inner = 1;
    for (cut->axis = 0; cut->axis + 1 < cut->rank; cut->axis++) {
        if (cut->inner * cut->axes[cut->axis].size > limit) break;
        cut->inner *= (int)cut->axes[cut->axis].size;
    }
    cut->length = cut->rank == 1 ? cut->positions : cut->axes[cut->axis].size;
    cut->chunk = choose_chunk(cut->length, limit / cut->inner, cut->has_run && cut->axis == 0);
    cut->boxes = cut->chunks = tsum_ceil_div(cut->length, cut->chunk);
    for (int a = cut->axis + 1; a < cut->rank; a++) cut->boxes *= cut->axes[a].size;
    list_offsets(cut);
    return cut->inner * cut->chunk;
}

int tsum_cut_outputs(tsum_cut *cut, const tsum_plan *plan, bool has_run, int64_t limit,
                     tsum_offsets *room) {
    cut->axes = plan->kept;
    cut->rank = plan->kept_rank;
    cut->positions = plan->outputs;
    return make_cut(cut, has_run, limit, room);
}

int tsum_cut_terms(tsum_cut *cut, const tsum_plan *plan, int64_t terms, bool has_run, int64_t limit,
                   tsum_offsets *room) {
    cut->axes = plan->summed;
    cut->rank = plan->summed_rank;
    cut->positions = terms;
    return make_cut(cut, has_run, limit, room);
}

tsum_place tsum_place_in_box(const tsum_cut *cut, const tsum_box *box, int index) {
    tsum_place place = box->origin;
    for (int k = 0; k < TSUM_OPERANDS; k++)
        place.at[k] +=
            cut->offsets->of[k][index / box->width] + index % box->width * cut->axes[0].stride[k];
    return place;
}
