/* The tuner's choices: a text file for each card and version, and a copy in memory.
 *
 *     truesum VERSION CARD
 *     THREADS BATCHES EVICT_FIRST DOUBLE_ATOMIC_BLOCKS     (a line for each class of size)
 *     CHECKSUM
 */
#include "cuda/tuning.h"
#include "core/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_BYTES = 128, FILE_BYTES = 1024, FIELDS = 4 };

typedef struct {
    tsum_choice of_class[TSUM_SIZE_CLASSES];
} table;

/* ---- The file ------------------------------------------------------------------------------- */

/* A partition of a card has its name but fewer SMs, and the integer path is another kernel. */
bool tsum_same_kind(const tsum_card *a, const tsum_card *b) {
    return a->sm_count == b->sm_count && a->slow_fp64 == b->slow_fp64 &&
           strcmp(a->name, b->name) == 0;
}

static void key_of(const tsum_card *card, char key[KEY_BYTES]) {
    (void)snprintf(key, KEY_BYTES, "%s-%dsm%s", card->name, card->sm_count,
                   card->slow_fp64 ? "-integer" : "");
    for (char *c = key; *c; c++)
        if (*c <= ' ' || *c > '~' || *c == '/') *c = '-';
}

static bool find_path(const tsum_card *card, char path[TSUM_PATH_BYTES]) {
    char key[KEY_BYTES];
    key_of(card, key);
    const char *base = secure_getenv("XDG_CACHE_HOME");
    bool has_xdg = base && base[0] == '/'; /* its specification says to ignore a relative one */
    if (!has_xdg) base = secure_getenv("HOME");
    if (base && base[0] &&
        snprintf(path, TSUM_PATH_BYTES, "%s%s/truesum/%s-%s.txt", base, has_xdg ? "" : "/.cache",
                 key, TRUESUM_VERSION) < TSUM_PATH_BYTES)
        return true;
    path[0] = '\0';
    return false;
}

/* FNV-1a. */
static uint32_t checksum(const char *text) {
    uint32_t hash = 0x811C9DC5;
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 0x01000193;
    return hash;
}

static size_t write_heading(const tsum_card *card, char text[FILE_BYTES]) {
    char key[KEY_BYTES];
    key_of(card, key);
    return (size_t)snprintf(text, FILE_BYTES, "truesum %s %s\n", TRUESUM_VERSION, key);
}

static size_t write_text(const tsum_card *card, const table *choices, char text[FILE_BYTES]) {
    static_assert(2 * KEY_BYTES + TSUM_SIZE_CLASSES * FIELDS * sizeof "-2147483648" <= FILE_BYTES,
                  "any table fits");
    size_t used = write_heading(card, text);
    for (int k = 0; k < TSUM_SIZE_CLASSES; k++) {
        tsum_choice c = choices->of_class[k];
        used +=
            (size_t)snprintf(text + used, FILE_BYTES - used, "%d %d %d %d\n", c.geometry.threads,
                             c.geometry.batches, c.geometry.evict_first, c.double_atomic_blocks);
    }
    return used + (size_t)snprintf(text + used, FILE_BYTES - used, "%08x\n", checksum(text));
}

/* Refuses whatever a kernel could not be launched with. */
static bool parse_choice(char **cursor, tsum_choice *choice) {
    long field[FIELDS];
    for (int f = 0; f < FIELDS; f++) {
        field[f] = strtol(*cursor, cursor, 10);
        if (field[f] < 0 || field[f] > UINT16_MAX) return false;
    }
    *choice = (tsum_choice){{(int)field[0], (int)field[1], field[2] != 0}, (int)field[3]};
    int threads = choice->geometry.threads;
    bool is_block = threads > 0 && threads <= 1024 && threads % 128 == 0;
    return threads == 0 || (is_block && choice->geometry.batches >= 1 &&
                            choice->geometry.batches <= TSUM_MAX_TUNED_BATCHES);
}

