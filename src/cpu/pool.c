#include "cpu/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

enum {
    PIECES_PER_THREAD = 8, /* so that a slow or late thread holds the others up little */
    WORKER_STACK = sizeof(tsum_workspace) + (2 << 20) /* thread-local data comes out of it too */
};

typedef struct {
    const tsum_walker *owner;
    tsum_task *task;
    void *context;
    int64_t count;
    int64_t piece;
    int64_t pieces;
    _Atomic int64_t next;
    cpu_set_t cpus; /* the caller's; empty if unknown */
} shared_loop;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_seats;
    pthread_cond_t all_left;
    shared_loop *current; /* NULL when the pool is free */
    int workers;
    int seats;  /* how many more workers may join the loop */
    int joined; /* how many are in it */
} pool_state;

#define EMPTY_POOL                                                                                 \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0, 0, 0 }

static pool_state pool = EMPTY_POOL;
static bool survives_fork;

/* A child has none of the workers, and none of the threads that may have held the lock. */
static void forget_workers(void) { pool = (pool_state)EMPTY_POOL; }

static void watch_for_forks(void) {
    survives_fork = pthread_atfork(NULL, NULL, forget_workers) == 0;
}

static tsum_walker walker_for_share(const tsum_walker *owner, tsum_workspace *workspace) {
    tsum_forget_guesses(workspace);
    return (tsum_walker){owner->job, owner->leaves, owner->call, workspace, 1};
}

static void run_pieces(shared_loop *work, tsum_workspace *workspace) {
    tsum_walker walker = walker_for_share(work->owner, workspace);
    for (int64_t i; (i = atomic_fetch_add(&work->next, 1)) < work->pieces;) {
        int64_t begin = i * work->piece;
        work->task(&walker, work->context, begin,
                   begin + tsum_min(work->piece, work->count - begin));
    }
}

static void move_to(const cpu_set_t *wanted, cpu_set_t *own) {
    if (CPU_COUNT(wanted) == 0 || CPU_EQUAL(wanted, own)) return;
    (void)sched_setaffinity(0, sizeof *wanted, wanted);
    *own = *wanted;
}

static void *serve(void *unused) {
    tsum_workspace workspace;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    (void)tsum_default_float_mode();
    (void)pthread_setname_np(pthread_self(), "truesum");
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (pool.seats == 0) pthread_cond_wait(&pool.has_seats, &pool.lock);
        shared_loop *work = pool.current;
        pool.seats--;
        pool.joined++;
        pthread_mutex_unlock(&pool.lock);
        move_to(&work->cpus, &cpus);
        run_pieces(work, &workspace);
        pthread_mutex_lock(&pool.lock);
        if (--pool.joined == 0) pthread_cond_signal(&pool.all_left);
    }
    return unused;
}

/* Workers inherit a mask that leaves signals to the application's threads. Faults stay open, as
 * blocking one would kill the process without running the application's handler. */
static void start_workers(int wanted) {
    pthread_attr_t attributes;
    if (pool.workers >= wanted || pthread_attr_init(&attributes) != 0) return;
    (void)pthread_attr_setstacksize(&attributes, WORKER_STACK);
    (void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigset_t blocked;
    sigset_t found;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &found);
    pthread_t thread;
    while (pool.workers < wanted && pthread_create(&thread, &attributes, serve, NULL) == 0)
        pool.workers++;
    pthread_sigmask(SIG_SETMASK, &found, NULL);
    pthread_attr_destroy(&attributes);
}

static bool open_loop(shared_loop *work, int helpers) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    if (!survives_fork) return false;
    if (sched_getaffinity(0, sizeof work->cpus, &work->cpus) != 0) CPU_ZERO(&work->cpus);
    pthread_mutex_lock(&pool.lock);
    bool is_free = !pool.current;
    int seats = 0;
    if (is_free) {
        start_workers(helpers);
        pool.current = work;
        pool.seats = seats = (int)tsum_min(helpers, pool.workers);
    }
    bool needs_all = seats == pool.workers;
    pthread_mutex_unlock(&pool.lock);
    if (needs_all) pthread_cond_broadcast(&pool.has_seats);
    for (int i = 0; i < seats && !needs_all; i++) pthread_cond_signal(&pool.has_seats);
    return is_free;
}

/* Waits a little, with the lock held before and after, and then lets the caller cancel. */
static void wait_for_workers(const tsum_walker *walker) {
    enum { SECOND_NS = 1000000000 };
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += TSUM_WATCH_INTERVAL_NS / 4;
    until.tv_sec += until.tv_nsec / SECOND_NS;
    until.tv_nsec %= SECOND_NS;
    if (pthread_cond_timedwait(&pool.all_left, &pool.lock, &until) == 0) return;
    pthread_mutex_unlock(&pool.lock);
    (void)tsum_may_go_on(walker, TSUM_WATCH_BYTES);
    pthread_mutex_lock(&pool.lock);
}

/* Waits only for workers that joined: one that wakes late finds no seat. */
static void close_loop(const tsum_walker *walker) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&pool.lock);
    pool.seats = 0;
    while (pool.joined) wait_for_workers(walker);
    pool.current = NULL;
    pthread_mutex_unlock(&pool.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

void tsum_parallel_for(const tsum_walker *walker, int64_t count, int threads, tsum_task *task,
                       void *context) {
    if (threads > 1 && count > 1) {
        int64_t piece = tsum_ceil_div(count, (int64_t)threads * PIECES_PER_THREAD);
        shared_loop work = {walker, task, context, count, piece, tsum_ceil_div(count, piece),
                            0,      {{0}}};
        if (open_loop(&work, (int)tsum_min(threads, work.pieces) - 1)) {
            run_pieces(&work, walker->workspace);
            close_loop(walker);
            return;
        }
    }
    tsum_walker alone = walker_for_share(walker, walker->workspace);
    task(&alone, context, 0, count);
}
