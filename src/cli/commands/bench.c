/* truesum bench, and its report. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands/commands.h"

enum { CPU = -1 };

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

static void print_heading(const tsum_settings *settings, int rounds, const char *device) {
    const char *data = tsum_data_names[settings->data];
    const char *cache = tsum_cache_names[settings->cache];
    if (settings->json) {
        printf("{\"version\": \"%s\", \"device\": \"%s\", \"data\": \"%s\", \"cache\": \"%s\", "
               "\"rounds\": %d, \"results\": [",
               truesum_version(), device, data, cache, rounds);
        return;
    }
    printf("truesum %s on %s\nfloat32, %s data, %s cache, median of %d\n\n", truesum_version(),
           device, data, cache, rounds);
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

static int default_device(void) {
    if (tsum_describe_driver(&(int){0}, &(int){0}) == TRUESUM_OK) return 0;
    TSUM_NOTE("using the CPU (%s)", truesum_last_error());
    return CPU;
}

void tsum_run_bench(const tsum_settings *settings) {
    static tsum_bench_table table;
    int device = settings->cuda ? settings->cuda_device : settings->cpu ? CPU : default_device();
    int rounds = settings->rounds ? (int)settings->rounds : device == CPU ? 7 : 21;
    tsum_card card;
    if (device == CPU)
        (void)snprintf(card.name, sizeof card.name, "the CPU (%s, %d thread(s))", tsum_cpu_path(),
                       truesum_get_num_threads());
    else if (!tsum_succeeded(tsum_open_card(device, &card)))
        return;
    print_heading(settings, rounds, card.name);
    bool all_right = true;
    for (int i = 0; i < settings->size_count; i++) {
        float *x = tsum_allocate((size_t)settings->sizes[i], sizeof *x);
        tsum_bench_job job = {x, settings->sizes[i], device, rounds, settings->cache};
        tsum_bench_make_data(settings->data, x, job.n);
        bool measured = tsum_succeeded(tsum_bench_measure(&job, &table));
        if (measured) all_right &= print_size(&job, &table, settings->json, i == 0);
        free(x);
        if (!measured) return;
    }
    if (settings->json)
        printf("\n]}\n");
    else if (all_right)
        printf("\nEvery truesum result is the true sum, rounded once.\n");
    if (!all_right) (void)TSUM_REFUSE("an exact result was wrong; please report it");
}
