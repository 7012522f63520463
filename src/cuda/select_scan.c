#include "cuda/select_scan.h"

#include <stdlib.h>

enum { DIGIT_MEMORY = 40 << 10, EXACT_PIECE_TERMS = 256 };

static bool has_outputs_at_multiples(const tsum_job *job, int bytes) {
    const tsum_plan *plan = &job->plan;
    uint64_t bits = (uintptr_t)job->out | tsum_address_bits(plan->kept, plan->kept_rank, TSUM_OUT);
    return bits % (uint64_t)bytes == 0;
}

static bool is_regular(const tsum_job *job) {
    int out_size = tsum_type_size(job->finish.type);
    return job->plan.summed_rank == 1 && !job->source.mask && !job->formula.other_part[TSUM_X] &&
           tsum_is_aligned(job) && has_outputs_at_multiples(job, out_size) &&
           job->plan.summed[0].stride[TSUM_OUT] % out_size == 0;
}

static bool has_own_kernel(const tsum_scan_job *scan) {
    const tsum_job *job = &scan->job;
    return tsum_is_float(job->source.type) && job->finish.type == job->source.type &&
           !job->finish.negate && scan->start.count == 0;
}

static bool is_plain(const tsum_job *job, truesum_type type) {
    const int64_t *stride = job->plan.summed[0].stride;
    int size = tsum_type_size(type);
    bool has_type = tsum_is_float(type) ? job->source.type == type && job->finish.type == type
                                        : tsum_type_size(job->source.type) == size &&
                                              tsum_type_size(job->finish.type) == size;
    return has_type && stride[TSUM_X] == size && stride[TSUM_OUT] == size &&
           !job->source.skip_nan && !job->finish.negate;
}

static int choose_skew_mask(const tsum_job *job, int strip_terms) {
    enum { LEAST_STRIPS = 4 };
    int size = tsum_type_size(job->finish.type);
    if (job->plan.summed[0].stride[TSUM_OUT] != size ||
        job->plan.terms < (int64_t)LEAST_STRIPS * strip_terms ||
        has_outputs_at_multiples(job, TSUM_VECTOR_BYTES))
        return 0;
    return (int)tsum_min(TSUM_SECTOR_BYTES / size, strip_terms) - 1;
}

/* With accumulators, one more digit at the bottom stands for all that lie under it. */
static tsum_range choose_digits(truesum_type type, const tsum_scan_prelude *start) {
    tsum_range range = tsum_range_of(type, TSUM_VALUE);
    if (start->type != TRUESUM_ACC || start->count == 0) return range;
    range.first_digit--;
    range.words = TSUM_DIGITS - range.first_digit;
    return range;
}

/* Unlike a sum's, a scan's strides may be negative. */
static bool lines_are_inner(const tsum_plan *plan) {
    return plan->outputs > 1 &&
           llabs(plan->kept[0].stride[TSUM_X]) <= llabs(plan->summed[0].stride[TSUM_X]);
}

/* What a tier is to divide up. */
typedef struct {
    const tsum_plan *plan;
    int64_t strips; /* of each line */
    int strip_terms;
    int64_t wave;      /* the blocks that the card runs at once */
    int threads;       /* in a block */
    int member_strips; /* that a line must have for each member of its team, if lines are many */
    bool may_cut;
    int64_t cached_tiles; /* 0, or so many tiles that a wave of them stays in the cache */
} scan_work;

/* A team within a warp needs no barriers, so it is larger only where the lines are few. */
static int choose_depth_bits(const scan_work *work, int spacing_bits) {
    int bits = tsum_bits_for(work->strips / work->member_strips, TSUM_WARP_BITS - spacing_bits);
    while (bits > 2 && 5 * (tsum_ceil_div(work->strips, 1 << bits) << bits) > 6 * work->strips)
        bits--;
    while (2 << (spacing_bits + bits) <= work->threads && work->strips > 1 << bits &&
           work->plan->outputs < 2 * work->wave * work->threads >> bits)
        bits++;
    return bits;
}

