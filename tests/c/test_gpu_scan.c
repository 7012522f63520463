/* Random scans on the GPU, against the oracle. */
#include "gpu_problem.h"
#include "scans.h"

static void solve(const void *s) { CHECK_OK(run_scan(s)); }

static bool runs_agree(scan_problem *s) {
    CHECK(s->base.out.memory);
    memset(s->base.out.memory, UNTOUCHED, s->base.out.bytes);
    return cards_agree(&s->base, &s->start, solve, s);
}

int main(int argc, char **argv) {
    context = require_gpu();
    for_gpu = true;
    return solve_random_scans(argc, argv, 3000, runs_agree);
}
