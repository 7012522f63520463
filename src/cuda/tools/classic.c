#include "cuda/tools/classic.h"

#include <stdio.h>
#include <string.h>

#include "cuda/runtime/launch.h"
#include "cuda/runtime/scratch.h"
#include "cuda/tuning.h"
#include "truesum_classic.h"

enum { THREADS = TSUM_CLASSIC_THREADS, TILE = TSUM_CLASSIC_TILE, MAX_PARTIALS = 4096 };

typedef struct {
    const char *kernel; /* NULL for no launch */
    int64_t blocks;     /* raised to 1 */
    int threads;
} step;

static truesum_status launch(const tsum_call *call, const tsum_classic_task *task, step next) {
    if (!next.kernel) return TRUESUM_OK;
    tsum_grid grid = {.blocks = tsum_max(next.blocks, 1), .threads = next.threads};
    return tsum_launch(call, (tsum_kernel){tsum_image_classic, next.kernel}, grid, task);
}

static truesum_status launch_with_scratch(const tsum_call *call, tsum_classic_task task,
                                          size_t partial_bytes, step first, step second) {
    tsum_scratch scratch;
    TSUM_TRY(tsum_scratch_acquire(call, sizeof *task.state + partial_bytes, &scratch));
    task.state = scratch.memory;
    truesum_status status = launch(call, &task, first);
    if (status == TRUESUM_OK) status = launch(call, &task, second);
    return tsum_scratch_release(call, &scratch, status);
}

static truesum_status launch_two_passes(const tsum_call *call, tsum_classic_task task, step first) {
    task.partials = (int)tsum_max(first.blocks, 1);
    return launch_with_scratch(call, task, (size_t)task.partials * sizeof(float), first,
                               (step){"classic_second_pass", 1, THREADS});
}

static step tiled(const char *kernel, int64_t n, int64_t tiles) {
    return (step){kernel, tsum_ceil_div(n, tiles * TILE), THREADS};
}

static truesum_status chunked_atomic(const tsum_call *call, tsum_classic_task task) {
    TSUM_TRY(launch(call, &task, (step){"classic_zero", 1, 1}));
    return launch(call, &task,
                  task.n >= 20000000  ? tiled("classic_chunked_atomic_16", task.n, 16)
                  : task.n >= 2000000 ? tiled("classic_chunked_atomic_8", task.n, 8)
                                      : tiled("classic_chunked_atomic_4", task.n, 4));
}

truesum_status tsum_double_atomic(const tsum_call *call, tsum_classic_task task, int blocks) {
    step sum = {"classic_double_atomic", tsum_min(blocks, task.n / 64), THREADS};
    return launch_with_scratch(call, task, 0, sum, (step){"classic_cast_and_reset", 1, 1});
}

static truesum_status double_atomic(const tsum_call *call, tsum_classic_task task) {
    int64_t bytes = task.n * (int64_t)sizeof(float);
    int tuned = tsum_tuned_choice(&call->context->card, bytes).double_atomic_blocks;
    return tsum_double_atomic(call, task, tuned ? tuned : TSUM_DOUBLE_ATOMIC_BLOCKS);
}

static truesum_status double_last_block(const tsum_call *call, tsum_classic_task task) {
    enum { FEWEST_BLOCKS = 296, VALUES_PER_BLOCK = 25 * TSUM_LAST_BLOCK_THREADS };
    int64_t blocks = tsum_min(tsum_max(task.n / VALUES_PER_BLOCK, FEWEST_BLOCKS), MAX_PARTIALS);
    step sum = {"classic_double_last_block", blocks, TSUM_LAST_BLOCK_THREADS};
    return launch_with_scratch(call, task, (size_t)blocks * sizeof(double), sum, (step){0});
}

