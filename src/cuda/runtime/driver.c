#include "cuda/runtime/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "cuda/gpu.h"

tsum_driver_table tsum_driver;

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_open;
static atomic_bool was_started;
static atomic_bool was_forked;

typedef cu_result find_function(const char *name, void **function, int version, uint64_t flags,
                                int *found);

static truesum_status fail_as_too_old(void) {
    int major = tsum_images_cuda_major;
    return tsum_fail(TRUESUM_ERROR_NO_GPU,
                     "the NVIDIA driver is too old: this build needs one for CUDA %d (%s or later)",
                     major, major >= 13 ? "580" : "525");
}

static truesum_status find_one(find_function *find, const char *name, void *place) {
    enum { LEGACY_DEFAULT_STREAM = 1 };
    void *symbol = NULL;
    cu_result result = find(name, &symbol, TSUM_DRIVER_ABI, LEGACY_DEFAULT_STREAM, NULL);
    if (result == CU_ERROR_STUB_LIBRARY)
        return tsum_fail(TRUESUM_ERROR_NO_GPU, "no NVIDIA driver: libcuda.so.1 is a stub");
    if (result != CU_SUCCESS || !symbol)
        return tsum_fail(TRUESUM_ERROR_NO_GPU, "the NVIDIA driver lacks %s; upgrade it", name);
    memcpy(place, &symbol, sizeof symbol);
    return TRUESUM_OK;
}

static truesum_status find_functions(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return tsum_fail(TRUESUM_ERROR_NO_GPU, "no NVIDIA driver: %s", dlerror());
    void *symbol = dlsym(library, "cuGetProcAddress_v2");
    if (!symbol) return fail_as_too_old();
    find_function *find;
    memcpy(&find, &symbol, sizeof find);

#define FIND(name, ...) TSUM_TRY(find_one(find, #name, &tsum_driver.name));
    TSUM_DRIVER_FUNCTIONS(FIND)
    return TRUESUM_OK;
}

static void note_fork(void) {
    bool was_opening = pthread_mutex_trylock(&opening) != 0;
    if (!was_opening) pthread_mutex_unlock(&opening);
    if (is_open || was_opening) was_forked = true;
    is_open = false;
}

static const char *describe(cu_result result) {
    const char *text = NULL;
    (void)tsum_driver.cuGetErrorString(result, &text);
    return text ? text : "unknown error";
}

static truesum_status start_driver(void) {
    enum { NOT_INITIALIZED = 3 };
    if (!tsum_images_cuda_major)
        return tsum_fail(TRUESUM_ERROR_NO_GPU,
                         "this build of truesum has no GPU kernels; rebuild it with nvcc");
    if (!was_started) {
        if (pthread_atfork(NULL, NULL, note_fork) != 0)
            return tsum_fail(TRUESUM_ERROR_MEMORY, "out of memory while starting CUDA");
        was_started = true;
    }
    TSUM_TRY(find_functions());
    TSUM_TRY(TSUM_CU(cuDriverGetVersion, &tsum_driver.version));
    if (tsum_driver.version / 1000 < tsum_images_cuda_major) return fail_as_too_old();
    cu_result result = tsum_driver.cuInit(0);
    if (result == CU_ERROR_NO_DEVICE)
        return tsum_fail(TRUESUM_ERROR_NO_GPU, "the NVIDIA driver sees no GPU");
    if (result != CU_SUCCESS)
        return tsum_fail(TRUESUM_ERROR_NO_GPU, "CUDA did not start: %s (error %d)%s",
                         describe(result), result,
                         result == NOT_INITIALIZED ? "; a forked child cannot use it" : "");
    return TSUM_CU(cuDeviceGetCount, &tsum_driver.device_count);
}

truesum_status tsum_driver_open(void) {
    if (atomic_load_explicit(&is_open, memory_order_acquire)) return TRUESUM_OK;
    if (was_forked)
        return tsum_fail(TRUESUM_ERROR_CUDA,
                         "CUDA cannot be used in a process forked after it started; start the "
                         "process with spawn or exec");
    pthread_mutex_lock(&opening);
    truesum_status status = is_open ? TRUESUM_OK : start_driver();
    is_open = status == TRUESUM_OK;
    pthread_mutex_unlock(&opening);
    return status;
}

truesum_status tsum_driver_failure(cu_result result, const char *function) {
    return tsum_fail(result == CU_ERROR_OUT_OF_MEMORY ? TRUESUM_ERROR_MEMORY : TRUESUM_ERROR_CUDA,
                     "%s failed: %s (CUDA error %d)", function, describe(result), result);
}

enum { MODE_UNCHANGED = -1 };

int tsum_relax_capture_mode(void) {
    int mode = CU_CAPTURE_MODE_RELAXED;
    bool relaxed = tsum_driver.cuThreadExchangeStreamCaptureMode(&mode) == CU_SUCCESS;
    return relaxed ? mode : MODE_UNCHANGED;
}

void tsum_restore_capture_mode(int mode) {
    if (mode != MODE_UNCHANGED) (void)tsum_driver.cuThreadExchangeStreamCaptureMode(&mode);
}
