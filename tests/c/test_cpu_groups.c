/* Random keyed sums on every CPU path, against the oracle. */
#include "groups.h"
#include "paths.h"

static bool paths_agree(const keyed_problem *k, const char *before) {
    const array *out = &k->base.out;
    char *first = NULL;
    bool agree = true;
    static const int grains[] = {40, 512, 8192, 0}; /* these also limit the tiles */
    tsum_cpu_set_thread_grain(PICK(grains));
    FOR_EACH_PATH {
        memcpy(out->memory, before, out->bytes);
        if (k->has_bad_key)
            CHECK_FAILS(run_keyed(k), TRUESUM_ERROR_VALUE, "the key at position");
        else
            CHECK_OK(run_keyed(k));
        if (!first) first = memcpy(malloc(out->bytes), out->memory, out->bytes);
        agree &= memcmp(first, out->memory, out->bytes) == 0;
    }
    free(first);
    return agree;
}

int main(int argc, char **argv) {
    return solve_random_keyed_problems(argc, argv, UNDER_A_TOOL ? 1500 : 5000, paths_agree);
}
