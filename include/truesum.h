/* truesum: the exact sum, rounded once, on CPUs and NVIDIA GPUs.
 *
 * Every result is the exact real value, rounded once to nearest with ties to even, so it does not
 * depend on the device, the thread count or the memory layout. Every function is thread-safe.
 * A GPU call is queued on the caller's stream and returns at once.
 *
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef TRUESUM_H
#define TRUESUM_H

#include <stddef.h>
#include <stdint.h>

#define TRUESUM_VERSION "0.1.0"

#ifndef TRUESUM_API
#define TRUESUM_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum truesum_status {
    TRUESUM_OK = 0,
    TRUESUM_ERROR_VALUE = 1,    /* a bad pointer, shape, offset or option */
    TRUESUM_ERROR_TYPE = 2,     /* a type that the operation does not take */
    TRUESUM_ERROR_AXIS = 3,     /* an axis out of range, or repeated */
    TRUESUM_ERROR_MEMORY = 4,   /* out of host or device memory */
    TRUESUM_ERROR_NO_GPU = 5,   /* no usable driver, card or kernels */
    TRUESUM_ERROR_CUDA = 6,     /* the driver reported a failure */
    TRUESUM_ERROR_FORMAT = 7,   /* saved bytes are damaged, or from a newer release */
    TRUESUM_ERROR_CANCELLED = 8 /* options.cancel stopped the call */
} truesum_status;

/* The message of this thread's latest failure. It lasts until the thread's next one. */
TRUESUM_API const char *truesum_last_error(void);
TRUESUM_API const char *truesum_version(void);

/* The most CPU threads that a call may use. 0 restores the default: TRUESUM_NUM_THREADS, or else
 * OMP_NUM_THREADS, or else the CPUs in the affinity mask. */
TRUESUM_API truesum_status truesum_set_num_threads(int threads);
TRUESUM_API int truesum_get_num_threads(void);

/* ---- One call ------------------------------------------------------------------------------- */

/* Host memory. A null x with n > 0 gives NaN. */
TRUESUM_API float truesum_sum_f32(const float *x, size_t n);
TRUESUM_API double truesum_sum_f64(const double *x, size_t n);

/* x and out are device memory; stream is a cudaStream_t or CUstream. */
TRUESUM_API truesum_status truesum_cuda_sum_f32(const float *x, size_t n, float *out, void *stream);

/* ---- Any type, strides and axes ------------------------------------------------------------- */

typedef enum truesum_op {
    TRUESUM_SUM = 1,
    TRUESUM_MEAN = 2,
    TRUESUM_DOT = 3, /* the sum of x * y */
    TRUESUM_SUM_SQUARES = 4,
    TRUESUM_NORM = 5,    /* the root of the sum of squares */
    TRUESUM_VAR = 6,     /* divided by the count less options.correction */
    TRUESUM_STD = 7,     /* its root */
    TRUESUM_AVERAGE = 8, /* the sum of x * y over the sum of the weights y */
    TRUESUM_NORM_L1 = 9
} truesum_op;

typedef enum truesum_type {
    TRUESUM_BOOL = 1,
    TRUESUM_I8 = 2,
    TRUESUM_U8 = 3,
    TRUESUM_I16 = 4,
    TRUESUM_U16 = 5,
    TRUESUM_I32 = 6,
    TRUESUM_U32 = 7,
    TRUESUM_I64 = 8,
    TRUESUM_U64 = 9,
    TRUESUM_F16 = 10,
    TRUESUM_BF16 = 11,
    TRUESUM_F32 = 12,
    TRUESUM_F64 = 13,
    TRUESUM_C64 = 14, /* two floats */
    TRUESUM_C128 = 15,
    /* A truesum_acc. As the output, it takes the total unrounded (MEAN as SUM, NORM as
     * SUM_SQUARES). As the input, the accumulators are merged: SUM gives their total, MEAN divides
     * it by their count, and NORM takes its root. VAR, STD and AVERAGE take a second set as y, as
     * truesum_acc_round_pair does. */
    TRUESUM_ACC = 16
} truesum_type;

typedef enum truesum_device { TRUESUM_CPU = 0, TRUESUM_CUDA = 1 } truesum_device;

/* truesum_view.flags, for inputs */
enum {
    TRUESUM_BYTE_SWAPPED = 1, /* CPU only */
    TRUESUM_NEGATED = 2,      /* read -x; for a mask, read !x */
    TRUESUM_CONJUGATED = 4
};

#define TRUESUM_MAX_DIMS 64

typedef struct truesum_view {
    const void *data; /* element (0, ..., 0); at any alignment, unless it is a truesum_acc */
    truesum_type type;
    int ndim;
    const int64_t *shape;
    const int64_t *strides; /* in bytes, of any sign; NULL means row-major */
    truesum_device device;
    int device_index;
    uint32_t flags;
} truesum_view;

/* truesum_options.flags */
enum {
    TRUESUM_SKIP_NAN = 1,  /* leave out, and do not count, terms where x or y is NaN */
    TRUESUM_ACCUMULATE = 2 /* add to a TRUESUM_ACC output in place of overwriting it */
};

/* Start from TRUESUM_OPTIONS_INIT, or pass NULL for the defaults. Fields are only ever appended. */
typedef struct truesum_options {
    size_t size;              /* sizeof(truesum_options) */
    void *stream;             /* for GPU data */
    const truesum_view *mask; /* bool, broadcast to the input: only terms where it is true count */
    int threads;              /* 0 means truesum_get_num_threads() */
    uint32_t flags;
    /* A long CPU call asks this, on the calling thread and about every 20 ms, whether to stop. If
     * it says so (non-zero), out is unspecified, except that a single accumulator is unchanged. */
    int (*cancel)(void *context);
    void *cancel_context;
    int64_t correction; /* of VAR and STD: 0 for a population, 1 for a sample */
} truesum_options;

