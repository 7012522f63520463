/* The autotuner, and the cache that keeps its choices from one process to the next. */
#pragma once

#include "cuda/card.h"

/* Class k is timed on TSUM_FIRST_CLASS_BYTES << k of float32, and serves the sizes within a factor
 * of the root of 2 of that. Sizes outside every class keep the defaults. */
enum { TSUM_SIZE_CLASSES = 10, TSUM_FIRST_CLASS_BYTES = 1638400 };
enum { TSUM_MAX_TUNED_BATCHES = 16, TSUM_PATH_BYTES = 4096 };

typedef struct {
    tsum_geometry geometry;   /* threads is 0 where the default stands */
    int double_atomic_blocks; /* 0 where the default stands */
} tsum_choice;

typedef struct {
    int64_t n; /* the float32 values that were timed */
    tsum_choice choice;
    double default_us; /* the exact sum's time; 0 if the card has no room for this class */
    double tuned_us;
} tsum_tuned_class;

typedef struct {
    tsum_card card;
    tsum_tuned_class classes[TSUM_SIZE_CLASSES];
    char path[TSUM_PATH_BYTES]; /* of the cache file */
} tsum_tuning;

/* Called on the tuning thread after each class, with a line of text that describes its outcome. */
typedef void tsum_tune_progress(const char *line);

/* Times the candidates on a device, saves the winners, and puts them to use in this process.
 * It takes seconds. */
truesum_status tsum_tune(int device, tsum_tune_progress *progress, tsum_tuning *tuning);

/* Whether two cards share one tuning. */
bool tsum_same_kind(const tsum_card *a, const tsum_card *b);

/* What was chosen for a size: all zeros if nothing. Only a card's first call reads the cache. */
tsum_choice tsum_tuned_choice(const tsum_card *card, int64_t bytes);

/* The forced geometry, or else the tuned one. It has no threads where the default stands. */
tsum_geometry tsum_preferred_geometry(const tsum_card *card, int64_t bytes);

/* For the tuner and for tests: this thread's calls use *geometry, until NULL is given. */
void tsum_force_geometry(const tsum_geometry *geometry);

/* "tuned", "untuned", "stale" or "damaged". Reads the card's cache file, and gives its path, which
 * is empty if the environment names no folder for it. */
const char *tsum_tuning_state(const tsum_card *card, char path[TSUM_PATH_BYTES]);

/* Gives the path of the card's cache file, and makes its folder. */
truesum_status tsum_prepare_tuning_file(const tsum_card *card, char path[TSUM_PATH_BYTES]);

/* Replaces the cache file at tuning->path atomically, and the choices that this process uses. */
truesum_status tsum_save_tuning(const tsum_tuning *tuning);
