/* Finding and launching kernels. */
#pragma once

#include "cuda/runtime/context.h"
#include "cuda/runtime/images.h"

typedef struct {
    const unsigned char *image; /* a tsum_image_NAME */
    const char *name;           /* a string literal: its address is the key of the cache */
} tsum_kernel;

/* NULL if memory is short. free() undoes it while it is unused. */
struct tsum_kernel_cache *tsum_kernel_cache_create(void);

/* Every kernel takes one argument, by value. */
truesum_status tsum_launch(const tsum_call *call, tsum_kernel kernel, tsum_grid grid,
                           const void *argument);

/* For a kernel that calls await_earlier_pass: where the card can, it starts early. */
truesum_status tsum_launch_later_pass(const tsum_call *call, tsum_kernel kernel, tsum_grid grid,
                                      const void *argument);
