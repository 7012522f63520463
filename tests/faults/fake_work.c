/* The fake driver's devices, modules, streams, events and memory. */
#include <stdio.h>
#include <string.h>

#include "exact/types.h"
#include "fake_state.h"

enum { MAX_THREADS = 1024, MAX_BLOCKS_Y = 65535, USUAL_SHARED_BYTES = 48 << 10 };
enum { MAX_SHARED_BYTES = 64 << 10 }; /* on Turing */

static context *current(void) { return fake_current_context(); }

/* Handles 0, 1 and 2 name the default streams of the current context. */
static bool is_default(cu_stream stream) { return (uintptr_t)stream <= 2; }

static bool is_ours(const resource *handle, fake_kind kind) {
    return is_alive(handle, kind) && handle->owner == current();
}

static bool is_usable(cu_stream stream) {
    return is_default(stream) ? current() != NULL : is_ours(stream, FAKE_STREAM);
}

static int capture_of(cu_stream stream) {
    return is_default(stream) ? 0 : ((resource *)stream)->capture;
}

cu_result cuDriverGetVersion(int *version) {
    ADMIT(ANY_TIME);
    *version = fake.version;
    return CU_SUCCESS;
}

cu_result cuGetErrorString(cu_result result, const char **text) {
    *text = fault.victim && result == fault.result ? FAKE_ERROR_TEXT : "the call was refused";
    return CU_SUCCESS;
}

cu_result cuDeviceGetCount(int *count) {
    ADMIT(NEEDS_INIT);
    *count = FAKE_DEVICES;
    return CU_SUCCESS;
}

cu_result cuDeviceGetName(char *name, int size, int device) {
    ADMIT(NEEDS_INIT);
    (void)snprintf(name, (size_t)size, "Fake card %d", device);
    return CU_SUCCESS;
}

cu_result cuDeviceGetAttribute(int *value, int attribute, int device) {
    ADMIT(NEEDS_INIT);
    REQUIRE(device >= 0 && device < FAKE_DEVICES, INVALID_VALUE);
    switch (attribute) {
    case CU_ATTRIBUTE_SM_COUNT: *value = device ? 58 : 132; break;
    case CU_ATTRIBUTE_SM_KHZ: *value = 1980000; break;
    case CU_ATTRIBUTE_MEMORY_KHZ: *value = 2619000; break;
    case CU_ATTRIBUTE_BUS_BITS: *value = 5120; break;
    case CU_ATTRIBUTE_L2_BYTES: *value = 50 << 20; break;
    case CU_ATTRIBUTE_MAJOR: *value = fake.capability / 10; break;
    case CU_ATTRIBUTE_MINOR: *value = fake.capability % 10; break;
    case CU_ATTRIBUTE_FP32_OVER_FP64: *value = fake.fp32_over_fp64; break;
    default: return refuse(__func__, INVALID_VALUE);
    }
    return CU_SUCCESS;
}

/* ---- Kernels -------------------------------------------------------------------------------- */

cu_result cuModuleLoadData(cu_module *module, const void *image) {
    ADMIT(UNSAFE_IN_CAPTURE);
    if (fake.load_result) return fake.load_result;
    resource *loaded = create(FAKE_MODULE, current());
    loaded->data = (char *)image;
    *module = loaded;
    return CU_SUCCESS;
}

static bool holds_kernel(const char *fatbin, const char *name) {
    enum { LENGTH_AT = 8, HEADER_BYTES = 16 };
    uint64_t length;
    char section[256];
    memcpy(&length, fatbin + LENGTH_AT, sizeof length);
    (void)snprintf(section, sizeof section, ".text.%s", name);
    if (memmem(fatbin + HEADER_BYTES, length, section, strlen(section) + 1)) return true;
    (void)fprintf(stderr, "the image has no kernel named %s\n", name);
    return false;
}

/* A function's handle is its module's. */
cu_result cuModuleGetFunction(cu_function *function, cu_module module, const char *name) {
    ADMIT(UNSAFE_IN_CAPTURE);
    REQUIRE(is_ours(module, FAKE_MODULE), INVALID_HANDLE);
    REQUIRE(!fake.checks_kernel_names || holds_kernel(((resource *)module)->data, name), NOT_FOUND);
    *function = module;
    return CU_SUCCESS;
}

