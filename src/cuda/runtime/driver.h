/* The CUDA driver, opened at run time. The declarations are ours, so building needs no toolkit. */
#pragma once

#include <stdbool.h>

#include "core/error.h"

typedef int cu_result;
typedef void *cu_context, *cu_module, *cu_function, *cu_stream, *cu_event, *cu_graph, *cu_object;
typedef void *cu_pool;
typedef void *cu_memory; /* CUdeviceptr, which is passed as a pointer is */

enum {
    CU_SUCCESS = 0,
    CU_ERROR_OUT_OF_MEMORY = 2,
    CU_ERROR_STUB_LIBRARY = 34,
    CU_ERROR_NO_DEVICE = 100,
    CU_ERROR_INVALID_CONTEXT = 201,
    CU_ERROR_NO_BINARY_FOR_GPU = 209,
    CU_ERROR_UNSUPPORTED_PTX_VERSION = 222,
    CU_ERROR_NOT_READY = 600,
    CU_ERROR_CONTEXT_IS_DESTROYED = 709,

    CU_ATTRIBUTE_SM_KHZ = 13,
    CU_ATTRIBUTE_SM_COUNT = 16,
    CU_ATTRIBUTE_MEMORY_KHZ = 36,
    CU_ATTRIBUTE_BUS_BITS = 37,
    CU_ATTRIBUTE_L2_BYTES = 38,
    CU_ATTRIBUTE_MAJOR = 75,
    CU_ATTRIBUTE_MINOR = 76,
    CU_ATTRIBUTE_FP32_OVER_FP64 = 87,

    CU_POINTER_MEMORY_TYPE = 2,
    CU_POINTER_DEVICE_ADDRESS = 3,
    CU_POINTER_IS_MANAGED = 8,
    CU_POINTER_DEVICE = 9,
    CU_MEMORY_TYPE_HOST = 1,
    CU_MEMORY_TYPE_DEVICE = 2,

    CU_POOL_PINNED = 1,
    CU_POOL_ON_DEVICE = 1,
    CU_POOL_KEPT_BYTES = 4,

    CU_FUNCTION_DECLARED_BYTES = 1,
    CU_FUNCTION_PTX_ARCH = 5,
    CU_FUNCTION_MOST_SHARED_BYTES = 8,
    CU_LAUNCH_MAY_OVERLAP = 6,

    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_CAPTURE_MODE_RELAXED = 2,
    CU_OBJECT_NO_DESTRUCTOR_SYNC = 1,
    CU_OBJECT_MOVE = 1
};

typedef struct {
    int id;
    int padding;
    int value[16];
} cu_launch_attribute;

typedef struct {
    unsigned blocks[3];
    unsigned threads[3];
    unsigned shared_bytes;
    cu_stream stream;
    cu_launch_attribute *attributes;
    unsigned attribute_count;
} cu_launch_config;

typedef struct {
    int allocation_type;
    int handle_types;
    int location_type;
    int device;
    uint64_t unused[9];
} cu_pool_properties;

/* The signatures are those of this version, which is the one that is asked for. */
enum { TSUM_DRIVER_ABI = 12000 };

