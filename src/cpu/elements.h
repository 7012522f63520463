/* Adds a block of dense elements, or of their products, to an exact total. */
#pragma once

#include "cpu/walk.h"

/* x and any y have one type. */
void tsum_add_elements(const tsum_walker *walker, tsum_total *total, tsum_elements elements,
                       int count, tsum_float_context context);
