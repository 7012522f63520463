/* Random reductions: operations, types, shapes, strides, masks, segments and thread counts. */
#ifndef TESTS_PROBLEM_H
#define TESTS_PROBLEM_H

#include "random.h"

enum { MAX_RANK = 4, MAX_SEGMENTS = 150, UNTOUCHED = 0xA5 };

typedef struct {
    truesum_view view;
    int64_t shape[MAX_RANK];
    int64_t strides[MAX_RANK];
    char *memory; /* exactly the view's extent, so that a sanitizer sees any overrun */
    size_t bytes;
} array;

typedef struct {
    truesum_op op;
    int rank;
    int64_t shape[MAX_RANK];
    bool summed[MAX_RANK];
    int segments; /* or -1 */
    int64_t offsets[MAX_SEGMENTS + 1];
    array x, y, mask, out;
    truesum_options options;
} problem;

/* A GPU reads no swapped bytes, has fast walks only for aligned data, and needs larger inputs. */
static bool for_gpu;

/* Vector loads need operands that lie alike, or are broadcast, which chance alone seldom gives. */
static bool inputs_match;
static int matching_skew;

static inline int64_t count_of(const int64_t *shape, int rank) {
    int64_t count = 1;
    for (int a = 0; a < rank; a++) count *= shape[a];
    return count;
}

/* Where the index-th element lies, counting in row-major order through `shape`. */
static inline char *element(const array *a, const int64_t *shape, int64_t index,
                            const int64_t *first) {
    char *at = (char *)a->view.data;
    for (int axis = a->view.ndim - 1; axis >= 0; index /= shape[axis--])
        at += (index % shape[axis] + (first ? first[axis] : 0)) * a->strides[axis];
    return at;
}

static inline void lay_out(array *a, truesum_type type, const int64_t *shape, int rank,
                           bool is_input) {
    bool plain = (is_input && inputs_match) || one_in(2);
    bool aligned = type == TRUESUM_ACC || (for_gpu && !one_in(8));
    int64_t extent = TYPES[type].size;
    int64_t step = extent;
    int64_t start = 0;
    int turn = plain ? 0 : random_below(MAX_RANK);
    for (int i = rank - 1; i >= 0; i--) {
        int axis = (i + turn) % rank;
        /* NOLINTNEXTLINE(*uninitialized.Branch): axis is below rank */
        int64_t last = shape[axis] ? shape[axis] - 1 : 0;
        if (!plain && one_in(4)) step = one_in(2) || aligned ? 2 * step : step + 1;
        a->shape[axis] = shape[axis];
        a->strides[axis] = (!plain || inputs_match) && is_input && one_in(8) ? 0 : step;
        extent += last * a->strides[axis];
        if (a->strides[axis] || !plain) step *= last + 1;
        if (plain || !one_in(4)) continue;
        start += last * a->strides[axis];
        a->strides[axis] *= -1;
    }
    int skew = type == TRUESUM_ACC ? 0 : random_below(3);
    if (is_input && inputs_match) skew = matching_skew;
    if (aligned) skew = skew / 2 * TYPES[type].size;
    a->bytes = (size_t)(skew + extent);
    a->memory = calloc(a->bytes, 1); /* NOLINT(*UnixAPI): it holds at least one element */
    a->view = (truesum_view){a->memory + skew + start, type, rank, a->shape, a->strides, 0, 0, 0};
}

static inline void fill_acc(truesum_acc *acc) {
    *acc = (truesum_acc){{0}};
    for (int i = 0; i < 4; i++) acc->words[60 + random_below(20)] = (int64_t)random_bits();
    acc->words[TRUESUM_ACC_COUNT] = 1 + random_below(1000);
    if (one_in(50)) acc->words[ACC_NAN + random_below(3)] = 2;
}

static inline void fill_input(array *a, const problem *p) {
    truesum_type type = a->view.type;
    flavour kind = random_flavour(type == TRUESUM_ACC ? TRUESUM_F64 : type);
    if (type != TRUESUM_ACC && !for_gpu && one_in(6)) a->view.flags |= TRUESUM_BYTE_SWAPPED;
    if (type != TRUESUM_ACC && one_in(6)) a->view.flags |= TRUESUM_NEGATED;
    for (int64_t i = 0, count = count_of(p->shape, p->rank); i < count; i++) {
        char *at = element(a, p->shape, i, NULL);
        if (type == TRUESUM_ACC) {
            fill_acc((truesum_acc *)at);
            continue;
        }
        uint64_t bits = random_element(type, kind);
        for (int size = TYPES[type].size, b = 0; b < size; b++, bits >>= 8)
            at[a->view.flags & TRUESUM_BYTE_SWAPPED ? size - 1 - b : b] = (char)bits;
    }
}

