#include "cuda/runtime/context.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/runtime/launch.h"
#include "cuda/runtime/scratch.h"

enum { MAX_DEVICES = 256, OLDEST_CARD = 75 };

static _Atomic(tsum_context *) contexts;
static pthread_mutex_t adding_context = PTHREAD_MUTEX_INITIALIZER;

truesum_status tsum_describe_driver(int *version, int *device_count) {
    TSUM_TRY(tsum_driver_open());
    *version = tsum_driver.version;
    *device_count = tsum_driver.device_count;
    return TRUESUM_OK;
}

truesum_status tsum_describe_card(int device, tsum_card *card) {
    /* Data-centre cards have a ratio of 2, and the others 32 or 64. */
    enum { SLOW_FP64_RATIO = 8 };
    int ratio = 0;
    TSUM_TRY(tsum_driver_open());
    TSUM_TRY(TSUM_CU(cuDeviceGetName, card->name, sizeof card->name, device));
    TSUM_TRY(TSUM_CU(cuDeviceGetAttribute, &card->major, CU_ATTRIBUTE_MAJOR, device));
    TSUM_TRY(TSUM_CU(cuDeviceGetAttribute, &card->minor, CU_ATTRIBUTE_MINOR, device));
    TSUM_TRY(TSUM_CU(cuDeviceGetAttribute, &card->sm_count, CU_ATTRIBUTE_SM_COUNT, device));
    TSUM_TRY(TSUM_CU(cuDeviceGetAttribute, &card->l2_bytes, CU_ATTRIBUTE_L2_BYTES, device));
    TSUM_TRY(TSUM_CU(cuDeviceGetAttribute, &card->sm_khz, CU_ATTRIBUTE_SM_KHZ, device));
    TSUM_TRY(TSUM_CU(cuDeviceGetAttribute, &card->memory_khz, CU_ATTRIBUTE_MEMORY_KHZ, device));
    TSUM_TRY(TSUM_CU(cuDeviceGetAttribute, &card->bus_bits, CU_ATTRIBUTE_BUS_BITS, device));
    TSUM_TRY(TSUM_CU(cuDeviceGetAttribute, &ratio, CU_ATTRIBUTE_FP32_OVER_FP64, device));
    const char *path = getenv("TRUESUM_CUDA_PATH");
    card->slow_fp64 = ratio >= SLOW_FP64_RATIO || (path && strcmp(path, "integer") == 0);
    return TRUESUM_OK;
}

static tsum_context *find_context(unsigned long long id) {
    tsum_context *context = atomic_load_explicit(&contexts, memory_order_acquire);
    while (context && context->id != id) context = context->next;
    return context;
}

static truesum_status add_context(unsigned long long id, int device, tsum_context **added) {
    tsum_card card;
    TSUM_TRY(tsum_describe_card(device, &card));
    if (10 * card.major + card.minor < OLDEST_CARD)
        return tsum_fail(TRUESUM_ERROR_NO_GPU,
                         "%s is not supported: its compute capability is %d.%d, and truesum needs "
                         "7.5 or later",
                         card.name, card.major, card.minor);
    tsum_context *context = malloc(sizeof *context);
    struct tsum_kernel_cache *kernels = tsum_kernel_cache_create();
    struct tsum_scratch_pool *scratch = tsum_scratch_pool_create();
    if (!context || !kernels || !scratch) {
        free(context);
        free(kernels);
        free(scratch);
        return tsum_fail(TRUESUM_ERROR_MEMORY, "out of memory while setting up %s", card.name);
    }
    *context = (tsum_context){id, card, kernels, scratch, contexts, NULL, {NULL}};
    contexts = *added = context;
    return TRUESUM_OK;
}

static truesum_status look_up_context(cu_context handle, tsum_call *call) {
    unsigned long long id;
    TSUM_TRY(TSUM_CU(cuCtxGetId, handle, &id));
    call->context = find_context(id);
    if (call->context) return TRUESUM_OK;
    pthread_mutex_lock(&adding_context);
    call->context = find_context(id);
    truesum_status status =
        call->context ? TRUESUM_OK : add_context(id, call->device, &call->context);
    pthread_mutex_unlock(&adding_context);
    return status;
}

/* Retaining every time revives a context that was reset. One reference is kept for good. */
static truesum_status push_primary_context(int device, cu_context *handle) {
    static atomic_bool is_held[MAX_DEVICES];
    int mode = tsum_relax_capture_mode();
    truesum_status status = TSUM_CU(cuDevicePrimaryCtxRetain, handle, device);
    if (status == TRUESUM_OK && atomic_exchange(&is_held[device], true))
        status = TSUM_CU(cuDevicePrimaryCtxRelease, device);
    tsum_restore_capture_mode(mode);
    TSUM_TRY(status);
    return TSUM_CU(cuCtxPushCurrent, *handle);
}

