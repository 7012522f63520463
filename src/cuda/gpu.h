/* The GPU back end. */
#ifndef TSUM_CUDA_GPU_H
#define TSUM_CUDA_GPU_H

#include "core/validate.h"

/* Where GPU work goes. */
typedef struct {
    int device;
    void *stream;
} tsum_queue;

/* The device that owns a pointer, or an error that calls the pointer `name`. */
truesum_status tsum_cuda_device_of(const void *pointer, const char *name, void *stream,
                                   int *device);

truesum_status tsum_cuda_run(const tsum_job *job, tsum_queue queue);

/* Sums the `count` arrays of a list into its accumulator on the GPU. They are all checked first. */
truesum_status tsum_cuda_run_list(const tsum_request *list, size_t count, tsum_queue queue);

/* The same, but it waits, and stores their total on the host. The list's output is left alone. */
truesum_status tsum_cuda_fetch_list(const tsum_request *list, size_t count, truesum_acc *total,
                                    tsum_queue queue);

#endif
