/* Random reductions on every CPU path, against the oracle. */
#include "paths.h"
#include "problem.h"

static bool paths_agree(const problem *p, const char *before) {
    const array *out = &p->out;
    char *first = NULL;
    bool agree = true;
    static const int grains[] = {40, 512, 512, 0}; /* these also limit the tiles */
    tsum_cpu_set_thread_grain(PICK(grains));
    FOR_EACH_PATH {
        memcpy(out->memory, before, out->bytes);
        CHECK_OK(run(p, p->offsets));
        if (!first) first = memcpy(malloc(out->bytes), out->memory, out->bytes);
        agree &= memcmp(first, out->memory, out->bytes) == 0;
    }
    free(first);
    return agree;
}

int main(int argc, char **argv) {
    return solve_random_problems(argc, argv, UNDER_A_TOOL ? 3000 : 10000, paths_agree);
}
