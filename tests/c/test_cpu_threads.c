/* The pool: laziness, thread counts, affinity, signals, concurrent callers, fork and small stacks.
 */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "vectors.h"

enum { COUNT = 1 << 19, CALLERS = 4, SMALL_STACK = 128 << 10, MAX_WORKERS = 64 };

static double values[COUNT];
static oracle expected;
static atomic_bool stop;

static void check_sum(int threads) {
    int64_t count = COUNT;
    truesum_acc acc;
    truesum_view x = {.data = values, .type = TRUESUM_F64, .ndim = 1, .shape = &count};
    truesum_view out = {.data = &acc, .type = TRUESUM_ACC};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.threads = threads;
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &x, NULL, NULL, 0, &out, &options));
    CHECK(oracle_equals_acc(&expected, &acc));
}

/* The ids of the process's threads. */
static int list_threads(pid_t *ids) {
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks)) && count < MAX_WORKERS;)
        if (task->d_name[0] != '.') ids[count++] = (pid_t)strtol(task->d_name, NULL, 10);
    closedir(tasks);
    return count;
}

static int count_threads(void) {
    pid_t ids[MAX_WORKERS];
    return list_threads(ids);
}

static void in_child(void (*test)(void)) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(60);
        test();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void test_lazy_start(void) {
    int before = count_threads();
    CHECK_OK(truesum_set_num_threads(3));
    (void)truesum_sum_f64(values, 50000);
    check_sum(1);
    CHECK(count_threads() == before);
    check_sum(0);
    CHECK(count_threads() == before + 2);
    check_sum(2);
    check_sum(1000); /* 4 MiB is worth four */
    CHECK(count_threads() == before + 3);
}

static void test_openmp_variable(void) {
    CHECK(setenv("TRUESUM_NUM_THREADS", "", 1) == 0 && setenv("OMP_NUM_THREADS", " 37 ,2", 1) == 0);
    CHECK(truesum_get_num_threads() == 37);
}

static void test_environment(void) {
    CHECK(setenv("OMP_NUM_THREADS", "7", 1) == 0);
    CHECK(setenv("TRUESUM_NUM_THREADS", "5", 1) == 0 && truesum_get_num_threads() == 5);
    CHECK_OK(truesum_set_num_threads(2));
    CHECK_FAILS(truesum_set_num_threads(-1), TRUESUM_ERROR_VALUE, "negative");
    CHECK(truesum_get_num_threads() == 2);
    CHECK_OK(truesum_set_num_threads(0));
    CHECK(truesum_get_num_threads() == 5);

    CHECK(tsum_cpu_set_path(NULL) && !tsum_cpu_set_path("abacus"));
    CHECK(setenv("TRUESUM_CPU_PATH", "portable", 1) == 0 && !strcmp(tsum_cpu_path(), "portable"));
    CHECK(tsum_cpu_set_path(NULL) && setenv("TRUESUM_CPU_PATH", "abacus", 1) == 0);
    check_sum(1);
}

static int count_threads_on(const cpu_set_t *cpus) {
    pid_t ids[MAX_WORKERS];
    int count = 0;
    for (int i = list_threads(ids) - 1; i >= 0; i--) {
        cpu_set_t own;
        count += sched_getaffinity(ids[i], sizeof own, &own) == 0 && CPU_EQUAL(&own, cpus);
    }
    return count;
}

static void test_affinity(void) {
    cpu_set_t cpus;
    CHECK(setenv("TRUESUM_NUM_THREADS", "2 or 3", 1) == 0 &&
          setenv("OMP_NUM_THREADS", "0", 1) == 0);
    CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    CHECK(truesum_get_num_threads() == CPU_COUNT(&cpus));
    check_sum(2);
    for (int cpu = 0; CPU_COUNT(&cpus) > 1; cpu++) CPU_CLR(cpu, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0 && truesum_get_num_threads() == 1);
    /* The worker follows when it next joins in. If it never does, the alarm ends the test. */
    while (count_threads_on(&cpus) < 2) check_sum(2);
}

/* Were it open in a worker, this signal would end the process. */
static void test_signals_avoid_workers(void) {
    sigset_t signals;
    int received;
    check_sum(4);
    CHECK(pthread_sigmask(SIG_SETMASK, NULL, &signals) == 0 && !sigismember(&signals, SIGUSR1));
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    CHECK(pthread_sigmask(SIG_BLOCK, &signals, NULL) == 0 && kill(getpid(), SIGUSR1) == 0);
    check_sum(4);
    CHECK(sigwait(&signals, &received) == 0 && received == SIGUSR1);
}

static void test_child_has_its_own_pool(void) {
    int before = count_threads();
    check_sum(3);
    CHECK(count_threads() == before + 2);
}

static void *keep_summing(void *unused) {
    for (int i = 0; i < 12 || !atomic_load(&stop); i++) check_sum(1 + i % 4);
    return unused;
}

/* The forks come while the other callers are inside the pool. */
static void test_concurrent_callers(bool with_forks) {
    pthread_t callers[CALLERS];
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, SMALL_STACK) == 0);
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_create(&callers[i], &attributes, keep_summing, NULL) == 0);
    for (int i = 0; i < 10 && with_forks; i++) in_child(test_child_has_its_own_pool);
    atomic_store(&stop, true);
    for (int i = 0; i < CALLERS; i++) CHECK(pthread_join(callers[i], NULL) == 0);
}

static void test_plain_sum(void) {
    static float ones[COUNT + 77];
    for (int i = 0; i < COUNT_OF(ones); i++) ones[i] = 1;
    FOR_EACH_PATH {
        CHECK(tsum_cpu_plain_sum(ones, COUNT_OF(ones), TRUESUM_F32, 2) == COUNT_OF(ones));
    }
}

int main(void) {
    flavour kind = {1000, 60, UINT64_MAX, true, 0};
    for (int i = 0; i < COUNT; i++) put(values, i, TRUESUM_F64, random_element(TRUESUM_F64, kind));
    expected = exact_total(TRUESUM_SUM, values, NULL, COUNT, TRUESUM_F64);
    /* ThreadSanitizer has threads of its own. No tool follows a fork among running threads. */
    if (!UNDER_TSAN) {
        in_child(test_lazy_start);
        in_child(test_environment);
        in_child(test_openmp_variable);
        in_child(test_affinity);
        in_child(test_signals_avoid_workers);
    }
    test_concurrent_callers(!UNDER_A_TOOL);
    test_plain_sum();
    return 0;
}
