/* The classic designs, as the tuner needs them. */
#pragma once

#include "cuda/runtime/context.h"
#include "cuda/tools/classic_params.h"

enum { TSUM_DOUBLE_ATOMIC_BLOCKS = 4096 }; /* unless tuning chose otherwise */

truesum_status tsum_double_atomic(const tsum_call *call, tsum_classic_task task, int blocks);
