/* The fake driver's books: faults, resources, contexts and captures. */
#include "fake_state.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RESOURCES = 1 << 18, MAX_CONTEXTS = 16, DEEPEST_STACK = 8 };

fake_settings fake = {.version = 13000, .capability = 90, .fp32_over_fp64 = 2};
fake_counts fake_count;
fake_fault fault;

static resource resources[MAX_RESOURCES];
static atomic_int resource_count;
static context contexts[MAX_CONTEXTS] = {{1, 0}, {2, 1}};
static int context_count = FAKE_DEVICES;
static unsigned long long last_context_id = FAKE_DEVICES;
static atomic_int captures;
static atomic_bool is_initialized;

static _Thread_local context *stack[DEEPEST_STACK];
static _Thread_local int depth;
static _Thread_local int capture_mode;

bool fault_strikes(const char *function) {
    /* Relaxed, so that counting does not order the threads and hide their races. */
    if (atomic_fetch_add_explicit(&fault.calls, 1, memory_order_relaxed) + 1 != fault.at)
        return false;
    fault.victim = function;
    return true;
}

cu_result refuse(const char *function, cu_result result) {
    if (!fault.victim) (void)fprintf(stderr, "the driver refuses %s: error %d\n", function, result);
    fake_count.refusals++;
    for (int i = 0; result == CAPTURE_UNSUPPORTED && i < resource_count; i++)
        if (is_alive(&resources[i], FAKE_STREAM) && resources[i].capture) resources[i].capture = 2;
    return result;
}

cu_result admit(const char *function, rule needs) {
    if (fault_strikes(function)) return fault.result;
    if (needs >= NEEDS_INIT && !is_initialized) return refuse(function, NOT_INITIALIZED);
    if (needs >= NEEDS_CONTEXT && !depth) return refuse(function, INVALID_CONTEXT);
    if (needs == UNSAFE_IN_CAPTURE && captures && capture_mode != CU_CAPTURE_MODE_RELAXED)
        return refuse(function, CAPTURE_UNSUPPORTED);
    return CU_SUCCESS;
}

static resource *publish(fake_kind kind, context *owner, char *data, size_t bytes) {
    int index = resource_count++;
    if (index >= MAX_RESOURCES) abort();
    resource *made = &resources[index];
    made->kind = kind;
    made->owner = owner;
    made->data = data;
    made->bytes = bytes;
    made->alive = true;
    fake_count.held[kind]++;
    fake_count.allocations++;
    return made;
}

resource *create(fake_kind kind, context *owner) { return publish(kind, owner, NULL, 0); }

resource *allocate(fake_kind kind, context *owner, size_t bytes) {
    enum { ALIGNMENT = 256 };
    char *block = calloc(1, bytes + ALIGNMENT); /* never freed, so never reused */
    if (!block) abort();
    char *data = block + ALIGNMENT - (uintptr_t)block % ALIGNMENT;
    if (fake.fresh_byte) memset(data, fake.fresh_byte, bytes);
    if (kind == FAKE_MEMORY) fake_count.device_bytes += (long)bytes;
    return publish(kind, owner, data, bytes);
}

resource *find_memory(const void *start, size_t bytes) {
    for (resource *at = resources; at < resources + resource_count; at++) {
        if (!is_alive(at, FAKE_MEMORY) && !is_alive(at, FAKE_PINNED_MEMORY)) continue;
        size_t offset = (uintptr_t)start - (uintptr_t)at->data;
        if (offset < at->bytes && bytes <= at->bytes - offset) return at;
    }
    return NULL;
}

bool is_alive(const resource *handle, fake_kind kind) {
    return handle && handle->alive && handle->kind == kind;
}

void destroy(resource *handle) {
    handle->alive = false;
    fake_count.held[handle->kind]--;
    if (handle->kind == FAKE_MEMORY) fake_count.device_bytes -= (long)handle->bytes;
    if (handle->destructor) handle->destructor(handle->data);
}

cu_result release(const char *function, resource *handle, fake_kind kind) {
    if (!is_alive(handle, kind)) return refuse(function, INVALID_HANDLE);
    destroy(handle);
    bool frees_at_once = strcmp(function, "cuMemFree") == 0 || kind == FAKE_PINNED_MEMORY;
    return admit(function, frees_at_once ? UNSAFE_IN_CAPTURE : NEEDS_INIT);
}

/* ---- The application's side ----------------------------------------------------------------- */

cu_context fake_primary_context(int device) { return &contexts[device]; }

cu_context fake_new_context(int device) {
    contexts[context_count] = (context){++last_context_id, device};
    return &contexts[context_count++];
}

