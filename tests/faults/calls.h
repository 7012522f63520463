/* One call for each path through the GPU back end's host code. */
#ifndef TESTS_CALLS_H
#define TESTS_CALLS_H

#include "harness.h"

/* Where this thread's calls go. */
typedef struct {
    int device;
    cu_stream stream;
    char *input;
    char *output;
} place;

extern _Thread_local place here;

/* Allocates the input and output on `device`, and a stream in `context`. */
void settle(int device, cu_context context);

truesum_view input_view(truesum_type type, int ndim, const int64_t *shape);
truesum_view output_view(truesum_type type, int ndim, const int64_t *shape);
truesum_options options_here(void);

truesum_status sum_large(void);

typedef struct {
    const char *name;
    truesum_status (*call)(truesum_op op, truesum_type type);
    bool waits; /* for a result on the host */
} path;

/* Ends with a null name. Each takes any real type, and any operation. */
extern const path paths[];

#endif