/* Chunks cost a second reading, so lines are cut only if most of the card would idle. Short ones
 * are read again from the cache, but only a whole block looks back far enough to keep them going.
 */
static tsum_scan_tier divide(const scan_work *work) {
    enum { MOST_UNCUT_TILES = 4, LEAST_CHUNKS = 3 };
    const tsum_plan *plan = work->plan;
    tsum_scan_layout layout = {0};
    if (lines_are_inner(plan))
        layout.spacing_bits = tsum_bits_for(plan->kept[0].size, TSUM_WARP_BITS);
    layout.depth_bits = choose_depth_bits(work, layout.spacing_bits);
    layout.groups = tsum_ceil_div(plan->outputs, work->threads >> layout.depth_bits);

    int64_t tiles = tsum_ceil_div(work->strips, 1 << layout.depth_bits);
    int64_t chunks = work->wave / layout.groups;
    if (!work->may_cut || tiles <= MOST_UNCUT_TILES || chunks < LEAST_CHUNKS) chunks = 1;
    int64_t chunk_tiles = tsum_ceil_div(tiles, chunks);
    if (chunks > 1 && work->cached_tiles && layout.depth_bits == TSUM_TILE_BITS)
        chunk_tiles = tsum_min(chunk_tiles, work->cached_tiles);
    layout.chunks = (int)tsum_ceil_div(tiles, chunk_tiles);
    layout.chunk_terms = chunk_tiles * work->strip_terms << layout.depth_bits;
    int64_t blocks = layout.groups * layout.chunks;
    return (tsum_scan_tier){.layout = layout, .grid = {.blocks = blocks, .threads = work->threads}};
}

/* A stage is as long as leaves an SM four blocks, unless that would leave SMs idle. Where lines are
 * many, a block takes all the stages of one. */
static tsum_scan_tier stage(const tsum_card *card, const tsum_job *job, int skew_mask) {
    enum { TILE_BYTES = TSUM_TILE_THREADS * TSUM_VECTOR_BYTES, MOST_TILES = 11, MANY_WAVES = 2 };
    int64_t lines = job->plan.outputs;
    int tile_terms = TILE_BYTES / tsum_type_size(job->source.type);
    int64_t tiles = tsum_ceil_div(job->plan.terms + skew_mask, tile_terms);
    int64_t stages = tsum_ceil_div(tiles, MOST_TILES);
    if (stages > 1) stages = tsum_max(stages, card->sm_count / lines);
    int stage_tiles = (int)tsum_ceil_div(tiles, stages) | 1;
    stages = tsum_ceil_div(tiles, stage_tiles);
    bool is_cut = lines < (int64_t)card->sm_count * TSUM_STAGED_BLOCKS_PER_SM * MANY_WAVES;
    tsum_scan_layout layout = {.depth_bits = TSUM_TILE_BITS,
                               .groups = lines,
                               .chunks = is_cut ? (int)stages : 1,
                               .chunk_terms = (is_cut ? 1 : stages) * stage_tiles * tile_terms,
                               .stage_vectors = stage_tiles};
    tsum_grid grid = {.blocks = lines * layout.chunks,
                      .threads = TSUM_TILE_THREADS,
                      .shared_bytes = stage_tiles * TILE_BYTES};
    return (tsum_scan_tier){.layout = layout, .grid = grid};
}

static tsum_scan_tier give_threads_lines(const tsum_plan *plan, int skew_mask) {
    int64_t groups = tsum_ceil_div(plan->outputs, TSUM_TILE_THREADS);
    return (tsum_scan_tier){
        .layout = {.groups = groups, .chunks = 1, .chunk_terms = plan->terms + skew_mask},
        .grid = {.blocks = groups, .threads = TSUM_TILE_THREADS}};
}

