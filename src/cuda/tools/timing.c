#include "cuda/tools/timing.h"

#include <stdlib.h>
#include <time.h>

#include "cuda/runtime/launch.h"
#include "cuda/tools/probes.h"

enum { FLUSH_FLOATS = TSUM_FLUSH_BYTES / sizeof(float) };

static truesum_status acquire_resources(tsum_timer *timer) {
    TSUM_TRY(TSUM_CU(cuStreamCreate, &timer->call.stream, CU_STREAM_NON_BLOCKING));
    for (int e = 0; e < 2; e++) TSUM_TRY(TSUM_CU(cuEventCreate, &timer->events[e], 0));
    TSUM_TRY(TSUM_CU(cuMemAlloc, &timer->flush, TSUM_FLUSH_BYTES));
    TSUM_TRY(TSUM_CU(cuMemAlloc, &timer->out, sizeof(float)));
    return tsum_fill_floats(timer, timer->flush, FLUSH_FLOATS, 1);
}

truesum_status tsum_timer_open(int device, tsum_timer *timer) {
    *timer = (tsum_timer){0};
    TSUM_TRY(tsum_call_begin((tsum_queue){device, NULL}, &timer->call));
    truesum_status status = acquire_resources(timer);
    return status == TRUESUM_OK ? status : tsum_timer_close(timer, status);
}

truesum_status tsum_timer_close(tsum_timer *timer, truesum_status status) {
    if (timer->call.stream) {
        (void)tsum_driver.cuStreamSynchronize(timer->call.stream);
        (void)tsum_driver.cuStreamDestroy(timer->call.stream);
    }
    for (int e = 0; e < 2; e++)
        if (timer->events[e]) (void)tsum_driver.cuEventDestroy(timer->events[e]);
    if (timer->flush) (void)tsum_driver.cuMemFree(timer->flush);
    if (timer->out) (void)tsum_driver.cuMemFree(timer->out);
    return tsum_call_end(&timer->call, status);
}

typedef struct {
    const char *name;
    int vectors; /* for each thread */
    int threads;
    int shared_bytes; /* unused: it limits the blocks that an SM holds */
} probe_shape;

static truesum_status launch_probe(const tsum_timer *timer, probe_shape shape, tsum_probe probe) {
    int64_t blocks = tsum_ceil_div(probe.vectors, (int64_t)shape.threads * shape.vectors);
    tsum_grid grid = {tsum_max(blocks, 1), 1, shape.threads, shape.shared_bytes};
    return tsum_launch(&timer->call, (tsum_kernel){tsum_image_probes, shape.name}, grid, &probe);
}

truesum_status tsum_read_floor(const tsum_contest *match, int variant) {
    /* The first cleans the cache. A dirty one is read fastest with few loads in flight: Hopper
     * holds six blocks of 33 KiB, or four of 46. */
    static const probe_shape shapes[TSUM_FLOOR_VARIANTS] = {
        {"probe_read_4_plain", 4, 256, 0},  {"probe_read_4_plain", 4, 1024, 0},
        {"probe_read_4", 4, 512, 0},        {"probe_read_2", 2, 256, 0},
        {"probe_read_2", 2, 256, 46 << 10}, {"probe_read_1", 1, 256, 0},
        {"probe_read_1", 1, 256, 33 << 10}};
    return launch_probe(match->timer, shapes[variant],
                        (tsum_probe){(void *)match->x, match->n / 4, match->timer->out, 0});
}

truesum_status tsum_fill_floats(const tsum_timer *timer, const float *x, int64_t n, int binades) {
    return launch_probe(timer, (probe_shape){"probe_fill", 1, 256, 0},
                        (tsum_probe){(void *)x, n / 4, NULL, binades});
}

truesum_status tsum_time(const tsum_contest *match, int candidate, double *us) {
    const tsum_timer *timer = match->timer;
    tsum_contest other_data = {.timer = timer, .x = timer->flush, .n = FLUSH_FLOATS};
    tsum_cache_state cache = match->cache;
    /* About 150 us: the host queues all the rest meanwhile, so its own time does not count. */
    const int64_t spin_cycles = 300000;
    TSUM_TRY(tsum_launch(&timer->call, (tsum_kernel){tsum_image_probes, "probe_spin"},
                         (tsum_grid){.blocks = 1, .threads = 1}, &spin_cycles));
    TSUM_TRY(cache == TSUM_CACHE_DIRTY   ? tsum_fill_floats(timer, timer->flush, FLUSH_FLOATS, 1)
             : cache == TSUM_CACHE_CLEAN ? tsum_read_floor(&other_data, 0)
                                         : match->queue(match, candidate));
    TSUM_TRY(TSUM_CU(cuEventRecord, timer->events[0], timer->call.stream));
    TSUM_TRY(match->queue(match, candidate));
    TSUM_TRY(TSUM_CU(cuEventRecord, timer->events[1], timer->call.stream));
    TSUM_TRY(TSUM_CU(cuEventSynchronize, timer->events[1]));
    float milliseconds = 0;
    TSUM_TRY(TSUM_CU(cuEventElapsedTime, &milliseconds, timer->events[0], timer->events[1]));
    *us = 1e3 * milliseconds;
    return TRUESUM_OK;
}

truesum_status tsum_screen(const tsum_contest *match, int *best) {
    enum { MAX_ROUNDS = 7 };
    double us[TSUM_MAX_CANDIDATES][MAX_ROUNDS];
    /* Stopping early on a slow card keeps the tuner's whole search under 10 s. */
    double deadline = tsum_seconds() + 0.2;
    int rounds = 0;
    do {
        for (int c = 0; c < match->candidates; c++) TSUM_TRY(tsum_time(match, c, &us[c][rounds]));
    } while (++rounds < MAX_ROUNDS && tsum_seconds() < deadline);
    *best = 0;
    for (int c = 0; c < match->candidates; c++)
        if (tsum_quantile(us[c], rounds, 0.5) < tsum_quantile(us[*best], rounds, 0.5)) *best = c;
    return TRUESUM_OK;
}

static int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

double tsum_quantile(double *values, int count, double fraction) {
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return values[(int)(fraction * (count - 1))];
}

double tsum_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
