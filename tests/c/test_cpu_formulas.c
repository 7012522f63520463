/* Random formulas on every CPU path, against the oracle. Each is also left unrounded and then
 * finished. */
#include "formulas.h"
#include "paths.h"

/* Unrounded totals, as an array of (part, total, the output's axes, real or imaginary). */
typedef struct {
    int64_t shape[MAX_RANK + 3];
    int64_t strides[MAX_RANK + 3];
    truesum_type type;
    char *memory;
    char *counts;
} unrounded;

/* Returns the parts that were needed. With none allowed, the totals are accumulators. */
static int expand(const problem *p, int parts, unrounded *u) {
    const int last = p->rank + 2;
    *u = (unrounded){{parts ? parts : 1, 2}, .type = parts ? TRUESUM_F64 : TRUESUM_ACC};
    memcpy(u->shape + 2, p->out.shape, (size_t)p->rank * sizeof(int64_t));
    u->shape[last] = count_parts(&p->out);
    int64_t bytes = TYPES[u->type].size;
    for (int a = last; a >= 0; bytes *= u->shape[a--]) u->strides[a] = bytes;
    u->memory = calloc((size_t)bytes + 1, 1);
    u->counts = parts ? calloc((size_t)bytes + 1, 1) : NULL;
    int needed = 0;
    truesum_view out = {u->memory, u->type, p->rank, u->shape + 2, u->strides + 2, 0, 0, 0};
    reduce(p, &out, &(tsum_expansion){parts, u->strides[0], u->strides[1], u->counts, &needed});
    return needed;
}

static void finish(const problem *p, unrounded *u) {
    const int rank = p->rank;
    const truesum_type type = part_of(p->out.view.type);
    int64_t out_strides[MAX_RANK + 1];
    memcpy(out_strides, p->out.strides, (size_t)rank * sizeof(int64_t));
    out_strides[rank] = TYPES[type].size;
    char *second = u->memory + u->strides[1];
    u->shape[1] = u->shape[0];
    u->strides[1] = u->strides[0];
    truesum_view x = {u->memory, u->type, rank + 2, u->shape + 1, u->strides + 1, 0, 0, 0};
    truesum_view y = {second, u->type, rank + 2, u->shape + 1, u->strides + 1, 0, 0, 0};
    truesum_view counts = {u->counts, TRUESUM_I64, rank + 1, u->shape + 2, u->strides + 2, 0, 0, 0};
    truesum_view out = {p->out.view.data, type, rank + 1, u->shape + 2, out_strides, 0, 0, 0};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.correction = p->options.correction;
    bool is_plain_total = p->op == TRUESUM_DOT || p->op == TRUESUM_NORM_L1;
    tsum_request request = {is_plain_total ? TRUESUM_SUM : p->op,
                            &x,
                            is_ratio(p->op) ? &y : NULL,
                            .out = &out,
                            .counts = u->counts ? &counts : NULL,
                            .axes = &(int){0},
                            .axis_count = 1};
    CHECK_OK(tsum_run_request(&request, &options));
}

static void reduce_in_two_steps(const problem *p) {
    for (int parts = random_below(5), enough = false; !enough;) {
        unrounded u;
        int needed = expand(p, parts, &u);
        enough = needed <= parts;
        if (enough) finish(p, &u);
        parts = needed == TSUM_NO_DOUBLES ? 0 : needed;
        free(u.memory);
        free(u.counts);
    }
}

static bool solves_formula(problem *p) {
    static const int grains[] = {40, 512, 512, 0};
    const array *out = &p->out;
    const int64_t outputs = count_of(out->shape, p->rank);
    bool may_expand = part_of(out->view.type) >= TRUESUM_F16 && outputs < 2000;
    bool right = true;
    tsum_cpu_set_thread_grain(PICK(grains));
    reduce(p, &out->view, NULL);
    for (int64_t i = 0; i < outputs; i++) right &= is_right(p, i);
    char *first = memcpy(malloc(out->bytes), out->memory, out->bytes);
    FOR_EACH_PATH {
        for (int steps = 1; steps <= 1 + may_expand; steps++) {
            for (int64_t i = 0; i < outputs; i++)
                memset(element(out, out->shape, i, NULL), UNTOUCHED, TYPES[out->view.type].size);
            if (steps == 1) reduce(p, &out->view, NULL);
            if (steps == 2) reduce_in_two_steps(p);
            right &= memcmp(first, out->memory, out->bytes) == 0;
        }
    }
    free(first);
    return right;
}

int main(int argc, char **argv) {
    return solve_random_formulas(argc, argv, UNDER_A_TOOL ? 1000 : 5000, solves_formula);
}
