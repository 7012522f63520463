/* Random keyed sums on the GPU, against the oracle: by each walk, and as on several cards. */
#include "cuda/walks/walks.h"
#include "gpu.h"
#include "groups.h"

static tsum_context *context;

static bool walks_agree(const keyed_problem *given, const char *before) {
    keyed_problem k = *given;
    array *out = &k.base.out;
    array *arrays[] = {&k.base.x, &k.base.y, &k.base.mask, &k.keys, &k.start, out};
    const int array_count = COUNT_OF(arrays); /* NOLINT(bugprone-sizeof-expression) */
    for (int i = 0; i < array_count; i++)
        move_to_gpu(&arrays[i]->view, &arrays[i]->memory, arrays[i]->bytes);
    char *result = malloc(out->bytes);

    bool agree = true;
    for (int variant = 0; variant < 4; variant++) {
        pose_as_card(context, variant / 2);
        tsum_force_keyed_walk(variant % 2 ? TSUM_GATHER : TSUM_SCATTER);
        upload(out->memory, before, out->bytes);
        CHECK_OK(run_keyed(&k));
        download(variant ? result : given->base.out.memory, out->memory, out->bytes, NULL);
        agree &= variant == 0 || memcmp(result, given->base.out.memory, out->bytes) == 0;
    }

    free(result);
    for (int i = 0; i < array_count; i++)
        if (arrays[i]->memory) device_free(arrays[i]->memory);
    return agree;
}

int main(int argc, char **argv) {
    context = require_gpu();
    for_gpu = true;
    return solve_random_keyed_problems(argc, argv, 5000, walks_agree);
}
