/* Every kind of call, from a thread with a small stack. */
#include <limits.h>
#include <pthread.h>

#include "groups.h"
#include "paths.h"

enum { SMALL_STACK = 32 << 10 }; /* the least that Python allows */

static void on_small_stack(void *(*call)(void *), const void *argument) {
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes,
                                    (size_t)tsum_max(SMALL_STACK, PTHREAD_STACK_MIN)) == 0);
    CHECK(pthread_attr_setguardsize(&attributes, 1 << 16) == 0); /* no frame can step over it */
    CHECK(pthread_create(&thread, &attributes, call, (void *)argument) == 0);
    CHECK(pthread_join(thread, NULL) == 0 && pthread_attr_destroy(&attributes) == 0);
}

static void *run_problem(void *argument) {
    const problem *p = argument;
    CHECK_OK(run(p, p->offsets));
    return NULL;
}

static bool solve_on_small_stack(const problem *p, const char *before) {
    FOR_EACH_PATH {
        memcpy(p->out.memory, before, p->out.bytes);
        on_small_stack(run_problem, p);
    }
    return true;
}

static void *run_keyed_problem(void *argument) {
    const keyed_problem *k = argument;
    CHECK(run_keyed(k) == (k->has_bad_key ? TRUESUM_ERROR_VALUE : TRUESUM_OK));
    return NULL;
}

static bool solve_keyed_on_small_stack(const keyed_problem *k, const char *before) {
    FOR_EACH_PATH {
        memcpy(k->base.out.memory, before, k->base.out.bytes);
        on_small_stack(run_keyed_problem, k);
    }
    return true;
}

/* The calls that random problems leave out. The first of them has to start the workers. */
static void *run_other_calls(void *unused) {
    enum { COUNT = 1 << 12 };
    static double ones[2 * COUNT];
    static truesum_acc total;
    static truesum_options options = TRUESUM_OPTIONS_INIT;
    static const int64_t count = COUNT;
    static const truesum_view x = {ones, TRUESUM_F64, 1, &count, NULL, TRUESUM_CPU, 0, 0};
    static const truesum_view z = {ones, TRUESUM_C128, 1, &count, .flags = TRUESUM_CONJUGATED};
    double parts[2];
    for (int i = 0; i < 2 * COUNT; i++) ones[i] = 1;
    options.threads = 2;
    truesum_view out = {.data = parts, .type = TRUESUM_C128};
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &z, NULL, NULL, 0, &out, &options));
    CHECK(parts[0] == COUNT && parts[1] == -COUNT);
    CHECK(truesum_reduce(TRUESUM_SUM, &z, NULL, &options.threads, 1, &out, NULL) != TRUESUM_OK);
    out = (truesum_view){.data = &total, .type = TRUESUM_ACC};
    CHECK_OK(truesum_reduce_list(TRUESUM_NORM, &x, NULL, 1, &out, &options));
    CHECK_OK(truesum_acc_add_f64(&total, ones, COUNT));
    CHECK_OK(truesum_acc_round(&total, TRUESUM_SUM, TRUESUM_F64, parts));
    CHECK(parts[0] == 2 * COUNT);
    return unused;
}

int main(int argc, char **argv) {
    if (UNDER_A_TOOL) return SKIPPED; /* tools change the frames */
    tsum_cpu_set_thread_grain(512);
    on_small_stack(run_other_calls, NULL);
    return solve_random_problems(argc, argv, 1000, solve_on_small_stack) ||
           solve_random_keyed_problems(argc, argv, 500, solve_keyed_on_small_stack);
}
