/* Searches for the fastest launch geometries. */
#include <stdio.h>

#include "cuda/tools/classic.h"
#include "cuda/tools/timing.h"
#include "cuda/tuning.h"
#include "cuda/walks/walks.h"

/* An SM holds 1024 of these threads, so blocks of 384 or 640 leave fewer loads in flight. */
static const int thread_counts[] = {128, 256, 384, 512, 640, 1024};
static const int batch_counts[] = {1, 2, 3, 4, 6, 8, TSUM_MAX_TUNED_BATCHES};
static const int double_atomic_blocks[] = {TSUM_DOUBLE_ATOMIC_BLOCKS, 2960, 5920, 11840};

enum {
    THREAD_COUNTS = sizeof thread_counts / sizeof *thread_counts,
    BATCH_COUNTS = sizeof batch_counts / sizeof *batch_counts,
    GEOMETRIES = 1 + 2 * THREAD_COUNTS * BATCH_COUNTS,
    BLOCK_COUNTS = sizeof double_atomic_blocks / sizeof *double_atomic_blocks,
    DEFAULT = 0, /* the candidate to beat */
    DUEL_ROUNDS = 21,
    NARROW_BINADES = 4,
    WIDE_BINADES = 64
};

/* Differences below this share of the time do not hold from one run to the next. */
static const double NOISE = 0.005;

static_assert(BLOCK_COUNTS <= GEOMETRIES && GEOMETRIES <= (int)TSUM_MAX_CANDIDATES, "too many");

typedef struct {
    int winner;
    double default_us;
    double winner_us;
    double sure_gain_us; /* which three rounds in four reached */
} outcome;

static tsum_geometry geometry_of(const tsum_contest *match, int candidate) {
    if (candidate == DEFAULT)
        return tsum_default_geometry(&match->timer->call.context->card,
                                     match->n * (int64_t)sizeof(float));
    int shape = (candidate - 1) / 2;
    return (tsum_geometry){thread_counts[shape / BATCH_COUNTS], batch_counts[shape % BATCH_COUNTS],
                           candidate % 2 == 0};
}

static truesum_status exact_sum(const tsum_contest *match, int candidate) {
    tsum_geometry geometry = geometry_of(match, candidate);
    truesum_view x = {match->x, TRUESUM_F32, 1, &match->n, NULL, TRUESUM_CUDA, 0, 0};
    truesum_view out = {.data = match->timer->out, .type = TRUESUM_F32, .device = TRUESUM_CUDA};
    tsum_job sum;
    TSUM_TRY(tsum_make_job(&(tsum_request){.op = TRUESUM_SUM, .x = &x, .out = &out}, &sum));
    tsum_force_geometry(&geometry);
    truesum_status status = tsum_run_job(&match->timer->call, &sum);
    tsum_force_geometry(NULL);
    return status;
}

static truesum_status double_atomic_sum(const tsum_contest *match, int candidate) {
    tsum_classic_task task = {.x = match->x, .n = match->n, .out = match->timer->out};
    return tsum_double_atomic(&match->timer->call, task, double_atomic_blocks[candidate]);
}

/* Times the two afresh, in pairs, since the best of many owes part of its lead to luck. */
static truesum_status duel(const tsum_contest *match, int challenger, outcome *result) {
    double defaults[DUEL_ROUNDS];
    double challenges[DUEL_ROUNDS];
    double gains[DUEL_ROUNDS];
    for (int round = 0; round < DUEL_ROUNDS; round++) {
        TSUM_TRY(tsum_time(match, DEFAULT, &defaults[round]));
        TSUM_TRY(tsum_time(match, challenger, &challenges[round]));
        gains[round] = defaults[round] - challenges[round];
    }
    *result = (outcome){challenger, tsum_quantile(defaults, DUEL_ROUNDS, 0.5),
                        tsum_quantile(challenges, DUEL_ROUNDS, 0.5),
                        tsum_quantile(gains, DUEL_ROUNDS, 0.25)};
    return TRUESUM_OK;
}

