/* The well-known inexact designs of a float32 sum on a GPU, to compare with truesum.h's exact one.
 *
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef TRUESUM_CLASSIC_H
#define TRUESUM_CLASSIC_H

#include "truesum.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The name of method 0, 1, 2 and so on, or NULL past the last: "chunked_atomic", "double_atomic",
 * "double_last_block", "two_pass", "kahan" and "unrolled". */
TRUESUM_API const char *truesum_classic_method(size_t index);

/* As truesum_cuda_sum_f32, but by the named method, and so with rounding errors. x and out are
 * device memory, aligned as floats; stream is a cudaStream_t or CUstream. */
TRUESUM_API truesum_status truesum_classic_sum_f32(const char *method, const float *x, size_t n,
                                                   float *out, void *stream);

#ifdef __cplusplus
}
#endif

#endif