void fake_reset_device(int device) {
    for (resource *at = resources; at < resources + resource_count; at++)
        if (at->alive && at->owner == &contexts[device]) destroy(at);
    contexts[device].id = ++last_context_id;
}

void fake_push_context(cu_context pushed) { stack[depth++] = pushed; }
cu_context fake_current_context(void) { return depth ? stack[depth - 1] : NULL; }
int fake_context_depth(void) { return depth; }
int fake_capture_mode(void) { return capture_mode; }
cu_stream fake_new_stream(cu_context owner) { return create(FAKE_STREAM, owner); }

void *fake_new_memory(int device, size_t bytes) {
    return allocate(FAKE_MEMORY, &contexts[device], bytes)->data;
}

void fake_begin_capture(cu_stream stream) {
    ((resource *)stream)->capture = 1;
    captures++;
}

bool fake_end_capture(cu_stream stream) {
    captures--;
    return atomic_exchange(&((resource *)stream)->capture, 0) == 1;
}

void fake_destroy_graphs(void) {
    for (resource *at = resources; at < resources + resource_count; at++)
        if (is_alive(at, FAKE_USER_OBJECT) && at->in_graph) destroy(at);
}

/* ---- Starting, and contexts ----------------------------------------------------------------- */

static cu_result not_faked(void) {
    (void)fputs("the library called a driver function that tests/faults lacks\n", stderr);
    abort();
}

cu_result cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                              const int *found) {
    enum { LEGACY_DEFAULT_STREAM = 1 };
    (void)found;
    ADMIT(ANY_TIME);
    if (fake.lookup_result) return fake.lookup_result;
    REQUIRE(version <= fake.version && flags == LEGACY_DEFAULT_STREAM, INVALID_VALUE);
    cu_result (*fallback)(void) = not_faked;
    *function = dlsym(RTLD_DEFAULT, name);
    if (!*function) memcpy(function, &fallback, sizeof fallback);
    if (fake.missing_function && strcmp(name, fake.missing_function) == 0) *function = NULL;
    return CU_SUCCESS;
}

cu_result cuInit(unsigned flags) {
    ADMIT(ANY_TIME);
    REQUIRE(flags == 0, INVALID_VALUE);
    is_initialized = fake.init_result == CU_SUCCESS;
    return fake.init_result;
}

cu_result cuDevicePrimaryCtxRetain(cu_context *retained, int device) {
    ADMIT(NEEDS_INIT);
    REQUIRE(device >= 0 && device < FAKE_DEVICES, INVALID_VALUE);
    fake_count.held[FAKE_PRIMARY_REFERENCE]++;
    *retained = &contexts[device];
    return CU_SUCCESS;
}

cu_result cuDevicePrimaryCtxRelease(int device) {
    REQUIRE(device < FAKE_DEVICES && fake_count.held[FAKE_PRIMARY_REFERENCE]-- > 0, INVALID_VALUE);
    return admit(__func__, NEEDS_INIT);
}

cu_result cuCtxGetCurrent(cu_context *current) {
    ADMIT(NEEDS_INIT);
    *current = fake_current_context();
    return CU_SUCCESS;
}

cu_result cuCtxGetDevice(int *device) {
    ADMIT(NEEDS_INIT);
    if (!depth) return INVALID_CONTEXT; /* a fair question, so not a refusal */
    *device = stack[depth - 1]->device;
    return CU_SUCCESS;
}

cu_result cuCtxGetId(cu_context asked, unsigned long long *id) {
    ADMIT(NEEDS_INIT);
    if (!asked) asked = fake_current_context();
    REQUIRE(asked, INVALID_CONTEXT);
    *id = ((context *)asked)->id;
    return CU_SUCCESS;
}

cu_result cuCtxPushCurrent(cu_context pushed) {
    ADMIT(NEEDS_INIT);
    REQUIRE(pushed && depth < DEEPEST_STACK, INVALID_CONTEXT);
    fake_push_context(pushed);
    return CU_SUCCESS;
}

cu_result cuCtxPopCurrent(cu_context *popped) {
    REQUIRE(depth, INVALID_CONTEXT);
    depth--;
    if (popped) *popped = stack[depth];
    return admit(__func__, NEEDS_INIT);
}

/* Relaxing can fail to happen. Restoring is a release, and so happens regardless. */
cu_result cuThreadExchangeStreamCaptureMode(int *mode) {
    cu_result result = admit(__func__, NEEDS_INIT);
    if (result != CU_SUCCESS && *mode == CU_CAPTURE_MODE_RELAXED) return result;
    int previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return result;
}