/* A winner gains more than the noise on ordinary data, and loses no more than it on wide data. */
static truesum_status decide(const tsum_contest *match, outcome *result) {
    int best;
    TSUM_TRY(tsum_fill_floats(match->timer, match->x, match->n, NARROW_BINADES));
    TSUM_TRY(tsum_screen(match, &best));
    TSUM_TRY(duel(match, best, result));
    if (best != DEFAULT && result->sure_gain_us > NOISE * result->default_us) {
        outcome wide;
        TSUM_TRY(tsum_fill_floats(match->timer, match->x, match->n, WIDE_BINADES));
        TSUM_TRY(duel(match, best, &wide));
        if (wide.winner_us <= (1 + NOISE) * wide.default_us) return TRUESUM_OK;
    }
    result->winner = DEFAULT;
    result->winner_us = result->default_us;
    return TRUESUM_OK;
}

static truesum_status choose(const tsum_timer *timer, const float *x, tsum_tuned_class *tuned) {
    tsum_contest geometries = {timer, x, tuned->n, TSUM_CACHE_DIRTY, exact_sum, GEOMETRIES};
    tsum_contest grids = {timer, x, tuned->n, TSUM_CACHE_DIRTY, double_atomic_sum, BLOCK_COUNTS};
    outcome exact;
    outcome classic;
    TSUM_TRY(decide(&geometries, &exact));
    TSUM_TRY(decide(&grids, &classic));
    tuned->default_us = exact.default_us;
    tuned->tuned_us = exact.winner_us;
    if (exact.winner != DEFAULT) tuned->choice.geometry = geometry_of(&geometries, exact.winner);
    if (classic.winner != DEFAULT)
        tuned->choice.double_atomic_blocks = double_atomic_blocks[classic.winner];
    return TRUESUM_OK;
}

static truesum_status tune_class(const tsum_timer *timer, int64_t bytes, tsum_tuned_class *tuned) {
    cu_memory x;
    tuned->n = bytes / (int64_t)sizeof(float);
    cu_result result = tsum_driver.cuMemAlloc(&x, (size_t)bytes);
    if (result == CU_ERROR_OUT_OF_MEMORY) return TRUESUM_OK;
    TSUM_TRY(tsum_driver_check(result, "cuMemAlloc"));
    truesum_status status = choose(timer, x, tuned);
    (void)tsum_driver.cuStreamSynchronize(timer->call.stream);
    (void)tsum_driver.cuMemFree(x);
    return status;
}

static void report(int index, const tsum_tuned_class *tuned, tsum_tune_progress *progress) {
    char verdict[96] = "no room on the card, so the default stays";
    char line[192];
    tsum_geometry geometry = tuned->choice.geometry;
    int blocks = tuned->choice.double_atomic_blocks;
    if (geometry.threads)
        (void)snprintf(verdict, sizeof verdict, "%.1f -> %.1f us with %d threads x %d, %s loads",
                       tuned->default_us, tuned->tuned_us, geometry.threads, geometry.batches,
                       geometry.evict_first ? "evict-first" : "plain");
    else if (tuned->default_us > 0)
        (void)snprintf(verdict, sizeof verdict, "%.1f us; the default stays", tuned->default_us);
    (void)snprintf(line, sizeof line, "[%2d/%d] n = %9lld: %s; double_atomic takes %d blocks",
                   index + 1, TSUM_SIZE_CLASSES, (long long)tuned->n, verdict,
                   blocks ? blocks : TSUM_DOUBLE_ATOMIC_BLOCKS);
    progress(line);
}

truesum_status tsum_tune(int device, tsum_tune_progress *progress, tsum_tuning *tuning) {
    tsum_timer timer;
    TSUM_TRY(tsum_timer_open(device, &timer));
    *tuning = (tsum_tuning){.card = timer.call.context->card};
    truesum_status status = tsum_prepare_tuning_file(&tuning->card, tuning->path);
    for (int k = 0; k < TSUM_SIZE_CLASSES && status == TRUESUM_OK; k++) {
        status = tune_class(&timer, (int64_t)TSUM_FIRST_CLASS_BYTES << k, &tuning->classes[k]);
        if (status == TRUESUM_OK) report(k, &tuning->classes[k], progress);
    }
    TSUM_TRY(tsum_timer_close(&timer, status));
    return tsum_save_tuning(tuning);
}
