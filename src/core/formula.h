/* From an operation and its operands' types to a job's terms and finish. */
#pragma once

#include "core/validate.h"

/* Fills in the job's source, formula, expansion and finish. The pointers are to each view's first
 * element, or to the part of it that the job reads. */
truesum_status tsum_choose_formula(const tsum_request *request, tsum_job *job);

/* Whether the real and imaginary parts of the result are two jobs, and not an axis of one. */
bool tsum_goes_by_parts(const tsum_request *request);

/* The bytes from the real part of an element to the imaginary one; 0 if it has none. */
static inline int tsum_part_step(const truesum_view *view) {
    return view && tsum_is_complex(view->type) ? tsum_type_size(view->type) / 2 : 0;
}
