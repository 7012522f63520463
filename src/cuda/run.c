#include "cuda/context.h"

truesum_status tsum_cuda_run(const tsum_job *job, tsum_queue queue) {
    (void)job, (void)queue;
    TSUM_TRY(tsum_driver_open());
    return tsum_fail(TRUESUM_ERROR_NO_GPU, "this build has no kernel for the reduction");
}

truesum_status tsum_cuda_run_list(tsum_list_reader *read, const void *list, size_t count,
                                  truesum_acc *out, tsum_finish_kind finish, bool out_on_host,
                                  tsum_queue queue) {
    (void)read, (void)list, (void)count, (void)out, (void)finish, (void)out_on_host;
    return tsum_cuda_run(NULL, queue);
}
