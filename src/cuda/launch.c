#include "cuda/launch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { CACHE_BITS = 9, CACHE_ENTRIES = 1 << CACHE_BITS }; /* several times our kernel count */

typedef struct {
    _Atomic(const char *) name; /* set last, so that readers need no lock */
    cu_function function;
} cache_entry;

struct tsum_kernel_cache {
    pthread_mutex_t loading;
    struct {
        const unsigned char *image;
        cu_module module;
    } modules[TSUM_IMAGE_COUNT];
    cache_entry entries[CACHE_ENTRIES];
};

struct tsum_kernel_cache *tsum_kernel_cache_create(void) {
    struct tsum_kernel_cache *cache = calloc(1, sizeof *cache);
    if (cache) pthread_mutex_init(&cache->loading, NULL);
    return cache;
}

/* The entry that holds `name`, or else the empty one where it belongs. */
static cache_entry *probe(struct tsum_kernel_cache *cache, const char *name) {
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15U;
    for (uint64_t i = (uintptr_t)name * golden_ratio >> (64 - CACHE_BITS);; i++) {
        cache_entry *entry = &cache->entries[i % CACHE_ENTRIES];
        const char *held = atomic_load_explicit(&entry->name, memory_order_acquire);
        if (!held || held == name) return entry;
    }
}

static truesum_status check_load(const tsum_card *card, cu_result result, const char *function) {
    if (result == CU_ERROR_NO_BINARY_FOR_GPU)
        return tsum_fail(TRUESUM_ERROR_NO_GPU,
                         "%s (sm_%d%d) is not supported by this build, whose kernels are for %s; "
                         "rebuild truesum on this machine",
                         card->name, card->major, card->minor, tsum_images_targets);
    if (result == CU_ERROR_UNSUPPORTED_PTX_VERSION)
        return tsum_fail(TRUESUM_ERROR_NO_GPU,
                         "the NVIDIA driver is too old to compile this build's PTX for %s; upgrade "
                         "it, or rebuild truesum on this machine",
                         card->name);
    return tsum_driver_check(result, function);
}

static truesum_status load(tsum_context *context, tsum_kernel kernel, cu_function *function) {
    struct tsum_kernel_cache *cache = context->kernels;
    cache_entry *entry = probe(cache, kernel.name);
    if (!entry->name) {
        int m = 0;
        while (cache->modules[m].image && cache->modules[m].image != kernel.image) m++;
        if (!cache->modules[m].image) {
            cu_result result =
                tsum_driver.cuModuleLoadData(&cache->modules[m].module, kernel.image);
            TSUM_TRY(check_load(&context->card, result, "cuModuleLoadData"));
            cache->modules[m].image = kernel.image;
        }
        cu_result result = tsum_driver.cuModuleGetFunction(&entry->function,
                                                           cache->modules[m].module, kernel.name);
        TSUM_TRY(check_load(&context->card, result, "cuModuleGetFunction"));
        atomic_store_explicit(&entry->name, kernel.name, memory_order_release);
    }
    *function = entry->function;
    return TRUESUM_OK;
}

static truesum_status find_function(tsum_context *context, tsum_kernel kernel,
                                    cu_function *function) {
    cache_entry *entry = probe(context->kernels, kernel.name);
    if (atomic_load_explicit(&entry->name, memory_order_acquire) == kernel.name) {
        *function = entry->function;
        return TRUESUM_OK;
    }
    pthread_mutex_lock(&context->kernels->loading);
    int mode = tsum_relax_capture_mode();
    truesum_status status = load(context, kernel, function);
    tsum_restore_capture_mode(mode);
    pthread_mutex_unlock(&context->kernels->loading);
    return status;
}

truesum_status tsum_launch(const tsum_call *call, tsum_kernel kernel, tsum_grid grid,
                           const void *argument) {
    cu_function function;
    TSUM_TRY(find_function(call->context, kernel, &function));
    void *arguments[] = {(void *)argument};
    return TSUM_CU(cuLaunchKernel, function, (unsigned)grid.blocks,
                   (unsigned)tsum_max(grid.blocks_y, 1), 1, (unsigned)grid.threads, 1, 1,
                   (unsigned)grid.shared_bytes, call->stream, arguments, NULL);
}

truesum_status tsum_resident_blocks(const tsum_call *call, tsum_kernel kernel, tsum_grid grid,
                                    int *blocks) {
    cu_function function;
    int per_sm = 0;
    TSUM_TRY(find_function(call->context, kernel, &function));
    TSUM_TRY(TSUM_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &per_sm, function, grid.threads,
                     (size_t)grid.shared_bytes));
    *blocks = (int)tsum_max(per_sm, 1) * call->context->card.sm_count;
    return TRUESUM_OK;
}