static inline void make_input(array *a, truesum_type type, const problem *p) {
    lay_out(a, type, p->shape, p->rank, true);
    fill_input(a, p);
}

static inline void choose_shape(problem *p, int64_t room) {
    static const int longest[] = {2, 4, 4, 9, 9, 40, 70, 200, 700, 5000, 20000};
    p->rank = one_in(2) ? 2 : random_below(MAX_RANK + 1);
    int turn = random_below(MAX_RANK);
    for (int i = 0; i < p->rank; i++) {
        int a = (i + turn) % p->rank;
        int64_t most = for_gpu && i == p->rank - 1 && one_in(2) ? room : PICK(longest);
        p->shape[a] = 1 + random_below(most < room ? most : room);
        if (for_gpu && p->shape[a] > 8 && one_in(2)) p->shape[a] -= p->shape[a] % 8;
        room /= p->shape[a];
        if (one_in(60)) p->shape[a] = 0;
        p->summed[a] = one_in(2);
    }
}

static inline void choose_segments(problem *p) {
    int64_t length = p->shape[0];
    for (int a = 0; a < p->rank; a++) p->summed[a] = a == 0;
    p->segments = random_below(count_of(p->shape + 1, p->rank - 1) > 20 ? 4 : MAX_SEGMENTS + 1);
    for (int64_t i = 0, at = 0; i <= p->segments; i++) {
        at += random_below(one_in(30) ? length + 1 : 2 * length / (p->segments + 1) + 2);
        p->offsets[i] = at < length ? at : length;
    }
}

static inline void make_output(problem *p) {
    int64_t shape[MAX_RANK] = {0};
    for (int a = 0; a < p->rank; a++) shape[a] = p->summed[a] ? 1 : p->shape[a];
    if (p->segments >= 0) shape[0] = p->segments;
    truesum_type type = TRUESUM_F16 + random_below(4);
    if (one_in(3)) type = TRUESUM_F64;
    if (inputs_match && p->x.view.type >= TRUESUM_F16 && one_in(2)) type = p->x.view.type;
    if (p->x.view.type <= TRUESUM_U64 && p->op != TRUESUM_MEAN && p->op != TRUESUM_NORM &&
        one_in(2))
        type = TRUESUM_I8 + random_below(8);
    if (one_in(6) && count_of(shape, p->rank) < 300) type = TRUESUM_ACC;
    if (type == TRUESUM_ACC && one_in(2)) p->options.flags |= TRUESUM_ACCUMULATE;
    lay_out(&p->out, type, shape, p->rank, false);
}

static inline void make_problem(problem *p) {
    static const truesum_op acc_ops[] = {TRUESUM_SUM, TRUESUM_MEAN, TRUESUM_NORM};
    truesum_type type = one_in(4) ? TRUESUM_BOOL + random_below(9) : TRUESUM_F16 + random_below(4);
    if (one_in(4)) type = one_in(8) ? TRUESUM_ACC : TRUESUM_F64;
    bool of_accs = type == TRUESUM_ACC;
    *p = (problem){.segments = -1, .options = TRUESUM_OPTIONS_INIT};
    p->op = one_in(3) ? TRUESUM_SUM : TRUESUM_SUM + random_below(5);
    inputs_match = for_gpu && !of_accs && one_in(2);
    matching_skew = inputs_match && one_in(4) ? 2 : 0;
    if (inputs_match && one_in(2)) p->op = TRUESUM_DOT;
    if (of_accs) p->op = PICK(acc_ops);
    p->options.threads = one_in(2) ? 1 : 2 + random_below(3);
    choose_shape(p, of_accs ? 300 : (one_in(10) ? 40000 : 4000) * (for_gpu ? 5 : 1));
    if (!of_accs && p->rank && one_in(5)) choose_segments(p);
    make_input(&p->x, type, p);
    if (p->op == TRUESUM_DOT) make_input(&p->y, type, p);
    if (!of_accs && one_in(4)) p->options.flags |= TRUESUM_SKIP_NAN;
    if (!of_accs && one_in(inputs_match ? 2 : 4)) {
        make_input(&p->mask, TRUESUM_BOOL, p);
        p->options.mask = &p->mask.view;
    }
    make_output(p);
}

