/* Random variances, weighted means, L1 norms, and products of two types or of complex numbers. */
#ifndef TESTS_FORMULAS_H
#define TESTS_FORMULAS_H

#include "api/private.h"
#include "problem.h"
#include "ratio_oracle.h"

static const number ONE = {1, 0, false, 1};

static inline bool is_complex(truesum_type type) {
    return type == TRUESUM_C64 || type == TRUESUM_C128;
}
static inline truesum_type part_of(truesum_type type) { return is_complex(type) ? type - 2 : type; }
static inline int count_parts(const array *a) { return is_complex(a->view.type) ? 2 : 1; }
static inline bool is_variance(truesum_op op) { return op == TRUESUM_VAR || op == TRUESUM_STD; }
static inline bool is_ratio(truesum_op op) { return is_variance(op) || op == TRUESUM_AVERAGE; }

static inline truesum_type random_type(bool may_be_complex) {
    if (may_be_complex && one_in(3)) return TRUESUM_C64 + random_below(2);
    return one_in(3) ? TRUESUM_BOOL + random_below(9) : TRUESUM_F16 + random_below(4);
}

/* Elements that share all but their last bits make a variance cancel. */
static inline void make_operand(array *a, truesum_type type, const problem *p) {
    const truesum_type part = part_of(type);
    const int size = TYPES[part].size;
    const flavour kind = random_flavour(part);
    const uint64_t varying = one_in(3) ? (1ULL << random_below(8 * size - 2)) - 1 : UINT64_MAX;
    const uint64_t shared = one_in(4) ? 0 : random_element(part, kind) & ~varying;
    lay_out(a, type, p->shape, p->rank, true);
    for (uint32_t flag = 1; flag <= TRUESUM_CONJUGATED; flag *= 2)
        if (one_in(5)) a->view.flags |= flag;
    if (for_gpu) a->view.flags &= ~(uint32_t)TRUESUM_BYTE_SWAPPED;
    for (int64_t i = 0, count = count_of(p->shape, p->rank) * count_parts(a); i < count; i++) {
        char *at = element(a, p->shape, i / count_parts(a), NULL) + i % count_parts(a) * size;
        uint64_t bits = shared | (random_element(part, kind) & varying);
        for (int b = 0; b < size; b++, bits >>= 8)
            at[a->view.flags & TRUESUM_BYTE_SWAPPED ? size - 1 - b : b] = (char)bits;
    }
}

static inline truesum_type choose_result_type(const problem *p) {
    bool has_integers = p->x.view.type <= TRUESUM_U64 && p->y.view.type <= TRUESUM_U64;
    if (p->op != TRUESUM_NORM && (is_complex(p->x.view.type) || is_complex(p->y.view.type)))
        return TRUESUM_C64 + random_below(2);
    if (p->op == TRUESUM_DOT && has_integers && one_in(2)) return TRUESUM_I8 + random_below(8);
    return one_in(3) ? TRUESUM_F64 : TRUESUM_F16 + random_below(4);
}

static inline void make_formula(problem *p) {
    static const truesum_op ops[] = {TRUESUM_VAR,     TRUESUM_VAR,     TRUESUM_STD, TRUESUM_AVERAGE,
                                     TRUESUM_AVERAGE, TRUESUM_NORM_L1, TRUESUM_DOT, TRUESUM_DOT,
                                     TRUESUM_NORM,    TRUESUM_MEAN};
    *p = (problem){.op = PICK(ops), .segments = -1, .options = TRUESUM_OPTIONS_INIT};
    p->options.threads = one_in(2) ? 1 : 2 + random_below(3);
    inputs_match = for_gpu && one_in(2);
    choose_shape(p, (one_in(10) ? 20000 : 1000) * (for_gpu ? 5 : 1));
    make_operand(&p->x, random_type(!is_variance(p->op) && p->op != TRUESUM_NORM_L1), p);
    if (p->op == TRUESUM_DOT || p->op == TRUESUM_AVERAGE)
        make_operand(&p->y, one_in(4) ? part_of(p->x.view.type) : random_type(p->op == TRUESUM_DOT),
                     p);
    if (is_variance(p->op)) p->options.correction = random_below(3);
    if (p->op != TRUESUM_NORM && one_in(3)) p->options.flags |= TRUESUM_SKIP_NAN;
    if (one_in(4)) {
        make_input(&p->mask, TRUESUM_BOOL, p);
        p->options.mask = &p->mask.view;
    }
    int64_t shape[MAX_RANK] = {0};
    for (int a = 0; a < p->rank; a++) shape[a] = p->summed[a] ? 1 : p->shape[a];
    lay_out(&p->out, choose_result_type(p), shape, p->rank, false);
}

