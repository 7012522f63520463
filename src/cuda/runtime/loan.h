/* Device memory for one call, of any size, which is taken and given back in the stream's order. */
#pragma once

#include "cuda/runtime/context.h"

/* The memory holds anything. */
truesum_status tsum_borrow(const tsum_call *call, size_t bytes, void **memory);

/* `status` is that of the work. Returns it, or else its own failure. */
truesum_status tsum_give_back(const tsum_call *call, void *memory, truesum_status status);