static inline void add_term(const problem *p, oracle *total, const int64_t *shape, int64_t index,
                            const int64_t *first) {
    const truesum_view *view = &p->x.view;
    const char *at = element(&p->x, shape, index, first);
    if (view->type == TRUESUM_ACC) {
        oracle_add_acc(total, (const truesum_acc *)at, false);
        return;
    }
    bool inverted = p->mask.view.flags & TRUESUM_NEGATED;
    if (p->options.mask && !*element(&p->mask, shape, index, first) != inverted) return;
    number x = number_at(at, view->type, view->flags);
    number y = p->op >= TRUESUM_SUM_SQUARES ? x : (number){1, 0, false, 1};
    if (p->op == TRUESUM_DOT)
        y = number_at(element(&p->y, shape, index, first), view->type, p->y.view.flags);
    if ((p->options.flags & TRUESUM_SKIP_NAN) && (isnan(x.value) || isnan(y.value))) return;
    oracle_add_product(total, x, y);
    total->squares += p->op >= TRUESUM_SUM_SQUARES;
}

/* Checks one output, and then puts back the bytes that were there before. */
static inline bool output_is_right(const problem *p, int64_t index, const char *before) {
    int64_t first[MAX_RANK] = {0};
    int64_t shape[MAX_RANK];
    char *out = element(&p->out, p->out.shape, index, NULL);
    for (int a = p->rank - 1; a >= 0; index /= p->out.shape[a--]) {
        first[a] = index % p->out.shape[a];
        shape[a] = p->summed[a] ? p->shape[a] : 1;
    }
    if (p->segments >= 0) {
        shape[0] = p->offsets[first[0] + 1] - p->offsets[first[0]];
        first[0] = p->offsets[first[0]];
    }
    oracle total = {.count = 0};
    before += out - p->out.memory;
    if (p->options.flags & TRUESUM_ACCUMULATE)
        oracle_add_acc(&total, (const truesum_acc *)before, false);
    for (int64_t i = 0, count = count_of(shape, p->rank); i < count; i++)
        add_term(p, &total, shape, i, first);
    bool right = oracle_accepts(&total, p->op, out, p->out.view.type);
    memcpy(out, before, (size_t)TYPES[p->out.view.type].size);
    return right;
}

/* `offset_data` holds p->offsets on x's device. */
static inline truesum_status run(const problem *p, const void *offset_data) {
    const truesum_view *y = p->op == TRUESUM_DOT ? &p->y.view : NULL;
    if (p->segments >= 0) {
        int64_t length = p->segments + 1;
        truesum_view offsets = {offset_data, TRUESUM_I64, 1, &length, NULL, p->x.view.device, 0, 0};
        return truesum_reduce_segments(p->op, &p->x.view, y, &offsets, &p->out.view, &p->options);
    }
    int axes[MAX_RANK];
    int count = 0;
    for (int a = 0; a < p->rank; a++)
        if (p->summed[a]) axes[count++] = a;
    return truesum_reduce(p->op, &p->x.view, y, axes, count, &p->out.view, &p->options);
}

/* Solves a problem into p->out, whose bytes were `before`. False if it saw something wrong. */
typedef bool solver(const problem *p, const char *before);

/* The oracle accepts every output, and nothing else was written. */
static inline bool solves(const problem *p, solver *solve) {
    const array *out = &p->out;
    int64_t outputs = count_of(out->shape, p->rank);
    memset(out->memory, UNTOUCHED, out->bytes);
    for (int64_t i = 0; i < outputs && (p->options.flags & TRUESUM_ACCUMULATE); i++)
        fill_acc((truesum_acc *)element(out, out->shape, i, NULL));
    char *before = memcpy(malloc(out->bytes), out->memory, out->bytes);
    bool right = solve(p, before);
    for (int64_t i = 0; i < outputs; i++) right &= output_is_right(p, i, before);
    right &= memcmp(before, out->memory, out->bytes) == 0;
    free(before);
    return right;
}

static inline void free_arrays(const problem *p) {
    free(p->x.memory);
    free(p->y.memory);
    free(p->mask.memory);
    free(p->out.memory);
}

static inline int solve_random_problems(int argc, char **argv, long cases, solver *solve) {
    FOR_EACH_SEED (seed, argc, argv, cases) {
        problem p;
        make_problem(&p);
        bool right = solves(&p, solve);
        free_arrays(&p);
        if (right) continue;
        (void)fprintf(stderr, "case %ld is wrong: operation %d, type %d to %d\n", seed, p.op,
                      p.x.view.type, p.out.view.type);
        return 1;
    }
    return 0;
}

#endif
