#include "harness.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    long calls;
    long work;
    long held[FAKE_KINDS];
} footprint;

static scenario current;
static footprint *clean; /* shared with the children */

long total_launches(void) { return fake_count.launches[0] + fake_count.launches[1]; }

static long work_done(void) { return total_launches() + fake_count.transfers + fake_count.waits; }

static bool passes_apart(void (*test)(void)) {
    enum { SECONDS_BEFORE_IT_HAS_HUNG = 120 };
    (void)fflush(NULL);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(SECONDS_BEFORE_IT_HAS_HUNG);
        fake.checks_kernel_names = IMAGES_ARE_READABLE;
        test();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status == 0;
}

void run_apart(const char *name, void (*test)(void)) {
    if (passes_apart(test)) return;
    (void)fprintf(stderr, "%s failed\n", name);
    exit(1);
}

static truesum_status call_and_check_thread(void) {
    cu_context context = fake_current_context();
    int depth = fake_context_depth();
    int mode = fake_capture_mode();
    truesum_status status = current.call();
    CHECK(fake_current_context() == context && fake_context_depth() == depth);
    CHECK(fake_capture_mode() == mode);
    return status;
}

static truesum_status call_with_fault(long at, long *work) {
    fault.at = 0;
    if (current.prepare) current.prepare();
    (void)tsum_fail(TRUESUM_OK, "none");
    long before = work_done();
    fault.calls = 0;
    fault.at = at;
    truesum_status status = call_and_check_thread();
    fault.at = 0;
    *work = work_done() - before;
    return status;
}

static void measure_clean_run(void) {
    CHECK_OK(call_with_fault(0, &clean->work));
    clean->calls = fault.calls;
    CHECK_OK(call_and_check_thread());
    CHECK(fake_count.refusals == 0);
    for (int kind = 0; kind < FAKE_KINDS; kind++) clean->held[kind] = fake_count.held[kind];
}

static void check_report(truesum_status status) {
    const char *message = truesum_last_error();
    bool is_driver = strncmp(fault.victim, "cu", 2) == 0;
    if (!is_driver) {
        CHECK(status == TRUESUM_ERROR_MEMORY && strstr(message, "memory"));
    } else if (strcmp(fault.victim, "cuGetProcAddress_v2") == 0) {
        CHECK(status == TRUESUM_ERROR_NO_GPU && strstr(message, "driver"));
    } else if (strcmp(fault.victim, "cuInit") == 0) {
        CHECK(status == TRUESUM_ERROR_NO_GPU && strstr(message, FAKE_ERROR_TEXT));
    } else if (fake_count.refusals) {
        /* The fault was passed over, and a later call paid for it. */
        CHECK(strcmp(fault.victim, "cuThreadExchangeStreamCaptureMode") == 0);
        CHECK(status == TRUESUM_ERROR_CUDA && strstr(message, "refused"));
    } else {
        bool is_memory = fault.result == CU_ERROR_OUT_OF_MEMORY;
        CHECK(status == (is_memory ? TRUESUM_ERROR_MEMORY : TRUESUM_ERROR_CUDA));
        CHECK(strstr(message, fault.victim) && strstr(message, FAKE_ERROR_TEXT));
    }
}

static void name_victim(void) {
    (void)fprintf(stderr, "the fault was in %s\n", fault.victim ? fault.victim : "no call");
}

static void survive_fault(void) {
    long work;
    CHECK(atexit(name_victim) == 0); /* only a failed check leaves by exit() */
    truesum_status status = call_with_fault(fault.at, &work);
    CHECK(fault.victim);
    if (status == TRUESUM_OK)
        CHECK(work == clean->work);
    else
        check_report(status);
    long refusals = fake_count.refusals;
    CHECK_OK(call_and_check_thread());
    CHECK(fake_count.refusals == refusals);
    for (int kind = 0; kind < FAKE_KINDS; kind++) CHECK(fake_count.held[kind] <= clean->held[kind]);
}

long sweep_faults(scenario tried) {
    if (!clean)
        clean =
            mmap(NULL, sizeof *clean, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(clean != MAP_FAILED);
    current = tried;
    run_apart(tried.name, measure_clean_run);
    for (fault.at = 1; fault.at <= clean->calls; fault.at++) {
        fault.result = fault.at % 2 ? FAKE_ERROR : CU_ERROR_OUT_OF_MEMORY;
        if (passes_apart(survive_fault)) continue;
        (void)fprintf(stderr, "%s failed, with a fault in call %ld\n", tried.name, fault.at);
        exit(1);
    }
    fault.at = 0;
    (void)printf("%s: %ld faults\n", tried.name, clean->calls);
    return clean->calls;
}
