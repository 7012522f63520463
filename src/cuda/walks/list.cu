// The list walk: many dense runs of one type, into one total or one each. A block takes a part of
// one run.
#include "cuda/device/kernel.cuh"
#include "cuda/walks/flat.cuh"

namespace tsum {

static_assert(sizeof(tsum_list_params) <= 4096, "older drivers pass a kernel no more");

TSUM_DEVICE int array_of_block(const tsum_list_params &params) {
    int first = 0;
    for (int end = params.arrays; end - first > 1;) {
        int middle = (first + end) / 2;
        if (params.first_block[middle] <= int(blockIdx.x))
            first = middle;
        else
            end = middle;
    }
    return first;
}

template <class T> TSUM_DEVICE void list(const tsum_list_params &params) {
    __shared__ BlockTotal<T> total;
    int array = array_of_block(params);
    const char *second = params.data[(TSUM_LIST_POINTERS / 2 + array) % TSUM_LIST_POINTERS];
    unsigned first = params.first_block[array];
    Part part = {blockIdx.x - first, params.first_block[array + 1] - first};
    Destination to = {params.totals, int(gridDim.x), params.terms, params.finish, params.out};
    if (!T::HAS_Y && !params.out)
        to = {params.totals + array * BlockTotal<T>::ALL_WORDS, int(part.count),
              params.length[array], params.finish, const_cast<char *>(second)};
    const char *y = T::HAS_Y ? second : nullptr;
    sum_part(total, Run<T>(params.data[array], y, params.length[array]), part, params.mode,
             {params.skip_nan}, to);
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(list, name, type, kind, tsum_list_params, TSUM_FLAT_MAX_THREADS)
TSUM_FLAT_TERMS(KERNEL)
