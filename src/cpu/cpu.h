/* The CPU back end. */
#pragma once

#include "core/scan.h"
#include "core/watch.h"

/* Short of threads or memory, it does the work more slowly, except that groups need their scratch.
 * A bad key gives TRUESUM_ERROR_VALUE before any output is written; the caller words the error. */
truesum_status tsum_cpu_run(const tsum_job *job, tsum_watch *watch);

truesum_status tsum_cpu_scan(const tsum_scan_job *scan, tsum_watch *watch);

/* The instruction set in use: "portable", "avx2", "avx512" or "neon". */
const char *tsum_cpu_path(void);

/* For tests. Fails if this machine lacks the path. NULL restores the default: TRUESUM_CPU_PATH, or
 * else the widest. */
bool tsum_cpu_set_path(const char *name);

/* For tests: the bytes of input that are worth one thread. 0 restores the default. */
void tsum_cpu_set_thread_grain(int64_t bytes);

/* The read floor, for benchmarks: a plain, inexact vector sum of floats on the same threads. */
double tsum_cpu_plain_sum(const void *x, int64_t n, truesum_type type, int threads);