/* clang-format off */
#define TSUM_DRIVER_FUNCTIONS(F)                                                                   \
    F(cuInit, unsigned)                                                                            \
    F(cuDriverGetVersion, int *)                                                                   \
    F(cuGetErrorString, cu_result, const char **)                                                  \
    F(cuDeviceGetCount, int *)                                                                     \
    F(cuDeviceGetName, char *, int, int)                                                           \
    F(cuDeviceGetAttribute, int *, int, int)                                                       \
    F(cuDevicePrimaryCtxRetain, cu_context *, int)                                                 \
    F(cuDevicePrimaryCtxRelease, int)                                                              \
    F(cuCtxGetCurrent, cu_context *)                                                               \
    F(cuCtxGetDevice, int *)                                                                       \
    F(cuCtxGetId, cu_context, unsigned long long *)                                                \
    F(cuCtxPushCurrent, cu_context)                                                                \
    F(cuCtxPopCurrent, cu_context *)                                                               \
    F(cuModuleLoadData, cu_module *, const void *)                                                 \
    F(cuModuleGetFunction, cu_function *, cu_module, const char *)                                 \
    F(cuFuncGetAttribute, int *, int, cu_function)                                                 \
    F(cuFuncSetAttribute, cu_function, int, int)                                                   \
    F(cuLaunchKernelEx, const cu_launch_config *, cu_function, void **, void **)                   \
    F(cuLaunchKernel, cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,     \
      unsigned, cu_stream, void **, void **)                                                       \
    F(cuStreamCreate, cu_stream *, unsigned)                                                       \
    F(cuStreamDestroy, cu_stream)                                                                  \
    F(cuStreamSynchronize, cu_stream)                                                              \
    F(cuStreamWaitEvent, cu_stream, cu_event, unsigned)                                            \
    F(cuStreamGetId, cu_stream, unsigned long long *)                                              \
    F(cuStreamIsCapturing, cu_stream, int *)                                                       \
    F(cuStreamGetCaptureInfo, cu_stream, int *, uint64_t *, cu_graph *, void *, size_t *)          \
    F(cuThreadExchangeStreamCaptureMode, int *)                                                    \
    F(cuUserObjectCreate, cu_object *, void *, void (*)(void *), unsigned, unsigned)               \
    F(cuUserObjectRelease, cu_object, unsigned)                                                    \
    F(cuGraphRetainUserObject, cu_graph, cu_object, unsigned, unsigned)                            \
    F(cuEventCreate, cu_event *, unsigned)                                                         \
    F(cuEventDestroy, cu_event)                                                                    \
    F(cuEventRecord, cu_event, cu_stream)                                                          \
    F(cuEventQuery, cu_event)                                                                      \
    F(cuEventSynchronize, cu_event)                                                                \
    F(cuEventElapsedTime, float *, cu_event, cu_event)                                             \
    F(cuPointerGetAttributes, unsigned, int *, void **, const void *)                              \
    F(cuMemAlloc, cu_memory *, size_t)                                                             \
    F(cuMemFree, cu_memory)                                                                        \
    F(cuMemAllocAsync, cu_memory *, size_t, cu_stream)                                             \
    F(cuMemPoolCreate, cu_pool *, const cu_pool_properties *)                                      \
    F(cuMemPoolSetAttribute, cu_pool, int, void *)                                                 \
    F(cuMemPoolDestroy, cu_pool)                                                                   \
    F(cuMemAllocFromPoolAsync, cu_memory *, size_t, cu_pool, cu_stream)                            \
    F(cuMemFreeAsync, cu_memory, cu_stream)                                                        \
    F(cuMemHostAlloc, void **, size_t, unsigned)                                                   \
    F(cuMemFreeHost, void *)                                                                       \
    F(cuMemsetD8Async, cu_memory, unsigned char, size_t, cu_stream)                                \
    F(cuMemcpyHtoDAsync, cu_memory, const void *, size_t, cu_stream)                               \
    F(cuMemcpyDtoHAsync, void *, cu_memory, size_t, cu_stream)

typedef struct {
#define TSUM_DECLARE(name, ...) cu_result (*name)(__VA_ARGS__);
    TSUM_DRIVER_FUNCTIONS(TSUM_DECLARE)
#undef TSUM_DECLARE
    int version; /* 13000 for CUDA 13.0 */
    int device_count;
} tsum_driver_table;
/* clang-format on */

/* Valid once tsum_driver_open has succeeded. */
extern tsum_driver_table tsum_driver;

/* Cheap after the first success. TRUESUM_ERROR_NO_GPU says why there is no GPU to use. */
truesum_status tsum_driver_open(void);

truesum_status tsum_driver_failure(cu_result result, const char *function);

static inline truesum_status tsum_driver_check(cu_result result, const char *function) {
    return result == CU_SUCCESS ? TRUESUM_OK : tsum_driver_failure(result, function);
}

/* Calls the driver, and gives a status. */
#define TSUM_CU(function, ...) tsum_driver_check(tsum_driver.function(__VA_ARGS__), #function)

/* While any thread captures a graph, the driver refuses allocations and loads on every thread
 * that has not relaxed its mode. Pass what the first returns to the second. */
int tsum_relax_capture_mode(void);
void tsum_restore_capture_mode(int mode);
