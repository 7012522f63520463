/* Cuts a job into the pieces that the tiled walks read: see device/tiling.h. */
#include "cuda/select.h"

enum {
    /* Shorter runs would leave most of each vector unused. Nor do 8-byte elements gain enough. */
    MIN_RAGGED_BYTES = 24,
    MAX_FOLDED_LINE = 32
};

tsum_pairing tsum_choose_pairing(const tsum_job *job) {
    if (job->formula.ratio == TSUM_VARIANCE) return TSUM_DEVIATIONS;
    if (job->source.kind != TSUM_PRODUCT || !tsum_has_formula(job)) return TSUM_UNPAIRED;
    bool is_narrow = tsum_fits_float(job->source.type) && tsum_fits_float(job->formula.y_type) &&
                     tsum_fits_float(job->finish.type);
    return is_narrow ? TSUM_NARROW_WEIGHTS : TSUM_WIDE_WEIGHTS;
}

/* Weights may have any type, so they are read one by one, at any strides. */
static bool is_read_singly(const tsum_job *job, int operand) {
    return operand == TSUM_Y && job->source.kind == TSUM_PRODUCT && tsum_choose_pairing(job);
}

/* Several outputs' pairs of sums leave registers for only one weight between them. */
static bool suits_columns(const tsum_job *job, const tsum_axis *line) {
    return !is_read_singly(job, TSUM_Y) || line->stride[TSUM_Y] == 0;
}

static int element_bytes(const tsum_source *source, int operand) {
    return operand == TSUM_MASK ? 1 : tsum_type_size(source->type);
}

static uintptr_t address_of(const tsum_source *source, int operand) {
    return (uintptr_t)(operand == TSUM_X   ? source->x
                       : operand == TSUM_Y ? source->y
                                           : source->mask);
}

/* Whether x steps by one element, and each other input by one or not at all. The parts of a
 * complex product are a piece each. */
static bool is_dense(const tsum_job *job, const tsum_axis *axis) {
    const tsum_source *source = &job->source;
    if (job->formula.cross) return false;
    for (int k = TSUM_Y; k < TSUM_OUT; k++)
        if (axis->stride[k] && axis->stride[k] != element_bytes(source, k) &&
            !is_read_singly(job, k))
            return false;
    return axis->stride[TSUM_X] == element_bytes(source, TSUM_X);
}

/* The bits that an operand's address can have where a line along `axis` starts. Steps along
 * `also_within`, unless it is NULL, stay within a line too. */
static uint64_t line_starts(const tsum_plan *plan, uintptr_t address, int operand,
                            const tsum_axis *axis, const tsum_axis *also_within) {
    for (int a = 0; a < plan->kept_rank + plan->summed_rank; a++) {
        const tsum_axis *other =
            a < plan->kept_rank ? &plan->kept[a] : &plan->summed[a - plan->kept_rank];
        if (other != axis && other != also_within && other->size > 1)
            address |= (uint64_t)other->stride[operand];
    }
    return address;
}

static bool lines_are_aligned(const tsum_job *job, const tsum_axis *axis,
                              const tsum_axis *also_within, int elements) {
    for (int k = 0; k < TSUM_OUT; k++) {
        if (is_read_singly(job, k)) continue;
        uint64_t starts =
            line_starts(&job->plan, address_of(&job->source, k), k, axis, also_within);
        if (axis->stride[k] && (starts & (uint64_t)(elements * axis->stride[k] - 1))) return false;
    }
    return true;
}

/* Vectors may overhang a run only if they cut x, y and the mask at the same elements, and so stay
 * within y and the mask whenever they stay within x. */
static bool can_overhang(const tsum_job *job, int elements) {
    const tsum_plan *plan = &job->plan;
    uint64_t size = (uint64_t)element_bytes(&job->source, TSUM_X);
    for (int k = TSUM_Y; k < TSUM_OUT; k++) {
        int64_t step = plan->summed[0].stride[k];
        if (!step || is_read_singly(job, k)) continue;
        if ((address_of(&job->source, k) / (uint64_t)step -
             address_of(&job->source, TSUM_X) / size) &
            (uint64_t)(elements - 1))
            return false;
        for (int a = 0; a < plan->kept_rank + plan->summed_rank; a++) {
            const tsum_axis *axis =
                a < plan->kept_rank ? &plan->kept[a] : &plan->summed[a - plan->kept_rank];
            if (axis->stride[k] != axis->stride[TSUM_X] / (int64_t)size * step) return false;
        }
    }
    return plan->summed[0].size * (int64_t)size >= MIN_RAGGED_BYTES && size < sizeof(double);
}

