/* truesum bench: its options and its report. */
#include "cli/commands/bench.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/private.h"
#include "cli/commands/subcommands.h"

static const char help[] =
    "usage: truesum bench [OPTIONS]\n"
    "\n"
    "Times the exact float32 sum against the read floor, and on a GPU against the classic inexact\n"
    "methods too. Every result is compared with the true sum.\n"
    "\n"
    "  --sizes N,N...   how many values to sum (default: the six sizes of vectorsum_v2)\n"
    "  --data KIND      task (default), normal, lognormal, wide or cancel\n"
    "  --cache STATE    as each sum starts: dirty (default), clean or warm\n"
    "  --device DEVICE  cpu, cuda or cuda:N (default: cuda if there is a GPU)\n"
    "  --rounds N       timings behind each median (default: 21 on a GPU, 7 on the CPU)\n"
    "  --json           print JSON in place of the table\n"
    "\n"
    "Example: truesum bench --sizes 4096,1e8 --data wide --cache clean\n";

enum { MAX_SIZES = 64, ANY_DEVICE = -2, CPU = -1 };

/* The true sum's bins hold this many significands. */
static const int64_t MAX_VALUES = INT64_MAX >> (FLT_MANT_DIG + 1);

static const char *const data_names[] = {"task", "normal", "lognormal", "wide", "cancel", NULL};
static const char *const cache_names[] = {"dirty", "clean", "warm", NULL};

typedef struct {
    int64_t sizes[MAX_SIZES];
    int size_count;
    int data;
    int cache;
    int device;
    int rounds; /* 0 for the default */
    bool json;
    bool help;
} settings;

/* ---- Options -------------------------------------------------------------------------------- */

static bool read_name(const char *text, const char *const *names, int *index) {
    for (*index = 0; names[*index]; ++*index)
        if (strcmp(text, names[*index]) == 0) return true;
    return false;
}

/* Takes 1e6 as well as 1000000, and moves past it. Gives -1 unless it is whole and in range. */
static int64_t read_number(char **text, int64_t least, int64_t most) {
    const char *start = *text;
    double value = strtod(start, text);
    bool in_range = *text != start && value >= (double)least && value <= (double)most;
    return in_range && value == (double)(int64_t)value ? (int64_t)value : -1;
}

static bool read_int(char *text, int least, int most, int *value) {
    *value = (int)read_number(&text, least, most);
    return *value >= 0 && !*text;
}

static bool read_sizes(char *text, settings *chosen) {
    for (chosen->size_count = 0; chosen->size_count < MAX_SIZES; text++) {
        int64_t n = read_number(&text, 1, MAX_VALUES);
        if (n < 0) return false;
        chosen->sizes[chosen->size_count++] = n;
        if (*text != ',') return !*text;
    }
    return false;
}

static bool read_device(char *text, int *device) {
    static const char prefix[] = "cuda:";
    *device = strcmp(text, "cpu") == 0 ? CPU : 0;
    if (*device == CPU || strcmp(text, "cuda") == 0) return true;
    return strstr(text, prefix) == text && read_int(text + strlen(prefix), 0, INT16_MAX, device);
}

/* Gives NULL, or else what the option takes. */
static const char *apply_option(int option, char *text, settings *chosen) {
    switch (option) {
    case 's': return read_sizes(text, chosen) ? NULL : "up to 64 positive counts, such as 4096,1e6";
    case 'k':
        return read_name(text, data_names, &chosen->data)
                   ? NULL
                   : "task, normal, lognormal, wide or cancel";
    case 'c': return read_name(text, cache_names, &chosen->cache) ? NULL : "dirty, clean or warm";
    case 'd': return read_device(text, &chosen->device) ? NULL : "cpu, cuda or cuda:N";
    case 'r': return read_int(text, 1, TSUM_BENCH_MAX_ROUNDS, &chosen->rounds) ? NULL : "1 to 1000";
    case 'j': chosen->json = true; return NULL;
    default: chosen->help = true; return NULL;
    }
}

