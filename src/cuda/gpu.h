/* The GPU back end. */
#pragma once

#include "core/validate.h"
#include "cuda/card.h"

/* Where GPU work goes. */
typedef struct {
    int device;
    void *stream;
} tsum_queue;

/* The span of one call, during which a context of its device is current. */
typedef struct {
    struct tsum_context *context;
    void *stream;
    int device;
    bool pushed;
} tsum_call;

/* The major version of the nvcc that built the kernels, or 0 if the build is CPU-only. */
extern const int tsum_images_cuda_major;

/* Such as "sm_80 sm_90 compute_90". */
extern const char tsum_images_targets[];

/* The version is 13000 for CUDA 13.0. TRUESUM_ERROR_NO_GPU says why there is no GPU to use. */
truesum_status tsum_describe_driver(int *version, int *device_count);

/* Needs no context. */
truesum_status tsum_describe_card(int device, tsum_card *card);

/* The same, but it sets the card up too, and so fails unless the card can be used. */
truesum_status tsum_open_card(int device, tsum_card *card);

/* That of the thread's current context, or 0 if it has none. */
truesum_status tsum_current_device(int *device);

/* The device that owns a pointer, or an error that calls the pointer `name`. */
truesum_status tsum_cuda_device_of(const void *pointer, const char *name, void *stream,
                                   int *device);

/* These may replace the job's pointers by the device's addresses of the same memory. */
truesum_status tsum_cuda_run(tsum_job *job, tsum_queue queue);
truesum_status tsum_cuda_scan(tsum_scan_job *scan, tsum_queue queue);

/* Sums the `count` arrays of a list into its accumulator on the GPU. They are all checked first. */
truesum_status tsum_cuda_run_list(const tsum_request *list, size_t count, tsum_queue queue);

/* The same, but it waits, and stores their total on the host. The list's output is left alone. */
truesum_status tsum_cuda_fetch_list(const tsum_request *list, size_t count, truesum_acc *total,
                                    tsum_queue queue);

/* Sums each array, with no y, into an output of its own. */
truesum_status tsum_cuda_run_each(const tsum_request *list, size_t count, tsum_queue queue);