#define TRUESUM_OPTIONS_INIT                                                                       \
    { sizeof(truesum_options), NULL, NULL, 0, 0, NULL, NULL, 0 }

/* Reduces x (with y, broadcast together) over `axes`; NULL means all, and -1 the last.
 *
 * out has the shape that remains, with the reduced axes dropped or kept as 1. Its type is a float,
 * a complex for a complex result, TRUESUM_ACC, or, for a sum of integers, an integer, which wraps.
 * All views are on one device, with one exception: a single TRUESUM_ACC on the CPU may take the
 * total of GPU data, and the call then waits for it. Bad arguments leave out untouched. */
TRUESUM_API truesum_status truesum_reduce(truesum_op op, const truesum_view *x,
                                          const truesum_view *y, const int *axes, int axis_count,
                                          const truesum_view *out, const truesum_options *options);

/* out[i] reduces x[offsets[i] : offsets[i + 1]] along axis 0. offsets is a vector of 32-bit or
 * 64-bit integers that never decreases and stays within 0 and x's length. Bad offsets are an error
 * on the CPU. On a GPU they make every output NaN, or an integer with only its top bit set. */
TRUESUM_API truesum_status truesum_reduce_segments(truesum_op op, const truesum_view *x,
                                                   const truesum_view *y,
                                                   const truesum_view *offsets,
                                                   const truesum_view *out,
                                                   const truesum_options *options);

/* Slice g of out, along `axis`, reduces the terms whose key is g. keys are integers in any order: a
 * vector along `axis`, or an array of x's dimensions that broadcasts to it. A key outside out's
 * length there is treated as bad offsets are, unless the mask leaves its term out.
 *
 * start is NULL, or has out's shape and type and may be out itself. Each of its elements is one
 * more term of a sum, and an output that gets no other keeps its bits. */
TRUESUM_API truesum_status truesum_reduce_groups(truesum_op op, const truesum_view *x,
                                                 const truesum_view *y, const truesum_view *keys,
                                                 int axis, const truesum_view *start,
                                                 const truesum_view *out,
                                                 const truesum_options *options);

/* Reduces all of x[0..count) (with y[0..count)), of any real types, into one TRUESUM_ACC. On a GPU
 * this takes a few launches, not one for each array. It takes no mask. If out is on the CPU, the
 * arrays may be on any devices; several GPUs then need a default stream. */
TRUESUM_API truesum_status truesum_reduce_list(truesum_op op, const truesum_view *x,
                                               const truesum_view *y, size_t count,
                                               const truesum_view *out,
                                               const truesum_options *options);

/* Each element of out is the SUM of x up to it along *axis, rounded on its own. With a NULL axis, x
 * is read in row-major order and out is a vector.
 *
 * start is NULL, or holds terms that come before x's, as float64, complex128 or TRUESUM_ACC. It has
 * out's shape, but any length along the axis. On a GPU, out must then not be an integer. */
TRUESUM_API truesum_status truesum_scan(truesum_op op, const truesum_view *x, const int *axis,
                                        const truesum_view *start, const truesum_view *out,
                                        const truesum_options *options);

/* ---- A running total ------------------------------------------------------------------------ */

#define TRUESUM_ACC_WORDS 144
#define TRUESUM_ACC_COUNT 136   /* the word that counts the terms */
#define TRUESUM_ACC_SQUARES 137 /* the word that counts the terms that were squares */
#define TRUESUM_ACC_BYTES 580   /* the size of a saved accumulator */

/* An exact total and its count: plain data, empty when zeroed. Adding the words of up to 2^31
 * accumulators, as an integer all-reduce does, merges them; call truesum_acc_normalize afterwards.
 * The functions below take host memory, and leave acc unchanged when they fail. */
typedef struct truesum_acc {
    int64_t words[TRUESUM_ACC_WORDS];
} truesum_acc;

TRUESUM_API truesum_status truesum_acc_add_f32(truesum_acc *acc, const float *x, size_t n);
TRUESUM_API truesum_status truesum_acc_add_f64(truesum_acc *acc, const double *x, size_t n);
TRUESUM_API truesum_status truesum_acc_merge(truesum_acc *acc, const truesum_acc *other);
TRUESUM_API truesum_status truesum_acc_normalize(truesum_acc *acc);

/* Stores the total (SUM), the mean (MEAN) or the total's root (NORM) as a float of `type`. */
TRUESUM_API truesum_status truesum_acc_round(const truesum_acc *acc, truesum_op op,
                                             truesum_type type, void *out);

/* Stores the VAR or STD of values, from their total and that of their squares, or for AVERAGE the
 * quotient of the two totals. */
TRUESUM_API truesum_status truesum_acc_round_pair(const truesum_acc *first,
                                                  const truesum_acc *second, truesum_op op,
                                                  int64_t correction, truesum_type type, void *out);

/* The same terms, in any order or split, save as the same TRUESUM_ACC_BYTES bytes. `size` is the
 * room in `bytes` when saving, and the exact length when loading. */
TRUESUM_API truesum_status truesum_acc_to_bytes(const truesum_acc *acc, void *bytes, size_t size);
TRUESUM_API truesum_status truesum_acc_from_bytes(truesum_acc *acc, const void *bytes, size_t size);

#ifdef __cplusplus
}
#endif

#endif
