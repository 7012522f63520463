/* The benchmarks' floor, shared among threads as an exact sum would be. */
#include <pthread.h>

#include "cpu/cpu.h"
#include "cpu/pool.h"
#include "cpu/threads.h"

typedef struct {
    const char *x;
    truesum_type type;
    double sum;
    pthread_mutex_t lock;
} plain_work;

static void add_share(const tsum_walker *walker, void *context, int64_t begin, int64_t end) {
    plain_work *work = context;
    double sum = walker->leaves->plain_sum(work->x + begin * tsum_type_size(work->type),
                                           end - begin, work->type);
    pthread_mutex_lock(&work->lock);
    work->sum += sum;
    pthread_mutex_unlock(&work->lock);
}

double tsum_cpu_plain_sum(const void *x, int64_t n, truesum_type type, int threads) {
    plain_work work = {x, type, 0, PTHREAD_MUTEX_INITIALIZER};
    tsum_call call = {0};
    tsum_walker walker = {NULL, tsum_cpu_leaves(), &call, tsum_workspace_take(), threads};
    tsum_parallel_for(&walker, n, tsum_threads_for(n, tsum_type_size(type), threads), add_share,
                      &work);
    tsum_workspace_give_back(walker.workspace);
    return work.sum;
}
