/* What the tuner decides, on a card whose timings are made up. */
#include <unistd.h>

#include "cuda/tools/probes.h"
#include "cuda/tools/timing.h"
#include "cuda/tuning.h"
#include "harness.h"

enum { FAVOURED_THREADS = 128, FAVOURED_BLOCKS = 5920 };

/* The favoured launches take this share of the usual time, on narrow data and on wide data. */
static float favoured_share[2];
static float jitter;

static bool is_wide;
static bool is_favoured;
static char cache[] = "/tmp/truesum-tuner-XXXXXX";

static cu_result name_function(cu_function *function, cu_module module, const char *name) {
    (void)module;
    *function = (cu_function)name;
    return CU_SUCCESS;
}

/* The fake driver would refuse a name as a handle. */
static cu_result grant_attribute(cu_function name, int attribute, int value) {
    (void)name, (void)attribute, (void)value;
    return CU_SUCCESS;
}

static cu_result note_launch(cu_function name, unsigned blocks, unsigned blocks_y,
                             unsigned blocks_z, unsigned threads, unsigned threads_y,
                             unsigned threads_z, unsigned shared, cu_stream stream,
                             void **arguments, void **extra) {
    (void)blocks_y, (void)blocks_z, (void)threads_y, (void)threads_z;
    (void)shared, (void)stream, (void)extra;
    const tsum_probe *probe = arguments[0];
    if (strcmp(name, "probe_fill") == 0 && probe->vectors != TSUM_FLUSH_BYTES / 16)
        is_wide = probe->binades > 32;
    if (strstr(name, "flat")) is_favoured = threads == FAVOURED_THREADS;
    if (strstr(name, "double_atomic")) is_favoured = blocks == FAVOURED_BLOCKS;
    return CU_SUCCESS;
}

static cu_result make_up_time(float *milliseconds, cu_event start, cu_event end) {
    static uint32_t state;
    (void)start, (void)end;
    state = state * 1664525 + 1013904223;
    *milliseconds = (is_favoured ? favoured_share[is_wide] : 1) + jitter * (float)state * 0x1p-32F;
    return CU_SUCCESS;
}

static int lines;
static void count_line(const char *line) { lines += line[0] == '['; }

/* Gives how many of the choices left the default, and checks that calls then follow them. */
static int tune(float narrow_share, float wide_share, float noise) {
    static tsum_tuning tuning;
    int changed = 0;
    lines = 0;
    favoured_share[0] = narrow_share;
    favoured_share[1] = wide_share;
    jitter = noise;
    CHECK_OK(tsum_tune(1, count_line, &tuning));
    CHECK(lines == TSUM_SIZE_CLASSES && remove(tuning.path) == 0);
    for (int k = 0; k < TSUM_SIZE_CLASSES; k++) {
        const tsum_tuned_class *tuned = &tuning.classes[k];
        tsum_choice used = tsum_tuned_choice(&tuning.card, tuned->n * (int64_t)sizeof(float));
        CHECK(tuned->tuned_us <= tuned->default_us);
        CHECK(used.geometry.threads == tuned->choice.geometry.threads);
        changed += (used.geometry.threads != 0) + (used.double_atomic_blocks != 0);
        if (narrow_share < 0.95F && used.geometry.threads)
            CHECK(used.geometry.threads == FAVOURED_THREADS &&
                  used.double_atomic_blocks == FAVOURED_BLOCKS);
    }
    CHECK(fake_count.refusals == 0 && fake_context_depth() == 0);
    CHECK(fake_count.held[FAKE_STREAM] == 0 && fake_count.held[FAKE_EVENT] == 0);
    CHECK(fake_count.device_bytes < TSUM_FIRST_CLASS_BYTES);
    return changed;
}

int main(void) {
    CHECK(mkdtemp(cache) && setenv("XDG_CACHE_HOME", cache, 1) == 0);
    CHECK_OK(tsum_driver_open());
    tsum_driver.cuModuleGetFunction = name_function;
    tsum_driver.cuFuncSetAttribute = grant_attribute;
    tsum_driver.cuLaunchKernel = note_launch;
    tsum_driver.cuEventElapsedTime = make_up_time;

    /* The default may have the favoured block size in some classes, but never the block count. */
    CHECK(tune(0.9F, 1, 0) > TSUM_SIZE_CLASSES);
    CHECK(tune(0.997F, 1, 0) == 0);  /* too slight a gain */
    CHECK(tune(0.9F, 1.1F, 0) == 0); /* a loss on wide data */
    CHECK(tune(1, 1, 0.01F) == 0);   /* luck alone */

    CHECK(chdir(cache) == 0 && rmdir("truesum") == 0 && rmdir(cache) == 0);
    return 0;
}