static truesum_status two_pass(const tsum_call *call, tsum_classic_task task) {
    enum { VALUES_PER_STEP = 4 * TSUM_TWO_PASS_THREADS };
    step first = {"classic_two_pass", 1, TSUM_TWO_PASS_THREADS};
    if (task.n <= 1024) return launch(call, &task, first);
    int64_t per_sm = task.n <= 16384 ? 1 : 4;
    first.blocks =
        tsum_min(per_sm * call->context->card.sm_count, tsum_ceil_div(task.n, VALUES_PER_STEP));
    return launch_two_passes(call, task, first);
}

static truesum_status kahan(const tsum_call *call, tsum_classic_task task) {
    int64_t blocks = tsum_min(tsum_ceil_div(task.n, THREADS), MAX_PARTIALS);
    return launch_two_passes(call, task, (step){"classic_kahan", blocks, THREADS});
}

static truesum_status unrolled(const tsum_call *call, tsum_classic_task task) {
    TSUM_TRY(TSUM_CU(cuMemsetD8Async, task.out, 0, sizeof *task.out, call->stream));
    return launch(call, &task, tiled("classic_unrolled", task.n, TSUM_UNROLLED_TILES));
}

static const struct {
    const char *name;
    truesum_status (*run)(const tsum_call *call, tsum_classic_task task);
} methods[] = {{"chunked_atomic", chunked_atomic},
               {"double_atomic", double_atomic},
               {"double_last_block", double_last_block},
               {"two_pass", two_pass},
               {"kahan", kahan},
               {"unrolled", unrolled}};

enum { METHOD_COUNT = sizeof methods / sizeof *methods };

const char *truesum_classic_method(size_t index) {
    return index < METHOD_COUNT ? methods[index].name : NULL;
}

static truesum_status fail_as_unknown(const char *method) {
    char known[160];
    size_t used = 0;
    for (int m = 0; m < METHOD_COUNT && used < sizeof known; m++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", m ? ", " : "",
                                 methods[m].name);
    return tsum_fail(TRUESUM_ERROR_VALUE, "unknown method \"%.64s\"; the methods are %s", method,
                     known);
}

static truesum_status check_arrays(const float *x, size_t n, const float *out) {
    if (!out || (n && !x))
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s is a null pointer", out ? "x" : "out");
    if (((uintptr_t)x | (uintptr_t)out) % sizeof(float))
        return tsum_fail(TRUESUM_ERROR_VALUE, "a classic method needs x and out aligned as floats");
    /* The most that a grid of the smallest blocks can cover: 32 TiB. */
    if (n > (size_t)INT32_MAX * 4 * TILE)
        return tsum_fail(TRUESUM_ERROR_VALUE, "n is %zu, which is more than a GPU holds", n);
    if ((uintptr_t)out - (uintptr_t)x < n * sizeof(float))
        return tsum_fail(TRUESUM_ERROR_VALUE, "out overlaps x; give it memory of its own");
    return TRUESUM_OK;
}

truesum_status truesum_classic_sum_f32(const char *method, const float *x, size_t n, float *out,
                                       void *stream) {
    if (!method) return tsum_fail(TRUESUM_ERROR_VALUE, "method is a null pointer");
    int m = 0;
    while (m < METHOD_COUNT && strcmp(method, methods[m].name) != 0) m++;
    if (m == METHOD_COUNT) return fail_as_unknown(method);
    TSUM_TRY(check_arrays(x, n, out));

    tsum_queue queue = {0, stream};
    tsum_call call;
    TSUM_TRY(tsum_cuda_device_of(n ? x : out, n ? "x" : "out", stream, &queue.device));
    TSUM_TRY(tsum_call_begin(queue, &call));
    truesum_status status = tsum_resolve_pointer(&call, &out, "out");
    if (status == TRUESUM_OK && n) status = tsum_resolve_pointer(&call, &x, "x");
    if (status == TRUESUM_OK)
        status = methods[m].run(&call, (tsum_classic_task){.x = x, .n = (int64_t)n, .out = out});
    return tsum_call_end(&call, status);
}
