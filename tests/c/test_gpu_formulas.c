/* Random formulas on the GPU, against the oracle. */
#include "formulas.h"
#include "gpu_problem.h"

static void solve(const void *given) {
    const problem *p = given;
    reduce(p, &p->out.view, NULL);
}

static bool solves_formula(problem *p) {
    const array *out = &p->out;
    memset(out->memory, UNTOUCHED, out->bytes);
    bool right = cards_agree(p, &(array){0}, solve, p);
    for (int64_t i = 0, outputs = count_of(out->shape, p->rank); i < outputs; i++) {
        right &= is_right(p, i);
        memset(element(out, out->shape, i, NULL), UNTOUCHED, TYPES[out->view.type].size);
    }
    for (size_t i = 0; i < out->bytes; i++) right &= out->memory[i] == (char)UNTOUCHED;
    return right;
}

int main(int argc, char **argv) {
    context = require_gpu();
    for_gpu = true;
    return solve_random_formulas(argc, argv, 4000, solves_formula);
}
