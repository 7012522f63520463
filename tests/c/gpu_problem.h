/* Runs a random problem on the GPU, as on each kind of card. */
#ifndef TESTS_GPU_PROBLEM_H
#define TESTS_GPU_PROBLEM_H

#include "cuda/tuning.h"
#include "gpu.h"
#include "problem.h"

static tsum_context *context;

/* While `solve` runs, p's arrays and `extra`, if it has memory, lie on the device. Returns whether
 * every card left the same bytes in the output, which then holds them. */
static inline bool cards_agree(problem *p, array *extra, void (*solve)(const void *),
                               const void *argument) {
    static const tsum_geometry small_parts = {.threads = 64, .batches = 1};
    enum { ARRAYS = 5 };
    array *arrays[ARRAYS] = {&p->out, &p->x, &p->y, &p->mask, extra};
    array on_host[ARRAYS];
    for (int i = 0; i < ARRAYS; i++) {
        on_host[i] = *arrays[i];
        truesum_view *view = &arrays[i]->view;
        move_to_gpu(view, &arrays[i]->memory, arrays[i]->bytes);
        if (count_of(view->shape, view->ndim) == 0) view->data = NULL; /* as PyTorch gives it */
    }
    size_t bytes = p->out.bytes;
    char *results[] = {malloc(bytes), malloc(bytes)};
    bool agree = true;
    for (int variant = 0; variant < CARDS; variant++) {
        pose_as_card(context, variant);
        tsum_force_geometry(variant == 1 ? &small_parts : NULL);
        upload(p->out.memory, on_host[0].memory, bytes);
        solve(argument);
        download(results[variant > 0], p->out.memory, bytes, NULL);
        agree &= variant == 0 || memcmp(results[0], results[1], bytes) == 0;
    }
    memcpy(on_host[0].memory, results[0], bytes);
    free(results[0]);
    free(results[1]);
    for (int i = 0; i < ARRAYS; i++) {
        if (arrays[i]->memory) device_free(arrays[i]->memory);
        *arrays[i] = on_host[i];
    }
    return agree;
}

#endif
