/* The tuner's cache, with made-up cards. */
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "cuda/tuning.h"

enum { TEXT_BYTES = 1024, TUNED_CLASS = 3 };
static const int64_t TUNED_BYTES = (int64_t)TSUM_FIRST_CLASS_BYTES << TUNED_CLASS;
static const tsum_choice CHOICE = {{128, 6, true}, 5920};

static char home[] = "/tmp/truesum-tuning-XXXXXX";

static tsum_card card_named(const char *name) {
    tsum_card card = {.major = 9, .sm_count = 100, .l2_bytes = 50 << 20};
    (void)snprintf(card.name, sizeof card.name, "%s", name);
    return card;
}

static bool same(tsum_geometry a, tsum_geometry b) {
    return a.threads == b.threads && a.batches == b.batches && a.evict_first == b.evict_first;
}

static bool uses_default(const tsum_card *card, int64_t bytes) {
    return tsum_preferred_geometry(card, bytes).threads == 0;
}

static bool is(const tsum_card *card, const char *state) {
    char path[TSUM_PATH_BYTES];
    return strcmp(tsum_tuning_state(card, path), state) == 0;
}

static void save(const char *name, tsum_choice choice, tsum_tuning *tuning) {
    *tuning = (tsum_tuning){.card = card_named(name)};
    tuning->classes[TUNED_CLASS].choice = choice;
    CHECK_OK(tsum_prepare_tuning_file(&tuning->card, tuning->path));
    CHECK_OK(tsum_save_tuning(tuning));
}

static size_t read_file(const char *path, char text[TEXT_BYTES]) {
    FILE *file = fopen(path, "rb");
    CHECK(file);
    size_t size = fread(text, 1, TEXT_BYTES - 1, file);
    CHECK(fclose(file) == 0);
    text[size] = '\0';
    return size;
}

static void write_file(const char *path, const char *text, size_t size) {
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(text, 1, size, file) == size && fclose(file) == 0);
}

static void test_a_choice_serves_its_class_alone(void) {
    tsum_tuning tuning = {.card = card_named("Card/1 A")};
    const tsum_card *card = &tuning.card;
    CHECK(is(card, "untuned") && uses_default(card, TUNED_BYTES));
    save("Card/1 A", CHOICE, &tuning);
    CHECK(is(card, "tuned") && strstr(tuning.path, "/cache/truesum/Card-1-A-100sm-"));
    for (int percent = 72; percent <= 140; percent += 4)
        CHECK(same(tsum_preferred_geometry(card, TUNED_BYTES * percent / 100), CHOICE.geometry));
    CHECK(tsum_tuned_choice(card, TUNED_BYTES).double_atomic_blocks == CHOICE.double_atomic_blocks);
    const int64_t others[] = {0, TUNED_BYTES * 70 / 100, TUNED_BYTES * 142 / 100,
                              TUNED_BYTES << 20};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        CHECK(uses_default(card, others[i]));

    tsum_card partition = *card;
    tsum_card integer_path = *card;
    partition.sm_count = 14;
    integer_path.slow_fp64 = true;
    CHECK(uses_default(&partition, TUNED_BYTES) && uses_default(&integer_path, TUNED_BYTES));
    CHECK(remove(tuning.path) == 0);
}

/* "B B" and "B-B" share a file but are two cards in memory, so the second stands for a new process.
 */
static void test_the_file_is_read_once(void) {
    tsum_tuning tuning;
    tsum_card reader = card_named("B-B");
    save("B B", CHOICE, &tuning);
    CHECK(same(tsum_preferred_geometry(&reader, TUNED_BYTES), CHOICE.geometry));
    CHECK(remove(tuning.path) == 0);
    CHECK(same(tsum_preferred_geometry(&reader, TUNED_BYTES), CHOICE.geometry));
}

static void test_damage_means_the_defaults(void) {
    tsum_tuning tuning;
    char text[TEXT_BYTES];
    tsum_card reader = card_named("C-C");
    save("C C", CHOICE, &tuning);
    size_t size = read_file(tuning.path, text);
    for (size_t at = 0; at < size; at++) {
        write_file(tuning.path, text, at);
        CHECK(is(&reader, "damaged"));
        text[at] ^= 1;
        write_file(tuning.path, text, size);
        CHECK(is(&reader, "damaged") || is(&reader, "stale"));
        text[at] ^= 1;
    }
    write_file(tuning.path, text, size + 1);
    CHECK(is(&reader, "damaged") && uses_default(&reader, TUNED_BYTES));

    *strstr(text, TRUESUM_VERSION) ^= 1;
    write_file(tuning.path, text, size);
    reader = card_named("C/C");
    CHECK(is(&reader, "stale") && uses_default(&reader, TUNED_BYTES));

    CHECK(remove(tuning.path) == 0 && mkfifo(tuning.path, S_IRWXU) == 0);
    CHECK(is(&reader, "damaged") && remove(tuning.path) == 0);
}

static void test_impossible_geometries_are_refused(void) {
    const tsum_geometry bad[] = {
        {100, 1, 0}, {2048, 1, 0}, {256, 0, 0}, {256, 17, 0}, {-256, 1, 0}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        tsum_tuning tuning;
        save("D", (tsum_choice){bad[i], 0}, &tuning);
        CHECK(is(&tuning.card, "damaged") && remove(tuning.path) == 0);
    }
}

static void test_a_failed_save_says_why_and_changes_nothing(void) {
    tsum_tuning tuning = {.card = card_named("E")};
    tuning.classes[TUNED_CLASS].choice = CHOICE;
    CHECK_OK(tsum_prepare_tuning_file(&tuning.card, tuning.path));
    CHECK(mkdir(tuning.path, S_IRWXU) == 0);
    CHECK_FAILS(tsum_save_tuning(&tuning), TRUESUM_ERROR_VALUE, "XDG_CACHE_HOME");
    CHECK(uses_default(&tuning.card, TUNED_BYTES) && rmdir(tuning.path) == 0);
}

static void test_where_the_file_goes(void) {
    char path[TSUM_PATH_BYTES];
    tsum_card card = card_named("F");
    CHECK(setenv("XDG_CACHE_HOME", "relative", 1) == 0 && setenv("HOME", home, 1) == 0);
    (void)tsum_tuning_state(&card, path);
    CHECK(strstr(path, home) == path && strstr(path, "/.cache/truesum/F-"));
    CHECK(unsetenv("HOME") == 0 && is(&card, "untuned"));
    CHECK_FAILS(tsum_prepare_tuning_file(&card, path), TRUESUM_ERROR_VALUE, "XDG_CACHE_HOME");
}

int main(void) {
    char cache[sizeof home + sizeof "/cache"];
    CHECK(mkdtemp(home) && chdir(home) == 0);
    (void)snprintf(cache, sizeof cache, "%s/cache", home);
    CHECK(setenv("XDG_CACHE_HOME", cache, 1) == 0);
    test_a_choice_serves_its_class_alone();
    test_the_file_is_read_once();
    test_damage_means_the_defaults();
    test_impossible_geometries_are_refused();
    test_a_failed_save_says_why_and_changes_nothing();
    test_where_the_file_goes();
    /* These fail if a draft was left behind. */
    CHECK(rmdir("cache/truesum") == 0 && rmdir("cache") == 0 && rmdir(home) == 0);
    return 0;
}