/* `selection` has the layout that strips would take. */
static tsum_scan_walk choose_walk(const tsum_card *card, const tsum_job *job,
                                  const tsum_scan_selection *selection) {
    enum { STAGED_BYTES = 16 << 10, LINES_PER_SM = 1024, SHORT_LINE = 8 };
    const tsum_scan_layout *layout = &selection->fast.layout;
    if (selection->takes_any || job->source.skip_nan) return TSUM_SCAN_STRIPS;
    if (lines_are_inner(&job->plan)) {
        bool are_many = job->plan.outputs >= (int64_t)card->sm_count * LINES_PER_SM;
        return are_many || job->plan.terms <= SHORT_LINE ? TSUM_SCAN_LINES : TSUM_SCAN_STRIPS;
    }
    bool is_long = job->plan.terms >= STAGED_BYTES / tsum_type_size(selection->type) ||
                   layout->depth_bits == TSUM_TILE_BITS;
    return selection->is_plain && is_long ? TSUM_SCAN_STAGES : TSUM_SCAN_STRIPS;
}

tsum_scan_selection tsum_select_scan(const tsum_card *card, const tsum_scan_job *scan) {
    const tsum_job *job = &scan->job;
    tsum_scan_selection selection = {.is_regular = is_regular(job)};
    selection.takes_any = !selection.is_regular || !has_own_kernel(scan);
    truesum_type widest = job->finish.kind == TSUM_WRAP ? TRUESUM_U64 : TRUESUM_F64;
    selection.type = selection.takes_any ? widest : job->source.type;
    int strip_terms = tsum_strip_terms(tsum_type_size(selection.type));
    selection.is_plain = selection.is_regular && is_plain(job, selection.type);
    selection.skew_mask = choose_skew_mask(job, strip_terms);
    scan_work work = {
        .plan = &job->plan,
        .strips = tsum_ceil_div(job->plan.terms + selection.skew_mask, strip_terms),
        .strip_terms = strip_terms,
        .wave = (int64_t)card->sm_count * TSUM_SCAN_BLOCKS_PER_SM,
        .threads = TSUM_TILE_THREADS,
        .member_strips = 1,
        .may_cut = true,
    };
    int64_t tile_bytes = (int64_t)work.threads * strip_terms * tsum_type_size(job->source.type);
    /* The prefixes pass through L2 too. This is the best share on an H100 and on an H200. */
    int64_t cached_bytes = (int64_t)card->l2_bytes * 3 / 7;
    work.cached_tiles = tsum_max(cached_bytes / (work.wave * tile_bytes), 1);
    selection.fast = divide(&work);
    selection.walk = choose_walk(card, job, &selection);
    if (selection.walk == TSUM_SCAN_STAGES) selection.fast = stage(card, job, selection.skew_mask);
    if (selection.walk == TSUM_SCAN_LINES)
        selection.fast = give_threads_lines(&job->plan, selection.skew_mask);
    if (selection.fast.layout.chunks > 1)
        selection.fast.slots =
            job->plan.outputs * selection.fast.layout.chunks * 2 * TSUM_POSTED_WORDS;
    if (job->finish.kind == TSUM_WRAP) return selection;

    /* The exact tier mostly has nothing to do, and then each block is a cost. */
    selection.digits = choose_digits(selection.type, &scan->start);
    int thread_bytes = (TSUM_ZERO_ROWS + selection.digits.words) * (int)sizeof(int32_t);
    while (work.threads * thread_bytes > DIGIT_MEMORY) work.threads /= 2;
    work.wave *= TSUM_TILE_THREADS / work.threads;
    work.member_strips = EXACT_PIECE_TERMS / strip_terms;
    work.cached_tiles = 0;
    work.may_cut = selection.fast.layout.chunks > 1;
    selection.exact = divide(&work);
    selection.exact.grid.blocks = tsum_min(selection.exact.grid.blocks, work.wave);
    selection.exact.grid.shared_bytes = work.threads * thread_bytes;
    const tsum_scan_layout *layout = &selection.exact.layout;
    if (layout->chunks == 1) return selection;
    selection.exact.slots = layout->groups * layout->chunks;
    selection.relayed_digits = job->plan.outputs * layout->chunks * (selection.digits.words + 1);
    return selection;
}
