/* Random reductions on the GPU, against the oracle. Each runs as on several kinds of card. */
#include "cuda/tuning.h"
#include "gpu.h"
#include "problem.h"

static tsum_context *context;

static bool cards_agree(const problem *given, const char *before) {
    static const tsum_geometry small_parts = {.threads = 64, .batches = 1};
    problem p = *given;
    array *arrays[] = {&p.x, &p.y, &p.mask, &p.out};
    const int array_count = COUNT_OF(arrays); /* NOLINT(bugprone-sizeof-expression) */
    for (int i = 0; i < array_count; i++)
        move_to_gpu(&arrays[i]->view, &arrays[i]->memory, arrays[i]->bytes);
    if (p.options.mask) p.options.mask = &p.mask.view;
    void *offsets = device_copy(p.offsets, sizeof p.offsets);
    char *result = malloc(p.out.bytes);

    bool agree = true;
    for (int variant = 0; variant < CARDS; variant++) {
        pose_as_card(context, variant);
        tsum_force_geometry(variant == 1 ? &small_parts : NULL);
        upload(p.out.memory, before, p.out.bytes);
        CHECK_OK(run(&p, offsets));
        download(variant ? result : given->out.memory, p.out.memory, p.out.bytes, NULL);
        agree &= variant == 0 || memcmp(result, given->out.memory, p.out.bytes) == 0;
    }

    free(result);
    device_free(offsets);
    for (int i = 0; i < array_count; i++)
        if (arrays[i]->memory) device_free(arrays[i]->memory);
    return agree;
}

int main(int argc, char **argv) {
    context = require_gpu();
    for_gpu = true;
    return solve_random_problems(argc, argv, 8000, cards_agree);
}
