#include "cuda/runtime/launch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cuda/device/params.h"

enum { CACHE_BITS = 9, CACHE_ENTRIES = 1 << CACHE_BITS }; /* several times our kernel count */

/* A block has 48 KiB without asking, and every card since Turing grants this much. */
enum { SHARED_BYTES = 64 << 10 };

typedef struct {
    _Atomic(const char *) name; /* set last, so that readers need no lock */
    cu_function function;
    int arch; /* 90 for a kernel compiled as compute_90 */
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

static truesum_status load(tsum_context *context, tsum_kernel kernel, cache_entry *entry) {
    struct tsum_kernel_cache *cache = context->kernels;
    int declared;
    int m = 0;
    while (cache->modules[m].image && cache->modules[m].image != kernel.image) m++;
    cu_module *module = &cache->modules[m].module;
    if (!cache->modules[m].image) {
        cu_result result = tsum_driver.cuModuleLoadData(module, kernel.image);
        TSUM_TRY(check_load(&context->card, result, "cuModuleLoadData"));
        cache->modules[m].image = kernel.image;
    }
    cu_result result = tsum_driver.cuModuleGetFunction(&entry->function, *module, kernel.name);
    TSUM_TRY(check_load(&context->card, result, "cuModuleGetFunction"));
    TSUM_TRY(TSUM_CU(cuFuncGetAttribute, &entry->arch, CU_FUNCTION_PTX_ARCH, entry->function));
    TSUM_TRY(TSUM_CU(cuFuncGetAttribute, &declared, CU_FUNCTION_DECLARED_BYTES, entry->function));
    TSUM_TRY(TSUM_CU(cuFuncSetAttribute, entry->function, CU_FUNCTION_MOST_SHARED_BYTES,
                     SHARED_BYTES - declared));
    atomic_store_explicit(&entry->name, kernel.name, memory_order_release);
    return TRUESUM_OK;
}

static truesum_status find_kernel(tsum_context *context, tsum_kernel kernel, cache_entry **entry) {
    *entry = probe(context->kernels, kernel.name);
    if (atomic_load_explicit(&(*entry)->name, memory_order_acquire) == kernel.name)
        return TRUESUM_OK;
    pthread_mutex_lock(&context->kernels->loading);
    int mode = tsum_relax_capture_mode();
    *entry = probe(context->kernels, kernel.name);
    truesum_status status = (*entry)->name ? TRUESUM_OK : load(context, kernel, *entry);
    tsum_restore_capture_mode(mode);
    pthread_mutex_unlock(&context->kernels->loading);
    return status;
}

truesum_status tsum_launch(const tsum_call *call, tsum_kernel kernel, tsum_grid grid,
                           const void *argument) {
    cache_entry *entry;
    TSUM_TRY(find_kernel(call->context, kernel, &entry));
    void *arguments[] = {(void *)argument};
    return TSUM_CU(cuLaunchKernel, entry->function, (unsigned)grid.blocks,
                   (unsigned)tsum_max(grid.blocks_y, 1), 1, (unsigned)grid.threads, 1, 1,
                   (unsigned)grid.shared_bytes, call->stream, arguments, NULL);
}

truesum_status tsum_launch_later_pass(const tsum_call *call, tsum_kernel kernel, tsum_grid grid,
                                      const void *argument) {
    enum { FIRST_DRIVER_TO_CAPTURE_OVERLAP = 12030 };
    cache_entry *entry;
    TSUM_TRY(find_kernel(call->context, kernel, &entry));
    /* The kernel's own target counts: one compiled from older PTX would not wait. */
    if (entry->arch < TSUM_OVERLAP_ARCH || tsum_driver.version < FIRST_DRIVER_TO_CAPTURE_OVERLAP)
        return tsum_launch(call, kernel, grid, argument);
    cu_launch_attribute overlap = {.id = CU_LAUNCH_MAY_OVERLAP, .value = {1}};
    cu_launch_config config = {{(unsigned)grid.blocks, (unsigned)tsum_max(grid.blocks_y, 1), 1},
                               {(unsigned)grid.threads, 1, 1},
                               (unsigned)grid.shared_bytes,
                               call->stream,
                               &overlap,
                               1};
    void *arguments[] = {(void *)argument};
    return TSUM_CU(cuLaunchKernelEx, &config, entry->function, arguments, NULL);
}