truesum_status tsum_call_begin(tsum_queue queue, tsum_call *call) {
    TSUM_TRY(tsum_driver_open());
    if (queue.device < 0 || queue.device >= tsum_min(tsum_driver.device_count, MAX_DEVICES))
        return tsum_fail(TRUESUM_ERROR_VALUE, "there is no cuda:%d; the driver sees %d GPU(s)",
                         queue.device, tsum_driver.device_count);
    cu_context handle = NULL;
    int current_device = -1;
    TSUM_TRY(TSUM_CU(cuCtxGetCurrent, &handle));
    cu_result result = handle ? tsum_driver.cuCtxGetDevice(&current_device) : CU_SUCCESS;
    /* A context that was destroyed is as good as none. */
    if (result == CU_ERROR_CONTEXT_IS_DESTROYED || result == CU_ERROR_INVALID_CONTEXT)
        current_device = -1;
    else
        TSUM_TRY(tsum_driver_check(result, "cuCtxGetDevice"));
    *call = (tsum_call){NULL, queue.stream, queue.device, current_device != queue.device};
    if (call->pushed) TSUM_TRY(push_primary_context(queue.device, &handle));
    truesum_status status = look_up_context(handle, call);
    return status == TRUESUM_OK ? status : tsum_call_end(call, status);
}

truesum_status tsum_call_end(const tsum_call *call, truesum_status status) {
    cu_context ours;
    cu_result result = call->pushed ? tsum_driver.cuCtxPopCurrent(&ours) : CU_SUCCESS;
    return status == TRUESUM_OK ? tsum_driver_check(result, "cuCtxPopCurrent") : status;
}

truesum_status tsum_open_card(int device, tsum_card *card) {
    tsum_call call = {0};
    TSUM_TRY(tsum_call_begin((tsum_queue){device, NULL}, &call));
    return tsum_call_end(&call, tsum_describe_card(device, card));
}

truesum_status tsum_current_device(int *device) {
    TSUM_TRY(tsum_driver_open());
    if (tsum_driver.cuCtxGetDevice(device) != CU_SUCCESS) *device = 0;
    return TRUESUM_OK;
}

typedef struct {
    unsigned type; /* 0 for memory that the driver does not know */
    int device;
    unsigned is_managed;
} pointer_facts;

/* Any card can read managed memory and pinned host memory. */
static bool is_of_one_card(const pointer_facts *facts) {
    return facts->type == CU_MEMORY_TYPE_DEVICE && !facts->is_managed;
}

static truesum_status examine(const void *pointer, const char *name, cu_stream stream,
                              pointer_facts *facts) {
    int attributes[] = {CU_POINTER_MEMORY_TYPE, CU_POINTER_DEVICE, CU_POINTER_IS_MANAGED};
    void *values[] = {&facts->type, &facts->device, &facts->is_managed};
    *facts = (pointer_facts){0};
    TSUM_TRY(TSUM_CU(cuPointerGetAttributes, 3, attributes, values, pointer));
    if (facts->type) return TRUESUM_OK;
    /* What a graph allocates has no memory behind it until the graph runs. */
    int capturing = 0;
    if (tsum_driver.cuStreamIsCapturing(stream, &capturing) == CU_SUCCESS && capturing)
        return TRUESUM_OK;
    return tsum_fail(TRUESUM_ERROR_VALUE,
                     "%s (%p) is not GPU memory: a host pointer was given as a device one", name,
                     pointer);
}

truesum_status tsum_resolve_pointer(const tsum_call *call, void *place, const char *name) {
    void *pointer;
    memcpy(&pointer, place, sizeof pointer);
    pointer_facts facts;
    TSUM_TRY(examine(pointer, name, call->stream, &facts));
    if (is_of_one_card(&facts) && facts.device != call->device)
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s is on cuda:%d, but the call is for cuda:%d", name,
                         facts.device, call->device);
    if (facts.type != CU_MEMORY_TYPE_HOST || facts.is_managed) return TRUESUM_OK;
    void *on_device = NULL;
    TSUM_TRY(TSUM_CU(cuPointerGetAttributes, 1, &(int){CU_POINTER_DEVICE_ADDRESS},
                     &(void *){&on_device}, pointer));
    if (!on_device)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "%s is pinned host memory that is not mapped for cuda:%d", name,
                         call->device);
    memcpy(place, &on_device, sizeof on_device);
    return TRUESUM_OK;
}

truesum_status tsum_cuda_device_of(const void *pointer, const char *name, void *stream,
                                   int *device) {
    pointer_facts facts;
    TSUM_TRY(tsum_driver_open());
    TSUM_TRY(examine(pointer, name, stream, &facts));
    *device = facts.device;
    return is_of_one_card(&facts) ? TRUESUM_OK : tsum_current_device(device);
}