/* Gives the file's state. `choices` is left all zeros unless that is "tuned". */
static const char *read_table(const tsum_card *card, char path[TSUM_PATH_BYTES], table *choices) {
    char text[FILE_BYTES] = {0};
    char expected[FILE_BYTES];
    *choices = (table){0};
    int file = find_path(card, path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0) return "untuned";
    ssize_t size = read(file, text, sizeof text - 1);
    (void)close(file);

    size_t heading = write_heading(card, expected);
    if (strncmp(text, expected, heading) != 0)
        return strstr(text, "truesum ") == text && strchr(text, '\n') ? "stale" : "damaged";
    table parsed;
    char *cursor = text + heading;
    for (int k = 0; k < TSUM_SIZE_CLASSES; k++)
        if (!parse_choice(&cursor, &parsed.of_class[k])) return "damaged";
    if ((size_t)size != write_text(card, &parsed, expected) || strcmp(text, expected) != 0)
        return "damaged";
    *choices = parsed;
    return "tuned";
}

const char *tsum_tuning_state(const tsum_card *card, char path[TSUM_PATH_BYTES]) {
    return read_table(card, path, &(table){0});
}

static truesum_status fail_to_write(const char *path, int error) {
    return tsum_fail(TRUESUM_ERROR_VALUE,
                     "cannot write %.200s: %s; set XDG_CACHE_HOME to a writable folder", path,
                     strerror(error));
}

truesum_status tsum_prepare_tuning_file(const tsum_card *card, char path[TSUM_PATH_BYTES]) {
    if (!find_path(card, path))
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "there is no folder for the tuning; set XDG_CACHE_HOME to a writable one");
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool exists = mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists) return fail_to_write(path, errno);
    }
    return TRUESUM_OK;
}

/* A reader sees the old file or the new one, never a part. */
static truesum_status replace_file(const char *path, const char *text, size_t size) {
    char draft[TSUM_PATH_BYTES + sizeof ".XXXXXX"];
    (void)snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0) return fail_to_write(path, errno);
    errno = ENOSPC; /* which a short write does not set */
    bool whole = write(file, text, size) == (ssize_t)size && fsync(file) == 0;
    if (close(file) == 0 && whole && rename(draft, path) == 0) return TRUESUM_OK;
    int error = errno;
    (void)unlink(draft);
    return fail_to_write(path, error);
}

/* ---- The copy in memory --------------------------------------------------------------------- */

/* Newest first. An entry is never changed or freed, so a call on any thread reads it with no lock.
 */
typedef struct known_card {
    tsum_card card;
    table choices;
    struct known_card *next;
} known_card;

static _Atomic(known_card *) known_cards;

/* No choice changes a result, so a shortage of memory is no error. */
static void remember(const tsum_card *card, const table *choices) {
    known_card *known = malloc(sizeof *known);
    if (!known) return;
    *known = (known_card){*card, *choices, known_cards};
    while (!atomic_compare_exchange_weak(&known_cards, &known->next, known)) continue;
}

tsum_choice tsum_tuned_choice(const tsum_card *card, int64_t bytes) {
    const int64_t smallest = (int64_t)TSUM_FIRST_CLASS_BYTES * 707 / 1000; /* over the root of 2 */
    if (bytes < smallest || bytes >= smallest << TSUM_SIZE_CLASSES) return (tsum_choice){0};
    int k = 63 - tsum_leading_zeros((uint64_t)(bytes / smallest));
    for (const known_card *known = known_cards; known; known = known->next)
        if (tsum_same_kind(&known->card, card)) return known->choices.of_class[k];
    char path[TSUM_PATH_BYTES];
    table choices;
    (void)read_table(card, path, &choices);
    remember(card, &choices);
    return choices.of_class[k];
}

static _Thread_local const tsum_geometry *forced;

void tsum_force_geometry(const tsum_geometry *geometry) { forced = geometry; }

tsum_geometry tsum_preferred_geometry(const tsum_card *card, int64_t bytes) {
    return forced ? *forced : tsum_tuned_choice(card, bytes).geometry;
}

truesum_status tsum_save_tuning(const tsum_tuning *tuning) {
    char text[FILE_BYTES];
    table choices;
    for (int k = 0; k < TSUM_SIZE_CLASSES; k++) choices.of_class[k] = tuning->classes[k].choice;
    TSUM_TRY(replace_file(tuning->path, text, write_text(&tuning->card, &choices, text)));
    remember(&tuning->card, &choices);
    return TRUESUM_OK;
}