cu_result cuFuncGetAttribute(int *value, int attribute, cu_function function) {
    enum { HOPPER = 90 };
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(function, INVALID_HANDLE);
    REQUIRE(attribute == CU_FUNCTION_PTX_ARCH || attribute == CU_FUNCTION_DECLARED_BYTES,
            INVALID_VALUE);
    *value = attribute == CU_FUNCTION_PTX_ARCH ? HOPPER : 0;
    return CU_SUCCESS;
}

cu_result cuFuncSetAttribute(cu_function function, int attribute, int value) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(is_ours(function, FAKE_MODULE), INVALID_HANDLE);
    REQUIRE(attribute == CU_FUNCTION_MOST_SHARED_BYTES && value <= MAX_SHARED_BYTES, INVALID_VALUE);
    ((resource *)function)->shared_bytes = value;
    return CU_SUCCESS;
}

cu_result cuLaunchKernel(cu_function function, unsigned blocks_x, unsigned blocks_y,
                         unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                         unsigned threads_z, unsigned shared_bytes, cu_stream stream,
                         void **arguments, void **extra) {
    ADMIT(NEEDS_CONTEXT);
    unsigned threads = threads_x * threads_y * threads_z;
    REQUIRE(is_ours(function, FAKE_MODULE) && is_usable(stream), INVALID_HANDLE);
    REQUIRE(blocks_x && blocks_x <= INT32_MAX && blocks_y && blocks_y <= MAX_BLOCKS_Y && blocks_z,
            INVALID_VALUE);
    REQUIRE(threads && threads <= MAX_THREADS, INVALID_VALUE);
    REQUIRE(shared_bytes <= tsum_max(USUAL_SHARED_BYTES, ((resource *)function)->shared_bytes),
            INVALID_VALUE);
    REQUIRE(arguments && !extra, INVALID_VALUE);
    if (fake.on_launch) fake.on_launch(arguments[0]);
    fake_count.launches[current()->device]++;
    return CU_SUCCESS;
}

cu_result cuLaunchKernelEx(const cu_launch_config *config, cu_function function, void **arguments,
                           void **extra) {
    REQUIRE(config->attribute_count == 1 && config->attributes->id == CU_LAUNCH_MAY_OVERLAP,
            INVALID_VALUE);
    const unsigned *blocks = config->blocks;
    const unsigned *threads = config->threads;
    return cuLaunchKernel(function, blocks[0], blocks[1], blocks[2], threads[0], threads[1],
                          threads[2], config->shared_bytes, config->stream, arguments, extra);
}

/* ---- Streams, graphs and events ------------------------------------------------------------- */

cu_result cuStreamCreate(cu_stream *stream, unsigned flags) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *stream = create(FAKE_STREAM, current());
    return CU_SUCCESS;
}

cu_result cuStreamDestroy(cu_stream stream) { return release(__func__, stream, FAKE_STREAM); }

cu_result cuStreamSynchronize(cu_stream stream) {
    ADMIT(UNSAFE_IN_CAPTURE);
    REQUIRE(is_usable(stream), INVALID_HANDLE);
    REQUIRE(!capture_of(stream), CAPTURE_UNSUPPORTED);
    fake_count.waits++;
    return CU_SUCCESS;
}

cu_result cuStreamWaitEvent(cu_stream stream, cu_event event, unsigned flags) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(is_usable(stream) && is_alive(event, FAKE_EVENT) && !flags, INVALID_HANDLE);
    return CU_SUCCESS;
}

cu_result cuStreamGetId(cu_stream stream, unsigned long long *id) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(is_usable(stream), INVALID_HANDLE);
    REQUIRE(!capture_of(stream), CAPTURE_UNSUPPORTED);
    *id = is_default(stream) ? current()->id : (uintptr_t)stream / sizeof(resource);
    return CU_SUCCESS;
}

cu_result cuStreamIsCapturing(cu_stream stream, int *capture) {
    ADMIT(NEEDS_INIT);
    if (is_default(stream) && !current()) return INVALID_CONTEXT;
    *capture = capture_of(stream);
    return CU_SUCCESS;
}