static inline number minus(number n) {
    return (number){n.digits, n.exponent, !n.negative, -n.value};
}

/* Returns whether either part is NaN. */
static inline bool read_parts(number parts[2], const array *a, const char *at) {
    truesum_type type = part_of(a->view.type);
    parts[0] = parts[1] = number_at(at, type, a->view.flags);
    if (count_parts(a) == 2) parts[1] = number_at(at + TYPES[type].size, type, a->view.flags);
    if (a->view.flags & TRUESUM_CONJUGATED) parts[1] = minus(parts[1]);
    return isnan(parts[0].value) || isnan(parts[1].value);
}

/* The totals are those of the real part, of the imaginary part, and of the squares or weights. */
static inline void add_to_totals(const problem *p, oracle totals[3], const int64_t *shape,
                                 int64_t index, const int64_t *first) {
    bool inverted = p->mask.view.flags & TRUESUM_NEGATED;
    if (p->options.mask && !*element(&p->mask, shape, index, first) != inverted) return;
    number x[2];
    number y[2] = {ONE};
    bool has_nan = read_parts(x, &p->x, element(&p->x, shape, index, first));
    if (p->y.memory) has_nan |= read_parts(y, &p->y, element(&p->y, shape, index, first));
    if (has_nan && (p->options.flags & TRUESUM_SKIP_NAN)) return;
    if (p->op == TRUESUM_NORM_L1 && x[0].negative) x[0] = minus(x[0]);
    for (int i = 0; i < count_parts(&p->x); i++) {
        if (p->op == TRUESUM_NORM) oracle_add_product(totals, x[i], x[i]);
        for (int j = 0; j < count_parts(&p->y) && p->op != TRUESUM_NORM; j++)
            oracle_add_product(&totals[i ^ j], i && j ? minus(x[i]) : x[i], y[j]);
    }
    if (p->op == TRUESUM_AVERAGE) oracle_add(&totals[2], y[0]);
    if (is_variance(p->op)) oracle_add_product(&totals[2], x[0], x[0]);
}

static inline bool is_right(const problem *p, int64_t index) {
    int64_t first[MAX_RANK] = {0};
    int64_t shape[MAX_RANK];
    const char *out = element(&p->out, p->out.shape, index, NULL);
    const truesum_type type = part_of(p->out.view.type);
    for (int a = p->rank - 1; a >= 0; index /= p->out.shape[a--]) {
        first[a] = index % p->out.shape[a];
        shape[a] = p->summed[a] ? p->shape[a] : 1;
    }
    oracle totals[3] = {{.count = 0}};
    for (int64_t i = 0, count = count_of(shape, p->rank); i < count; i++)
        add_to_totals(p, totals, shape, i, first);
    bool right = true;
    for (int i = 0; i < count_parts(&p->out); i++, out += TYPES[type].size)
        right &= is_ratio(p->op) ? oracle_accepts_ratio(&totals[i], &totals[2], p->op,
                                                        p->options.correction, out, type)
                                 : oracle_accepts(&totals[i], p->op, out, type);
    return right;
}

static inline void reduce(const problem *p, const truesum_view *out,
                          const tsum_expansion *expansion) {
    int axes[MAX_RANK];
    tsum_request request = {p->op,      &p->x.view,   p->y.memory ? &p->y.view : NULL,
                            .out = out, .axes = axes, .expansion = expansion};
    for (int a = 0; a < p->rank; a++)
        if (p->summed[a]) axes[request.axis_count++] = a;
    CHECK_OK(tsum_run_request(&request, &p->options));
}

static inline int solve_random_formulas(int argc, char **argv, long cases,
                                        bool (*is_solved)(problem *)) {
    FOR_EACH_SEED (seed, argc, argv, cases) {
        problem p;
        make_formula(&p);
        bool right = is_solved(&p);
        free_arrays(&p);
        if (right) continue;
        (void)fprintf(stderr, "case %ld is wrong: operation %d, types %d and %d to %d\n", seed,
                      p.op, p.x.view.type, p.y.view.type, p.out.view.type);
        return 1;
    }
    return 0;
}

#endif
