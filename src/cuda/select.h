/* From a job and a card to a walk and its geometry. Pure functions, which need no GPU. */
#pragma once

#include "cuda/card.h"
#include "cuda/device/tiling.h"

typedef enum {
    TSUM_WALK_FLAT,
    TSUM_WALK_ONE_BLOCK,
    TSUM_WALK_RUNS,
    TSUM_WALK_COLUMNS,
    TSUM_WALK_SHORT_SEGMENTS,
    TSUM_WALK_BLOCK_SEGMENTS,
    TSUM_WALK_GENERAL,
    TSUM_WALK_MERGE
} tsum_walk;

/* Scratch holds the flags, the table of long segments, and then a walk's own work. */
enum { TSUM_FLAGS_BYTES = 128, TSUM_WORK_LIMIT = TSUM_SCRATCH_LIMIT - TSUM_FLAGS_BYTES };

typedef struct {
    tsum_walk walk;
    tsum_grid grid;
    size_t work_bytes;
    bool needs_last_pass; /* of the general walk, for uncertain outputs and bad offsets */
    tsum_chunks chunks;   /* if the job has segments */
    union {
        tsum_flat_mode flat;
        int group_bits; /* of short segments */
        tsum_tiling tiling;
        tsum_teams teams; /* of the general walk */
    };
} tsum_selection;

/* `preferred` is the flat walk's geometry, unless it has no threads. */
tsum_selection tsum_select(const tsum_card *card, tsum_geometry preferred, const tsum_job *job);

/* Whether each output is a run of terms that the flat kernels can read in vectors. */
bool tsum_has_dense_runs(const tsum_job *job);

/* The bits that the addresses of a job's operand can have. */
static inline uint64_t tsum_address_bits(const tsum_axis *axes, int rank, int operand) {
    uint64_t bits = 0;
    for (int a = 0; a < rank; a++) bits |= (uint64_t)axes[a].stride[operand];
    return bits;
}

/* Whether each element of x and y lies at a multiple of its size. */
bool tsum_is_aligned(const tsum_job *job);

/* Whether neighbouring outputs lie closer in memory than neighbouring terms. */
static inline bool tsum_outputs_are_inner(const tsum_plan *plan) {
    return plan->outputs > 1 && plan->kept[0].stride[TSUM_X] <= plan->summed[0].stride[TSUM_X];
}

static inline size_t tsum_table_bytes(tsum_chunks chunks) {
    return 2 * (size_t)chunks.count * sizeof *chunks.long_segments;
}

/* The least b for which 2^b >= value, but at most `most`. */
static inline int tsum_bits_for(int64_t value, int most) {
    int bits = 0;
    while (bits < most && (int64_t)1 << bits < value) bits++;
    return bits;
}

/* ---- select_flat.c ---- */

typedef struct {
    tsum_flat_mode mode;
    int threads;
    int64_t part_bytes; /* a block's share of x */
} tsum_flat_shape;

tsum_geometry tsum_default_geometry(const tsum_card *card, int64_t bytes);

/* For runs that have `bytes` of x in all. */
tsum_flat_shape tsum_choose_flat_shape(const tsum_card *card, tsum_geometry preferred,
                                       const tsum_source *source, int64_t runs, int64_t bytes);

/* How many parts a run of `bytes` takes. */
int64_t tsum_count_parts(tsum_flat_shape shape, int64_t bytes);

size_t tsum_total_bytes(const tsum_source *source);
tsum_selection tsum_select_flat(const tsum_card *card, tsum_geometry preferred,
                                const tsum_job *job);
tsum_selection tsum_select_one_block(const tsum_card *card, const tsum_job *job);

/* ---- select_pieces.c, select_tiles.c ---- */

/* A plan's axes, counted in pieces. */
typedef struct {
    bool is_columns;
    tsum_axis kept[TSUM_TILED_AXES];
    tsum_axis summed[TSUM_TILED_AXES];
} tsum_cut;

tsum_pairing tsum_choose_pairing(const tsum_job *job);

/* Fills in what a tiling says of pieces and axes. */
void tsum_cut_into_pieces(const tsum_card *card, const tsum_job *job, tsum_cut *cut,
                          tsum_tiling *tiling);

tsum_selection tsum_select_tiles(const tsum_card *card, const tsum_job *job);

/* ---- select_general.c ---- */

tsum_selection tsum_select_general(const tsum_card *card, const tsum_job *job, tsum_pass pass,
                                   tsum_chunks chunks);

/* The job's terms as the walk's bins see them. Only the type and the kind are set. */
tsum_source tsum_binned_terms(const tsum_job *job);

/* The digits, and the shared memory, of a team that sums such terms in bins. */
tsum_range tsum_general_range(const tsum_source *source);
int tsum_bin_bytes(const tsum_source *source);

/* How many teams that need so much of it a block has room for, up to `most`. */
int tsum_count_binned_teams(int team_bytes, int most);

/* What the pass over long segments needs for each chunk. */
size_t tsum_general_chunk_bytes(const tsum_job *job);

/* ---- select_segments.c ---- */

enum { TSUM_SEGMENT_BLOCKS_PER_SM = 4 };

tsum_selection tsum_select_dense_segments(const tsum_card *card, const tsum_job *job);

/* For a walk that leaves long segments to the general one. */
tsum_selection tsum_add_general_chunks(tsum_selection selection, const tsum_job *job);