/* A graph's handle is its stream's. */
cu_result cuStreamGetCaptureInfo(cu_stream stream, int *capture, uint64_t *id, cu_graph *graph,
                                 void *dependencies, size_t *dependency_count) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(is_usable(stream) && !id && !dependencies && !dependency_count, INVALID_VALUE);
    *capture = capture_of(stream);
    if (*capture == 1) *graph = stream;
    return CU_SUCCESS;
}

cu_result cuUserObjectCreate(cu_object *object, void *argument, void (*destructor)(void *),
                             unsigned references, unsigned flags) {
    ADMIT(NEEDS_INIT);
    REQUIRE(references == 1 && flags == CU_OBJECT_NO_DESTRUCTOR_SYNC, INVALID_VALUE);
    resource *made = create(FAKE_USER_OBJECT, NULL);
    made->data = argument;
    made->destructor = destructor;
    *object = made;
    return CU_SUCCESS;
}

cu_result cuUserObjectRelease(cu_object object, unsigned references) {
    REQUIRE(references == 1 && !((resource *)object)->in_graph, INVALID_VALUE);
    return release(__func__, object, FAKE_USER_OBJECT);
}

cu_result cuGraphRetainUserObject(cu_graph graph, cu_object object, unsigned references,
                                  unsigned flags) {
    ADMIT(NEEDS_INIT);
    REQUIRE(capture_of(graph) == 1 && is_alive(object, FAKE_USER_OBJECT), INVALID_HANDLE);
    REQUIRE(references == 1 && flags == CU_OBJECT_MOVE, INVALID_VALUE);
    ((resource *)object)->in_graph = true;
    return CU_SUCCESS;
}

cu_result cuEventCreate(cu_event *event, unsigned flags) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(flags == 0 || flags == CU_EVENT_DISABLE_TIMING, INVALID_VALUE);
    *event = create(FAKE_EVENT, current());
    return CU_SUCCESS;
}

cu_result cuEventDestroy(cu_event event) { return release(__func__, event, FAKE_EVENT); }

cu_result cuEventRecord(cu_event event, cu_stream stream) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(is_ours(event, FAKE_EVENT) && is_usable(stream), INVALID_HANDLE);
    return CU_SUCCESS;
}

cu_result cuEventQuery(cu_event event) {
    ADMIT(UNSAFE_IN_CAPTURE);
    REQUIRE(is_alive(event, FAKE_EVENT), INVALID_HANDLE);
    return CU_SUCCESS;
}

cu_result cuEventSynchronize(cu_event event) {
    ADMIT(UNSAFE_IN_CAPTURE);
    REQUIRE(is_alive(event, FAKE_EVENT), INVALID_HANDLE);
    fake_count.waits++;
    return CU_SUCCESS;
}

cu_result cuEventElapsedTime(float *milliseconds, cu_event start, cu_event end) {
    ADMIT(NEEDS_INIT);
    REQUIRE(is_alive(start, FAKE_EVENT) && is_alive(end, FAKE_EVENT), INVALID_HANDLE);
    *milliseconds = 1;
    return CU_SUCCESS;
}

/* ---- Memory --------------------------------------------------------------------------------- */

cu_result cuPointerGetAttributes(unsigned count, int *attributes, void **values,
                                 const void *pointer) {
    enum { NO_DEVICE = -2 };
    ADMIT(NEEDS_INIT);
    const resource *memory = find_memory(pointer, 0);
    int type = is_alive(memory, FAKE_MEMORY) ? CU_MEMORY_TYPE_DEVICE : CU_MEMORY_TYPE_HOST;
    for (unsigned i = 0; i < count; i++) {
        int *value = values[i];
        switch (attributes[i]) {
        case CU_POINTER_MEMORY_TYPE: *value = memory ? type : 0; break;
        case CU_POINTER_DEVICE_ADDRESS:
            *(const char **)values[i] =
                fake.pinned_is_unmapped ? NULL : (const char *)pointer + fake.pinned_offset;
            break;
        case CU_POINTER_IS_MANAGED: *value = 0; break;
        case CU_POINTER_DEVICE: *value = memory ? memory->owner->device : NO_DEVICE; break;
        default: return refuse(__func__, INVALID_VALUE);
        }
    }
    return CU_SUCCESS;
}