static bool read_options(int argc, char **argv, settings *chosen) {
    static const struct option options[] = {
        {"sizes", required_argument, NULL, 's'},  {"data", required_argument, NULL, 'k'},
        {"cache", required_argument, NULL, 'c'},  {"device", required_argument, NULL, 'd'},
        {"rounds", required_argument, NULL, 'r'}, {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},         {0}};
    while (optind < argc) {
        const char *word = argv[optind];
        int index = 0;
        int option = getopt_long(argc, argv, "+:h", options, &index);
        if (option == -1 || option == '?' || option == ':') {
            (void)fprintf(stderr, "truesum bench: %s %s; see truesum bench --help\n", word,
                          option == ':' ? "needs a value" : "is not an option");
            return false;
        }
        const char *wanted = apply_option(option, optarg, chosen);
        if (wanted) {
            (void)fprintf(stderr, "truesum bench: --%s takes %s, not \"%s\"\n", options[index].name,
                          wanted, optarg);
            return false;
        }
    }
    return true;
}

/* ---- The report ----------------------------------------------------------------------------- */

typedef struct {
    double us;
    double gigabytes_per_second;
    double over_floor;
    long long ulps; /* in the worst round */
    bool repeats;
} summary;

/* Rises by 1 from each float to the next, with -0 just below +0. */
static int64_t rank_of(float value) {
    int32_t word;
    memcpy(&word, &value, sizeof word);
    return word < 0 ? -1 - (word & INT32_MAX) : word;
}

static summary summarize(const tsum_bench_job *job, tsum_bench_table *table, int r, float truth) {
    tsum_bench_row *row = &table->rows[r];
    summary result = {.us = tsum_quantile(row->us, job->rounds, 0.5), .repeats = true};
    double floor_us = tsum_quantile(table->rows[TSUM_BENCH_FLOOR].us, job->rounds, 0.5);
    /* A coarse clock can read no time at all. */
    result.gigabytes_per_second =
        result.us > 0 ? (double)job->n * sizeof(float) / result.us / 1e3 : 0;
    result.over_floor = floor_us > 0 ? result.us / floor_us : 0;
    for (int round = 0; round < job->rounds; round++) {
        result.ulps = tsum_max(result.ulps, llabs(rank_of(row->sums[round]) - rank_of(truth)));
        result.repeats &= rank_of(row->sums[round]) == rank_of(row->sums[0]);
    }
    return result;
}

static void print_heading(const settings *chosen, const char *device) {
    if (chosen->json) {
        printf("{\"version\": \"%s\", \"device\": \"%s\", \"data\": \"%s\", \"cache\": \"%s\", "
               "\"rounds\": %d, \"results\": [",
               truesum_version(), device, data_names[chosen->data], cache_names[chosen->cache],
               chosen->rounds);
        return;
    }
    printf("truesum %s on %s\nfloat32, %s data, %s cache, median of %d\n\n", truesum_version(),
           device, data_names[chosen->data], cache_names[chosen->cache], chosen->rounds);
    printf("%11s  %-17s %10s %8s %8s %11s  %s\n", "n", "method", "us", "GB/s", "x floor",
           "ulps off", "repeats");
}

static void print_line(int64_t n, const char *name, summary row, bool is_floor) {
    printf("%11lld  %-17s %10.1f %8.1f %8.3f", (long long)n, name, row.us, row.gigabytes_per_second,
           row.over_floor);
    if (!is_floor) printf(" %11lld  %s", row.ulps, row.repeats ? "yes" : "no");
    printf("\n");
}

static void print_object(int64_t n, const char *name, summary row, bool is_floor) {
    printf("\n  {\"n\": %lld, \"method\": \"%s\", \"us\": %.3f, \"gb_per_s\": %.3f, "
           "\"over_floor\": %.4f",
           (long long)n, name, row.us, row.gigabytes_per_second, row.over_floor);
    if (!is_floor)
        printf(", \"ulps\": %lld, \"repeats\": %s", row.ulps, row.repeats ? "true" : "false");
    printf("}");
}