static int64_t extent_of_x(const tsum_axis *axes, int rank) {
    int64_t extent = 0;
    for (int a = 0; a < rank; a++) extent += (axes[a].size - 1) * axes[a].stride[TSUM_X];
    return extent;
}

/* Makes each step along the axis `factor` of its present ones. */
static void coarsen(tsum_axis *axis, int64_t size, int64_t factor) {
    axis->size = size;
    for (int k = 0; k < TSUM_OPERANDS; k++) axis->stride[k] *= factor;
}

static void set_piece_axis(tsum_tiling *tiling, const tsum_axis *axis, int64_t spacing) {
    tiling->piece_axis_length = (uint32_t)axis->size;
    for (int k = 0; k < TSUM_OPERANDS; k++) tiling->element_step[k] = axis->stride[k] * spacing;
}

/* Where it cannot, each piece stays one element. */
static void cut_runs_into_vectors(const tsum_job *job, tsum_cut *cut, tsum_tiling *tiling) {
    const tsum_plan *plan = &job->plan;
    const tsum_axis *run = &plan->summed[0];
    int size = tsum_type_size(job->source.type);
    int elements = tsum_piece_elements(false, true, size);
    if (job->segments.offsets || !is_dense(job, run)) return;
    bool is_aligned = lines_are_aligned(job, run, NULL, elements);
    bool is_ragged = !is_aligned || (run->size & (elements - 1));
    if (is_ragged && !can_overhang(job, elements)) return;
    set_piece_axis(tiling, run, 1);
    coarsen(&cut->summed[0], tsum_ceil_div(run->size + (is_aligned ? 0 : elements - 1), elements),
            elements);
    tiling->is_ragged = is_ragged;
    tiling->last_vector = extent_of_x(plan->kept, plan->kept_rank) +
                          extent_of_x(plan->summed, plan->summed_rank) + size - TSUM_VECTOR_BYTES;
    tiling->is_vector = true;
}

/* How many lines of a few columns, which follow each other in memory, make whole vectors; or 0. */
static int count_folds(const tsum_job *job, int elements) {
    const tsum_axis *line = &job->plan.kept[0];
    const tsum_axis *next = &job->plan.summed[0];
    int folds = line->size * 2 % elements ? 4 : 2;
    /* The copies of a column would each deviate from a term of their own. */
    if (tsum_choose_pairing(job) == TSUM_DEVIATIONS) return 0;
    for (int k = 0; k < TSUM_OUT; k++)
        if (next->stride[k] != line->size * line->stride[k]) return 0;
    bool fits = !job->segments.offsets && line->size <= MAX_FOLDED_LINE && next->size % folds == 0;
    return fits && lines_are_aligned(job, line, next, elements) ? folds : 0;
}

static bool cut_columns_into_vectors(const tsum_job *job, tsum_cut *cut, tsum_tiling *tiling) {
    const tsum_axis *line = &job->plan.kept[0];
    int size = tsum_type_size(job->source.type);
    int elements = tsum_piece_elements(true, true, size);
    if (!is_dense(job, line) || !suits_columns(job, line)) return false;
    int folds = line->size % elements ? count_folds(job, elements)
                                      : lines_are_aligned(job, line, NULL, elements);
    if (!folds) return false;
    set_piece_axis(tiling, line, 1);
    coarsen(&cut->kept[0], line->size * folds / elements, elements);
    coarsen(&cut->summed[0], cut->summed[0].size / folds, folds);
    uint64_t out_starts = line_starts(
        &job->plan, (uintptr_t)job->out | (uint64_t)job->segments.out_stride, TSUM_OUT, line, NULL);
    int out_size = tsum_type_size(job->finish.type);
    tiling->stores_vectors =
        folds == 1 && line->stride[TSUM_OUT] == out_size &&
        out_starts % (uint64_t)tsum_min(elements * out_size, TSUM_VECTOR_BYTES) == 0;
    tiling->folds = folds;
    tiling->is_vector = true;
    return true;
}

