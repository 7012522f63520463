/* Runs scenarios in fresh processes, with and without faults. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "../c/check.h"
#include "fake_cuda.h"

/* What the library opens when it asks for the driver. */
extern const char *driver_file;

/* What the library takes for the version of its kernels, so that CPU-only builds are tested too. */
extern int __wrap_tsum_images_cuda_major;

/* By the library so far, whether freed since or not. */
extern atomic_long heap_bytes_requested;

typedef struct {
    const char *name;
    void (*prepare)(void); /* runs without faults; may be NULL */
    truesum_status (*call)(void);
} scenario;

/* Fails the scenario's k-th call of the driver, the heap or pthreads, for every k. Each time it
 * must report the cause or do all its work, restore the thread's state, work when called again, and
 * then hold no more than a run without faults does. Returns the number of calls. */
long sweep_faults(scenario tried);

/* Runs `test` in a child process, which must exit with 0. */
void run_apart(const char *name, void (*test)(void));
#define RUN_APART(test) run_apart(#test, test)

long total_launches(void);

#endif