cu_result cuMemAlloc(cu_memory *memory, size_t bytes) {
    ADMIT(UNSAFE_IN_CAPTURE);
    REQUIRE(bytes, INVALID_VALUE);
    *memory = allocate(FAKE_MEMORY, current(), bytes)->data;
    return CU_SUCCESS;
}

static cu_result allocate_in_order(const char *function, cu_memory *memory, size_t bytes,
                                   cu_stream stream) {
    cu_result admitted = admit(function, capture_of(stream) ? NEEDS_CONTEXT : UNSAFE_IN_CAPTURE);
    if (admitted != CU_SUCCESS) return admitted;
    REQUIRE(bytes && is_usable(stream), INVALID_VALUE);
    *memory = allocate(FAKE_MEMORY, current(), bytes)->data;
    return CU_SUCCESS;
}

cu_result cuMemAllocAsync(cu_memory *memory, size_t bytes, cu_stream stream) {
    return allocate_in_order(__func__, memory, bytes, stream);
}

cu_result cuMemPoolCreate(cu_pool *pool, const cu_pool_properties *properties) {
    ADMIT(UNSAFE_IN_CAPTURE);
    REQUIRE(properties->device == current()->device, INVALID_VALUE);
    *pool = create(FAKE_POOL, current());
    return CU_SUCCESS;
}

cu_result cuMemPoolSetAttribute(cu_pool pool, int attribute, void *value) {
    ADMIT(UNSAFE_IN_CAPTURE);
    REQUIRE(is_ours(pool, FAKE_POOL) && attribute == CU_POOL_KEPT_BYTES && value, INVALID_VALUE);
    return CU_SUCCESS;
}

cu_result cuMemPoolDestroy(cu_pool pool) { return release(__func__, pool, FAKE_POOL); }

cu_result cuMemAllocFromPoolAsync(cu_memory *memory, size_t bytes, cu_pool pool, cu_stream stream) {
    REQUIRE(is_ours(pool, FAKE_POOL), INVALID_HANDLE);
    cu_result result = allocate_in_order(__func__, memory, bytes, stream);
    if (result == CU_SUCCESS) fake_count.allocations--; /* a pool lends the same memory again */
    return result;
}

cu_result cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
    (void)flags;
    ADMIT(UNSAFE_IN_CAPTURE);
    *memory = allocate(FAKE_PINNED_MEMORY, current(), bytes)->data;
    return CU_SUCCESS;
}

static resource *starting_at(const void *start) {
    resource *memory = find_memory(start, 0);
    return memory && memory->data == start ? memory : NULL;
}

cu_result cuMemFree(cu_memory memory) {
    return release(__func__, starting_at(memory), FAKE_MEMORY);
}

cu_result cuMemFreeAsync(cu_memory memory, cu_stream stream) {
    REQUIRE(is_usable(stream), INVALID_HANDLE);
    return release(__func__, starting_at(memory), FAKE_MEMORY);
}

cu_result cuMemFreeHost(void *memory) {
    return release(__func__, starting_at(memory), FAKE_PINNED_MEMORY);
}

/* Transfers happen at once, except that captured ones never do. */
cu_result cuMemsetD8Async(cu_memory memory, unsigned char byte, size_t bytes, cu_stream stream) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(is_usable(stream) && find_memory(memory, bytes), INVALID_VALUE);
    if (!capture_of(stream)) memset(memory, byte, bytes);
    fake_count.transfers++;
    return CU_SUCCESS;
}

cu_result cuMemcpyHtoDAsync(cu_memory to, const void *from, size_t bytes, cu_stream stream) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(is_usable(stream) && find_memory(to, bytes), INVALID_VALUE);
    if (!capture_of(stream)) memcpy(to, from, bytes);
    fake_count.transfers++;
    return CU_SUCCESS;
}

cu_result cuMemcpyDtoHAsync(void *to, cu_memory from, size_t bytes, cu_stream stream) {
    ADMIT(NEEDS_CONTEXT);
    REQUIRE(is_usable(stream) && find_memory(from, bytes), INVALID_VALUE);
    if (!capture_of(stream)) memcpy(to, from, bytes);
    fake_count.transfers++;
    return CU_SUCCESS;
}
