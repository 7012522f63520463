#include "cpu/workspace.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Serves every call that does not overlap another. */
static tsum_workspace resident;
static atomic_bool resident_is_taken;

static void free_resident(void) {
    atomic_store_explicit(&resident_is_taken, false, memory_order_release);
}

/* A thread that held it does not exist in a forked child. */
static void watch_for_forks(void) { (void)pthread_atfork(NULL, NULL, free_resident); }

tsum_workspace *tsum_workspace_take(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    while (atomic_exchange_explicit(&resident_is_taken, true, memory_order_acquire)) {
        tsum_workspace *own = aligned_alloc(_Alignof(tsum_workspace), sizeof *own);
        if (own) return own;
        sched_yield();
    }
    return &resident;
}

void tsum_workspace_give_back(tsum_workspace *workspace) {
    if (workspace == &resident)
        free_resident();
    else
        free(workspace);
}
