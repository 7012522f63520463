/* Random reductions on the GPU, against the oracle. */
#include "gpu_problem.h"

static array offsets;

static void solve(const void *p) { CHECK_OK(run(p, offsets.memory)); }

static bool runs_agree(const problem *given, const char *before) {
    problem p = *given;
    if (p.options.mask) p.options.mask = &p.mask.view;
    memcpy(p.out.memory, before, p.out.bytes);
    offsets =
        (array){.view.data = p.offsets, .memory = (char *)p.offsets, .bytes = sizeof p.offsets};
    return cards_agree(&p, &offsets, solve, &p);
}

int main(int argc, char **argv) {
    context = require_gpu();
    for_gpu = true;
    return solve_random_problems(argc, argv, 8000, runs_agree);
}
