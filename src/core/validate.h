/* From a caller's arguments to a job, or to an error that names the fault. */
#pragma once

#include "core/operations.h"

typedef struct {
    truesum_op op;
    const truesum_view *x;
    const truesum_view *y;
    const truesum_view *offsets; /* NULL unless by segments */
    const truesum_view *keys;    /* NULL unless by groups */
    const truesum_view *start;
    const truesum_view *out;
    const tsum_expansion *expansion; /* NULL, or how to leave the totals unrounded */
    const truesum_view *counts;      /* NULL unless x and y are the parts from an expansion */
    bool has_many_outs;              /* in a list: each array has an output of its own */
    bool is_imaginary;               /* which job, if the result goes by parts */
    const int *axes;
    int axis_count;
    truesum_options options;
} tsum_request;

/* Reads options of any release's size. */
truesum_status tsum_read_options(const truesum_options *given, truesum_options *options);

truesum_status tsum_check_correction(const tsum_operation *operation, int64_t correction);

/* The job's plan may have no outputs; there is then nothing to run. */
truesum_status tsum_make_job(const tsum_request *request, tsum_job *job);

/* An input is absent, or else sound, on x's device, and apart from out. */
truesum_status tsum_check_input(const tsum_request *request, const truesum_view *view,
                                const char *name);

/* The inputs' axes, with the summed ones marked. */
truesum_status tsum_lay_out_inputs(const tsum_request *request, tsum_layout *layout);

/* In the request for a list, x and y point to arrays of views, and so may out. */
truesum_status tsum_make_list_job(const tsum_request *list, size_t index, tsum_job *job);
