/* Random scans on every CPU path, against the oracle. */
#include "paths.h"
#include "scans.h"

static bool paths_agree(scan_problem *s) {
    static const int grains[] = {40, 512, 512, 4096, 0}; /* these also limit tiles and chunks */
    const array *out = &s->base.out;
    CHECK(out->memory);
    char *first = NULL;
    bool right = true;
    FOR_EACH_PATH {
        tsum_cpu_set_thread_grain(PICK(grains));
        memset(out->memory, UNTOUCHED, out->bytes);
        CHECK_OK(run_scan(s));
        if (!first) first = memcpy(malloc(out->bytes), out->memory, out->bytes);
        right &= memcmp(first, out->memory, out->bytes) == 0;
    }
    free(first);
    return right;
}

int main(int argc, char **argv) {
    return solve_random_scans(argc, argv, UNDER_A_TOOL ? 1500 : 6000, paths_agree);
}
