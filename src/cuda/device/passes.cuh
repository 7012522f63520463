// How the launches of one call follow each other.
#pragma once

#include "cuda/device/warp.cuh"

namespace tsum {

// Looks first, as millions of stores to one word would queue up.
TSUM_DEVICE void raise_flag(unsigned &flag) {
    if (!flag) flag = 1;
}

// True in every thread of the block that is the last of `blocks` to get here, which can then read
// what the others stored. That leaves the counter at 0 again.
TSUM_DEVICE bool is_last_block(unsigned *counter, unsigned blocks) {
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(counter, blocks - 1) == blocks - 1;
        __threadfence();
    }
    return __syncthreads_or(last);
}

// From sm_90 on, a later pass may be set up while the one before still runs, which hides most of
// the cost of a pass that finds nothing to do. Only a pass that another of ours follows allows it.
TSUM_DEVICE void allow_next_pass() {
#if __CUDA_ARCH__ >= TSUM_OVERLAP_ARCH * 10
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A later pass must call this before it reads or writes memory.
TSUM_DEVICE void await_earlier_pass() {
#if __CUDA_ARCH__ >= TSUM_OVERLAP_ARCH * 10
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// For flags that the earlier pass seldom touches. Prefetches of one line queue up, at 3 ns each, so
// this suits only a pass of few blocks.
TSUM_DEVICE void await_earlier_pass(const tsum_flags *flags) {
    if (threadIdx.x == 0) prefetch(flags);
    await_earlier_pass();
}

} // namespace tsum