/* Along the innermost kept axis that leaves few of the pieces' elements unused. */
static bool cut_columns_into_singles(const tsum_job *job, tsum_cut *cut, tsum_tiling *tiling) {
    int elements = tsum_piece_elements(true, false, tsum_type_size(job->source.type));
    for (int a = 0; a < job->plan.kept_rank; a++) {
        const tsum_axis *line = &job->plan.kept[a];
        int64_t pieces = tsum_ceil_div(line->size, elements);
        if (4 * line->size < 3 * pieces * elements || !suits_columns(job, line)) continue;
        set_piece_axis(tiling, line, pieces);
        tiling->piece_axis = a;
        cut->kept[a].size = pieces;
        return true;
    }
    return false;
}

/* Returns whether the pieces are those of `columns`. Its threads have more loads in flight for each
 * output, which short sums need, and spend less on each load, which narrow elements, weights and
 * large arrays need. Elsewhere the four times as many threads of `runs` win. */
static bool choose_pieces(const tsum_card *card, const tsum_job *job, tsum_cut *cut,
                          tsum_tiling *tiling) {
    enum { MANY_OUTPUTS_PER_SM = 1024, SHORT_COLUMN = 16, SHORT_ROW = 4 };
    const tsum_plan *plan = &job->plan;
    int64_t segments = tsum_max(job->segments.count, 1);
    int64_t elements = plan->outputs * plan->terms;
    bool is_many = plan->outputs * segments >= (int64_t)card->sm_count * MANY_OUTPUTS_PER_SM;
    if (tsum_outputs_are_inner(plan)) {
        bool wants_columns = (is_many && plan->terms / segments <= SHORT_COLUMN) ||
                             is_read_singly(job, TSUM_Y) || tsum_type_size(job->source.type) == 1;
        return ((wants_columns || elements >= card->l2_bytes / 2) &&
                cut_columns_into_vectors(job, cut, tiling)) ||
               ((wants_columns || elements / 4 >= card->l2_bytes) &&
                cut_columns_into_singles(job, cut, tiling));
    }
    if (is_many && plan->terms <= SHORT_ROW && cut_columns_into_singles(job, cut, tiling))
        return true;
    cut_runs_into_vectors(job, cut, tiling);
    return false;
}

static bool has_usual_finish(const tsum_job *job) {
    const tsum_finish *finish = &job->finish;
    int size = tsum_type_size(finish->type);
    uint64_t starts = line_starts(
        &job->plan, (uintptr_t)job->out | (uint64_t)job->segments.out_stride, TSUM_OUT, NULL, NULL);
    truesum_type usual = tsum_usual_result(job->source.type, tsum_choose_pairing(job));
    return !finish->negate && starts % (uint64_t)size == 0 &&
           (finish->kind == TSUM_WRAP ? size == sizeof(uint64_t) : finish->type == usual);
}

void tsum_cut_into_pieces(const tsum_card *card, const tsum_job *job, tsum_cut *cut,
                          tsum_tiling *tiling) {
    const tsum_plan *plan = &job->plan;
    for (int a = 0; a < plan->kept_rank; a++) cut->kept[a] = plan->kept[a];
    for (int a = 0; a < plan->summed_rank; a++) cut->summed[a] = plan->summed[a];
    cut->is_columns = choose_pieces(card, job, cut, tiling);

    tiling->has_usual_finish = has_usual_finish(job);

    int64_t groups = 1;
    tiling->kept_rank = plan->kept_rank;
    for (int a = 0; a < plan->kept_rank; a++) {
        tiling->kept[a].size = tsum_make_divisor(cut->kept[a].size);
        for (int k = 0; k < TSUM_OPERANDS; k++) tiling->kept[a].stride[k] = cut->kept[a].stride[k];
        groups *= cut->kept[a].size;
    }
    tiling->segment_groups = tsum_make_divisor(groups);
    tiling->groups = (uint32_t)(groups * tsum_max(job->segments.count, 1));

    int64_t pieces = 1;
    tiling->summed_rank = plan->summed_rank;
    for (int a = 0; a < plan->summed_rank; a++) {
        const tsum_axis *axis = &cut->summed[a];
        tiling->summed[a].size = tsum_make_divisor(pieces);
        /* A step along this axis also undoes a whole pass along the one within it. */
        for (int k = 0; k < TSUM_OUT; k++)
            tiling->summed[a].stride[k] =
                axis->stride[k] - (a ? axis[-1].size * axis[-1].stride[k] : 0);
        pieces *= axis->size;
    }
    /* A ragged run needs its length here, even if it is the only one. */
    if (plan->summed_rank == 1) tiling->summed[1].size = tsum_make_divisor(pieces);
    tiling->pieces = (uint32_t)pieces;
}
