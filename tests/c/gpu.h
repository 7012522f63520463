/* The GPU, for the C tests. */
#ifndef TESTS_GPU_H
#define TESTS_GPU_H

#include <dlfcn.h>

#include "check.h"
#include "cuda/runtime/context.h"

/* Makes device 0 current for good. Exits if there is no GPU: as a skip, unless one is required. */
static inline tsum_context *require_gpu(void) {
    tsum_call call;
    if (tsum_call_begin((tsum_queue){0, NULL}, &call) == TRUESUM_OK) return call.context;
    (void)fprintf(stderr, "needs a GPU: %s\n", truesum_last_error());
    exit(getenv("TRUESUM_REQUIRE_GPU") ? 1 : SKIPPED);
}

enum { CARDS = 4, SLOW_FP64_CARD = CARDS - 1 };

/* The card decides which walk a shape takes, so a test poses as several. Card 0 is the real one.
 * To the others, which have few SMs and little cache, a small job is a large one. */
static inline void pose_as_card(tsum_context *context, int variant) {
    static tsum_card real;
    if (!real.sm_count) real = context->card;
    context->card = real;
    if (variant == 0) return;
    context->card.sm_count = variant == 2 ? 16 : 1;
    context->card.l2_bytes = 64;
    context->card.slow_fp64 = variant == SLOW_FP64_CARD;
}

static inline void *driver_symbol(const char *name) {
    void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    CHECK(symbol);
    return symbol;
}

/* Calls a driver function that the library has no use for. `types` is its parameter list. */
#define DRIVER(name, types, ...)                                                                   \
    CHECK((__extension__(cu_result(*) types) driver_symbol(#name))(__VA_ARGS__) == CU_SUCCESS)

static inline size_t free_device_bytes(void) {
    size_t free_bytes;
    size_t all_bytes;
    DRIVER(cuMemGetInfo_v2, (size_t *, size_t *), &free_bytes, &all_bytes);
    return free_bytes;
}

static inline void *device_alloc(size_t bytes) {
    void *memory;
    CHECK_OK(TSUM_CU(cuMemAlloc, &memory, bytes ? bytes : 1));
    return memory;
}

static inline void device_free(void *memory) { CHECK_OK(TSUM_CU(cuMemFree, memory)); }

static inline void upload(void *to, const void *from, size_t bytes) {
    CHECK_OK(TSUM_CU(cuMemcpyHtoDAsync, to, from, bytes, NULL));
    CHECK_OK(TSUM_CU(cuStreamSynchronize, NULL));
}

static inline void *device_copy(const void *from, size_t bytes) {
    void *memory = device_alloc(bytes);
    upload(memory, from, bytes);
    return memory;
}

/* Points a view, and the `memory` that holds it if any does, at a copy on the device. */
static inline void move_to_gpu(truesum_view *view, char **memory, size_t bytes) {
    if (!*memory) return;
    char *copy = device_copy(*memory, bytes);
    view->data = copy + ((const char *)view->data - *memory);
    view->device = TRUESUM_CUDA;
    *memory = copy;
}

static inline void download(void *to, const void *from, size_t bytes, void *stream) {
    CHECK_OK(TSUM_CU(cuMemcpyDtoHAsync, to, (void *)from, bytes, stream));
    CHECK_OK(TSUM_CU(cuStreamSynchronize, stream));
}

static inline truesum_view device_view(const void *data, truesum_type type, int ndim,
                                       const int64_t *shape) {
    return (truesum_view){data, type, ndim, shape, NULL, TRUESUM_CUDA, 0, 0};
}

#endif
