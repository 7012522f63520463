/* What the classic methods refuse before they need a GPU. */
#include "check.h"
#include "truesum_classic.h"

int main(void) {
    float x[4] = {0};
    float out = 7;
    size_t count = 0;
    for (const char *method; (method = truesum_classic_method(count)); count++) {
        CHECK_FAILS(truesum_classic_sum_f32("fast", x, 4, &out, NULL), TRUESUM_ERROR_VALUE, method);
        CHECK_FAILS(truesum_classic_sum_f32(method, NULL, 4, &out, NULL), TRUESUM_ERROR_VALUE,
                    "x is a null");
        CHECK_FAILS(truesum_classic_sum_f32(method, x, 4, NULL, NULL), TRUESUM_ERROR_VALUE,
                    "out is a null");
        CHECK_FAILS(truesum_classic_sum_f32(method, x, 4, x + 3, NULL), TRUESUM_ERROR_VALUE,
                    "overlaps");
        CHECK_FAILS(truesum_classic_sum_f32(method, x, SIZE_MAX, &out, NULL), TRUESUM_ERROR_VALUE,
                    "more than a GPU holds");
        /* With a GPU this is a host pointer; without one, there is nothing to run on. */
        truesum_status status = truesum_classic_sum_f32(method, x, 4, &out, NULL);
        CHECK(status == TRUESUM_ERROR_NO_GPU || strstr(truesum_last_error(), "not GPU memory"));
    }
    CHECK_FAILS(truesum_classic_sum_f32(NULL, x, 4, &out, NULL), TRUESUM_ERROR_VALUE, "method");
    CHECK(count == 6 && out == 7);
    return 0;
}