/* Gives whether the exact sum was right in every round. */
static bool print_size(const tsum_bench_job *job, tsum_bench_table *table, bool json,
                       bool is_first) {
    float truth = tsum_bench_true_sum(job->x, job->n);
    if (!json && !is_first) printf("\n");
    for (int r = 0; r < table->count; r++) {
        if (json && !(is_first && r == 0)) printf(",");
        (json ? print_object : print_line)(job->n, table->rows[r].name,
                                           summarize(job, table, r, truth), r == TSUM_BENCH_FLOOR);
    }
    (void)fflush(stdout);
    return summarize(job, table, TSUM_BENCH_EXACT, truth).ulps == 0;
}

/* ---- The run -------------------------------------------------------------------------------- */

static truesum_status choose_device(settings *chosen, char *name, size_t size) {
    if (chosen->device == ANY_DEVICE) {
        chosen->device = tsum_describe_driver(&(int){0}, &(int){0}) == TRUESUM_OK ? 0 : CPU;
        if (chosen->device == CPU)
            (void)fprintf(stderr, "truesum bench: using the CPU (%s)\n", truesum_last_error());
    }
    if (chosen->device == CPU) {
        (void)snprintf(name, size, "the CPU (%s, %d thread(s))", tsum_cpu_path(),
                       truesum_get_num_threads());
        return TRUESUM_OK;
    }
    tsum_card card;
    TSUM_TRY(tsum_open_card(chosen->device, &card));
    (void)snprintf(name, size, "%s", card.name);
    return TRUESUM_OK;
}

static truesum_status run_size(const settings *chosen, int index, bool *all_right) {
    static tsum_bench_table table;
    int64_t n = chosen->sizes[index];
    float *x = malloc((size_t)n * sizeof *x);
    if (!x) return tsum_fail(TRUESUM_ERROR_MEMORY, "no memory for %lld values", (long long)n);
    tsum_bench_make_data((tsum_data_kind)chosen->data, x, n);
    tsum_bench_job job = {x, n, chosen->device, chosen->rounds, (tsum_cache_state)chosen->cache};
    truesum_status status = tsum_bench_measure(&job, &table);
    if (status == TRUESUM_OK) *all_right &= print_size(&job, &table, chosen->json, index == 0);
    free(x);
    return status;
}

static truesum_status run(settings *chosen) {
    char device[128];
    bool all_right = true;
    TSUM_TRY(choose_device(chosen, device, sizeof device));
    if (!chosen->rounds) chosen->rounds = chosen->device == CPU ? 7 : 21;
    print_heading(chosen, device);
    for (int i = 0; i < chosen->size_count; i++) TSUM_TRY(run_size(chosen, i, &all_right));
    if (chosen->json)
        printf("\n]}\n");
    else if (all_right)
        printf("\nEvery truesum result is the true sum, rounded once.\n");
    if (fflush(stdout) != 0 || ferror(stdout))
        return tsum_fail(TRUESUM_ERROR_VALUE, "cannot write the report: %s", strerror(errno));
    return all_right
               ? TRUESUM_OK
               : tsum_fail(TRUESUM_ERROR_VALUE, "an exact result was wrong; please report it");
}

int tsum_bench_main(int argc, char **argv) {
    enum { TASK_SIZES = 6, SMALLEST_TASK = 1638400 };
    settings chosen = {.size_count = TASK_SIZES, .device = ANY_DEVICE};
    for (int i = 0; i < TASK_SIZES; i++) chosen.sizes[i] = (int64_t)SMALLEST_TASK << i;
    if (!read_options(argc, argv, &chosen)) return 2;
    if (chosen.help) return fputs(help, stdout) == EOF;
    if (run(&chosen) == TRUESUM_OK) return 0;
    (void)fprintf(stderr, "truesum bench: %s\n", truesum_last_error());
    return 1;
}
