/* The GPU back end. */
#ifndef TSUM_CUDA_GPU_H
#define TSUM_CUDA_GPU_H

#include "core/job.h"

/* Where GPU work goes. */
typedef struct {
    int device;
    void *stream;
} tsum_queue;

/* The device that owns a pointer, or an error that calls the pointer `name`. */
truesum_status tsum_cuda_device_of(const void *pointer, const char *name, void *stream,
                                   int *device);

truesum_status tsum_cuda_run(const tsum_job *job, tsum_queue queue);

/* Fills in the job for one array of a list. Its output and finish kind are ignored. */
typedef void tsum_list_reader(const void *list, size_t index, tsum_job *job);

/* Sums `count` jobs of one output each into `out`, by TSUM_STORE_ACC or TSUM_ADD_TO_ACC.
 * If `out_on_host`, it overwrites out, and waits for the result. */
truesum_status tsum_cuda_run_list(tsum_list_reader *read, const void *list, size_t count,
                                  truesum_acc *out, tsum_finish_kind finish, bool out_on_host,
                                  tsum_queue queue);

#endif
