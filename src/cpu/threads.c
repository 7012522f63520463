#include "cpu/threads.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"
#include "cpu/cpu.h"

/* One core sums DEFAULT_GRAIN bytes in about the time that another takes to wake. */
enum { DEFAULT_GRAIN = 1 << 20, MAX_THREADS = 1024 };

static _Atomic int64_t grain = DEFAULT_GRAIN;
static atomic_int requested;
static int from_environment;

/* 0 unless the variable holds a positive number. OpenMP allows blanks round it, and a list, with a
 * number for each level of nesting; the first is the outermost. */
static int threads_in(const char *variable) {
    const char *text = getenv(variable);
    char *end = NULL;
    long threads = text ? strtol(text, &end, 10) : 0;
    if (threads <= 0 || threads > INT_MAX) return 0;
    end += strspn(end, " \t");
    return *end == '\0' || *end == ',' ? (int)threads : 0;
}

static void read_environment(void) {
    from_environment = threads_in("TRUESUM_NUM_THREADS");
    if (!from_environment) from_environment = threads_in("OMP_NUM_THREADS");
}

static int usable_cpus(void) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
    return (int)tsum_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

truesum_status truesum_set_num_threads(int threads) {
    if (threads < 0)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "the thread count is negative: %d; give 1 or more, or 0 for the default",
                         threads);
    atomic_store(&requested, threads);
    return TRUESUM_OK;
}

int truesum_get_num_threads(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int threads = atomic_load(&requested);
    if (threads) return threads;
    pthread_once(&once, read_environment);
    return from_environment ? from_environment : usable_cpus();
}

void tsum_cpu_set_thread_grain(int64_t bytes) {
    atomic_store(&grain, bytes ? bytes : DEFAULT_GRAIN);
}

int64_t tsum_box_limit(int64_t wanted) {
    return tsum_min(wanted, atomic_load_explicit(&grain, memory_order_relaxed));
}

int tsum_threads_for(int64_t count, int64_t bytes, int limit) {
    int64_t work;
    int64_t share = atomic_load_explicit(&grain, memory_order_relaxed);
    if (__builtin_mul_overflow(count, bytes, &work)) work = INT64_MAX;
    if (limit == 1 || work < 2 * share) return 1;
    return (int)tsum_min(tsum_min(work / share, MAX_THREADS),
                         limit ? limit : truesum_get_num_threads());
}

int64_t tsum_heavy_length(int64_t count, int64_t bytes, int threads) {
    enum { HEAVY_SHARE = 4 }; /* a stretch is heavy from this fraction of a thread's work */
    if (threads == 1) return INT64_MAX;
    int64_t heavy = tsum_ceil_div(count, (int64_t)HEAVY_SHARE * threads);
    /* One that is too small to split is better run beside the others. */
    while (tsum_threads_for(heavy, bytes, threads) == 1) heavy *= 2;
    return heavy;
}
