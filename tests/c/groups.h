/* Random keyed sums: the reductions of problem.h along one axis, with keys and perhaps a start. */
#ifndef TESTS_GROUPS_H
#define TESTS_GROUPS_H

#include "problem.h"

typedef struct {
    problem base;
    int axis;
    array keys;          /* has x's shape, with strides of 0 where it is broadcast */
    array start;         /* has no memory if there is none, or if it is out */
    bool keys_as_vector; /* they are passed as a vector along the axis */
    bool starts_in_out;
    bool is_complex; /* the last axis holds the two parts, and is not passed */
    bool is_conjugated;
    bool has_bad_key; /* one that the mask keeps */
} keyed_problem;

static inline void put_bits(char *at, truesum_type type, uint64_t bits) {
    memcpy(at, &bits, (size_t)TYPES[type].size);
}

static inline bool is_kept(const problem *p, int64_t index) {
    bool inverted = p->mask.view.flags & TRUESUM_NEGATED;
    return !p->options.mask || (*element(&p->mask, p->shape, index, NULL) != 0) != inverted;
}

/* The elements of x from one position along the axis to the next. */
static inline int64_t inner_count(const keyed_problem *k) {
    return count_of(k->base.shape + k->axis + 1, k->base.rank - k->axis - 1);
}

/* -1 if the key is bad. */
static inline int64_t group_of(const keyed_problem *k, int64_t index) {
    number key = number_at(element(&k->keys, k->base.shape, index, NULL), k->keys.view.type, 0);
    return key.negative || key.digits >= (u128)k->base.out.shape[k->axis] ? -1
                                                                          : (int64_t)key.digits;
}

static inline int random_length(const int *longest, int choices, int64_t room) {
    int64_t most = longest[random_below(choices)];
    int length = 1 + random_below(most < room ? most : room);
    return for_gpu && length > 8 && one_in(2) ? length - length % 8 : length;
}

/* Returns the number of groups. One axis is left free for the parts of complex numbers. */
static inline int64_t choose_keyed_shape(keyed_problem *k) {
    static const int widths[] = {2, 4, 9, 20, 70, 700, 2500};
    static const int lengths[] = {3, 10, 100, 1000, 5000, 300000, 300000};
    static const int group_counts[] = {1, 3, 20, 20, 300, 3000, 200000};
    problem *p = &k->base;
    int64_t room = one_in(40) ? 300000 : one_in(5) ? 30000 : 4000;
    p->rank = one_in(2) ? 2 : 1 + random_below(MAX_RANK - 1);
    k->axis = one_in(2) ? 0 : random_below(p->rank);
    for (int a = 0; a < p->rank; a++) {
        if (a == k->axis) continue;
        p->shape[a] = random_length(widths, COUNT_OF(widths), room);
        room /= p->shape[a];
        if (one_in(100)) p->shape[a] = 0;
    }
    p->shape[k->axis] = one_in(50) ? 0 : random_length(lengths, COUNT_OF(lengths), room);
    return one_in(60) ? 0 : random_length(group_counts, COUNT_OF(group_counts), room);
}

/* Makes an array the same all along the kept axes, or along some of them. */
static inline void broadcast_over_slices(const keyed_problem *k, array *a, bool wholly) {
    for (int axis = 0; axis < k->base.rank; axis++)
        if (axis != k->axis && (wholly || one_in(4))) a->strides[axis] = 0;
}

static inline void make_keys(keyed_problem *k, int64_t groups) {
    enum { UNIFORM, SKEWED, SORTED, ONE_KEY, FEW_KEYS, PATTERNS };
    const problem *p = &k->base;
    truesum_type type = one_in(2) ? TRUESUM_I64 : TRUESUM_I8 + random_below(8);
    lay_out(&k->keys, type, p->shape, p->rank, one_in(4));
    bool of_slices = !one_in(3);
    k->keys_as_vector = of_slices && one_in(2);
    broadcast_over_slices(k, &k->keys, of_slices);
    uint64_t greatest = sign_of(type) - 1 + (TYPES[type].is_signed ? 0 : sign_of(type));
    uint64_t end = (uint64_t)groups <= greatest ? (uint64_t)groups : greatest + 1;
    int pattern = random_below(PATTERNS);
    uint64_t favourite = random_bits();
    for (int64_t i = 0, count = count_of(p->shape, p->rank); end && i < count; i++) {
        uint64_t key = random_bits();
        if (pattern == SKEWED) key = (uint64_t)pow((double)end + 1, ldexp((double)key, -64)) - 1;
        if (pattern == SORTED) key = (uint64_t)i * end / (uint64_t)count;
        if (pattern == ONE_KEY) key = favourite;
        if (pattern == FEW_KEYS) key = favourite * (key % 4) + end - 1;
        put_bits(element(&k->keys, p->shape, i, NULL), type, key % end);
    }
}

/* Most terms of the second half become the negatives of those of the first, with the same keys. */
static inline void make_terms_cancel(keyed_problem *k) {
    problem *p = &k->base;
    int64_t inner = inner_count(k);
    int64_t length = p->shape[k->axis];
    int64_t half = (length + 1) / 2;
    const array *arrays[] = {&p->x, &p->y, &p->mask, &k->keys};
    int sign_byte = p->x.view.flags & TRUESUM_BYTE_SWAPPED ? 0 : TYPES[p->x.view.type].size - 1;
    int rarity_of_others = one_in(2) ? 20 : INT32_MAX;
    for (int64_t i = 0, count = count_of(p->shape, p->rank); i < count; i++) {
        if (i / inner % length < half || one_in(rarity_of_others)) continue;
        for (int a = 0; a < 4; a++)
            if (arrays[a]->memory)
                memmove(element(arrays[a], p->shape, i, NULL),
                        element(arrays[a], p->shape, i - half * inner, NULL),
                        (size_t)TYPES[arrays[a]->view.type].size);
        element(&p->x, p->shape, i, NULL)[sign_byte] ^= (char)0x80;
    }
}

/* Gives one element a bad key, or else all that are masked, and then perhaps masks all bad keys. */
static inline void spoil_keys(keyed_problem *k, int64_t groups) {
    problem *p = &k->base;
    truesum_type type = k->keys.view.type;
    int64_t count = count_of(p->shape, p->rank);
    const uint64_t bad_keys[] = {UINT64_MAX,    (uint64_t)groups,  (uint64_t)groups + 1,
                                 sign_of(type), sign_of(type) - 1, 1ULL << 32};
    bool many = p->options.mask && one_in(2);
    for (int64_t i = 0, chosen = random_below(count); i < count; i++)
        if (many ? one_in(4) && !is_kept(p, i) : i == chosen)
            put_bits(element(&k->keys, p->shape, i, NULL), type, PICK(bad_keys));
    if (!p->options.mask || one_in(4)) return;
    for (int64_t i = 0; i < count; i++)
        if (group_of(k, i) < 0)
            *element(&p->mask, p->shape, i, NULL) =
                (char)(p->mask.view.flags & TRUESUM_NEGATED ? 1 : 0);
}

/* Appends an axis of two parts. An array that `has_parts` spreads out to make room for them. */
static inline void add_axis_of_parts(array *a, bool has_parts) {
    if (!a->memory) return;
    int size = TYPES[a->view.type].size;
    a->shape[a->view.ndim] = 2;
    a->strides[a->view.ndim++] = has_parts ? size : 0;
    if (!has_parts) return;
    ptrdiff_t start = (const char *)a->view.data - a->memory;
    for (int axis = 0; axis + 1 < a->view.ndim; axis++) a->strides[axis] *= 2;
    free(a->memory);
    a->memory = calloc(a->bytes *= 2, 1);
    a->view.data = a->memory + 2 * start;
}

/* Has many of the values whose bits a sum would change: -0, and NaNs with any payload. */
static inline void fill_start(const array *a) {
    truesum_type type = a->view.type;
    flavour kind = random_flavour(type);
    for (int64_t i = 0, count = count_of(a->shape, a->view.ndim); i < count; i++) {
        uint64_t bits = random_element(type, kind);
        if (one_in(10)) bits = sign_of(type);
        if (one_in(20)) bits = one_in(2) ? UINT64_MAX : ~(random_bits() & 0x1F);
        put_bits(element(a, a->shape, i, NULL), type, bits);
    }
}

static inline void make_keyed_output(keyed_problem *k, int64_t groups) {
    problem *p = &k->base;
    truesum_type terms = p->x.view.type;
    bool is_sum = p->op != TRUESUM_MEAN && p->op != TRUESUM_NORM;
    int64_t shape[MAX_RANK];
    memcpy(shape, p->shape, sizeof shape);
    shape[k->axis] = groups;
    truesum_type type = TRUESUM_F16 + random_below(4);
    if (terms >= TRUESUM_F16 && one_in(2)) type = terms;
    if (terms <= TRUESUM_U64 && is_sum && one_in(2)) type = TRUESUM_I8 + random_below(8);
    if (one_in(6) && count_of(shape, p->rank) < 2000) type = TRUESUM_ACC;
    if (k->is_complex) type = TRUESUM_F32 + random_below(2);
    if (type == TRUESUM_ACC && one_in(2)) p->options.flags |= TRUESUM_ACCUMULATE;
    lay_out(&p->out, type, shape, p->rank, false);
    if (!is_sum || type == TRUESUM_ACC || one_in(2)) return;
    k->starts_in_out = one_in(2);
    if (!k->starts_in_out) lay_out(&k->start, type, shape, p->rank, true);
}

static inline void make_keyed_problem(keyed_problem *k) {
    problem *p = &k->base;
    *k = (keyed_problem){.base = {.segments = -1, .options = TRUESUM_OPTIONS_INIT}};
    k->is_complex = one_in(12);
    k->is_conjugated = k->is_complex && one_in(3);
    truesum_type type = one_in(4) ? TRUESUM_BOOL + random_below(9) : TRUESUM_F16 + random_below(4);
    if (k->is_complex || one_in(4)) type = TRUESUM_F32 + random_below(2);
    p->op = one_in(3) ? TRUESUM_SUM : TRUESUM_SUM + random_below(5);
    if (k->is_complex) p->op = one_in(2) ? TRUESUM_SUM : TRUESUM_MEAN;
    p->options.threads = one_in(2) ? 1 : 2 + random_below(3);
    inputs_match = one_in(3);
    matching_skew = 0;
    int64_t groups = choose_keyed_shape(k);
    lay_out(&p->x, type, p->shape, p->rank, true);
    if (p->op == TRUESUM_DOT) make_input(&p->y, type, p);
    if (!k->is_complex && one_in(4)) p->options.flags |= TRUESUM_SKIP_NAN;
    if (one_in(3)) {
        make_input(&p->mask, TRUESUM_BOOL, p);
        broadcast_over_slices(k, &p->mask, one_in(2));
        p->options.mask = &p->mask.view;
    }
    make_keys(k, groups);
    make_keyed_output(k, groups);
    if (k->is_complex) {
        array *arrays[] = {&p->x, &p->out, &k->start, &p->mask, &k->keys};
        for (int a = 0; a < 5; a++) add_axis_of_parts(arrays[a], a < 3);
        p->shape[p->rank++] = 2;
    }
    fill_input(&p->x, p);
    int64_t count = count_of(p->shape, p->rank);
    if (one_in(4)) make_terms_cancel(k);
    if (count && one_in(p->options.mask ? 2 : 20)) spoil_keys(k, groups);
    for (int64_t i = 0; i < count; i++) k->has_bad_key |= group_of(k, i) < 0 && is_kept(p, i);

    memset(p->out.memory, UNTOUCHED, p->out.bytes);
    if (k->starts_in_out || k->start.memory) fill_start(k->starts_in_out ? &p->out : &k->start);
    for (int64_t i = 0;
         i < count_of(p->out.shape, p->rank) && (p->options.flags & TRUESUM_ACCUMULATE); i++)
        fill_acc((truesum_acc *)element(&p->out, p->out.shape, i, NULL));
}

/* The view that the library is given. */
static inline truesum_view passed_view(const keyed_problem *k, const array *a, bool has_parts) {
    truesum_view view = a->view;
    view.ndim -= k->is_complex;
    if (k->is_complex && has_parts)
        view.type = view.type == TRUESUM_F32 ? TRUESUM_C64 : TRUESUM_C128;
    return view;
}

/* Reads only the arrays' views, so it serves a copy of the problem whose data has moved. */
static inline truesum_status run_keyed(const keyed_problem *k) {
    const problem *p = &k->base;
    truesum_view x = passed_view(k, &p->x, true);
    truesum_view out = passed_view(k, &p->out, true);
    truesum_view start = k->starts_in_out ? out : passed_view(k, &k->start, true);
    truesum_view keys = passed_view(k, &k->keys, false);
    truesum_view mask = passed_view(k, &p->mask, false);
    truesum_options options = p->options;
    if (options.mask) options.mask = &mask;
    if (k->is_conjugated) x.flags |= TRUESUM_CONJUGATED;
    if (k->keys_as_vector) {
        keys.ndim = 1;
        keys.shape += k->axis;
        keys.strides += k->axis;
    }
    return truesum_reduce_groups(p->op, &x, p->op == TRUESUM_DOT ? &p->y.view : NULL, &keys,
                                 k->axis, start.data ? &start : NULL, &out, &options);
}

/* What a GPU writes to every output when a key is bad. */
static inline bool is_spoilt(const char *out, truesum_type type) {
    if (type == TRUESUM_ACC) return ((const truesum_acc *)out)->words[ACC_NAN] != 0;
    uint64_t top_bit = sign_of(type);
    if (!TYPES[type].fraction_bits) return !memcmp(out, &top_bit, (size_t)TYPES[type].size);
    return isnan(number_at(out, type, 0).value);
}

/* `term` is the output's first, or -1, and next[] leads from each to another. */
static inline bool keyed_output_is_right(const keyed_problem *k, int64_t output, int64_t term,
                                         const int64_t *next, const char *before) {
    problem p = k->base;
    truesum_type type = p.out.view.type;
    const char *out = element(&p.out, p.out.shape, output, NULL);
    if (k->has_bad_key)
        return for_gpu ? is_spoilt(out, type) : !memcmp(out, before, (size_t)TYPES[type].size);
    if (k->is_conjugated && output % 2) p.x.view.flags ^= TRUESUM_NEGATED;
    oracle total = {.count = 0};
    if (p.options.flags & TRUESUM_ACCUMULATE)
        oracle_add_acc(&total, (const truesum_acc *)before, false);
    for (; term >= 0; term = next[term]) add_term(&p, &total, p.shape, term, NULL);
    const char *start = k->start.memory ? element(&k->start, p.out.shape, output, NULL) : before;
    if (k->start.memory || k->starts_in_out) {
        if (total.count == 0) return !memcmp(out, start, (size_t)TYPES[type].size);
        oracle_add(&total, number_at(start, type, 0));
    }
    return oracle_accepts(&total, p.op, out, type);
}

/* Solves a problem into its out, whose bytes were `before`. False if it saw something wrong. */
typedef bool keyed_solver(const keyed_problem *k, const char *before);

/* The oracle accepts every output, and nothing else was written. */
static inline bool solves_keyed(const keyed_problem *k, keyed_solver *solve) {
    const problem *p = &k->base;
    const array *out = &p->out;
    int64_t terms = count_of(p->shape, p->rank);
    int64_t outputs = count_of(out->shape, p->rank);
    int64_t inner = inner_count(k);
    int64_t *first = malloc((size_t)(outputs + terms + 1) * sizeof *first);
    int64_t *next = first + outputs;
    for (int64_t i = 0; i < outputs; i++) first[i] = -1;
    for (int64_t i = 0; i < terms; i++) {
        int64_t group = group_of(k, i);
        if (group < 0) continue;
        int64_t output =
            (i / inner / p->shape[k->axis] * out->shape[k->axis] + group) * inner + i % inner;
        next[i] = first[output];
        first[output] = i;
    }
    char *before = memcpy(malloc(out->bytes), out->memory, out->bytes);
    bool right = solve(k, before);
    for (int64_t i = 0; i < outputs; i++) {
        char *at = element(out, out->shape, i, NULL);
        const char *was = before + (at - out->memory);
        right &= keyed_output_is_right(k, i, first[i], next, was);
        memcpy(at, was, (size_t)TYPES[out->view.type].size);
    }
    right &= memcmp(before, out->memory, out->bytes) == 0;
    free(before);
    free(first);
    return right;
}

static inline int solve_random_keyed_problems(int argc, char **argv, long cases,
                                              keyed_solver *solve) {
    FOR_EACH_SEED (seed, argc, argv, cases) {
        keyed_problem k;
        const problem *p = &k.base;
        make_keyed_problem(&k);
        bool right = solves_keyed(&k, solve);
        free_arrays(p);
        free(k.keys.memory);
        free(k.start.memory);
        if (right) continue;
        (void)fprintf(
            stderr,
            "case %ld is wrong: operation %d, type %d to %d, %lld keys, %lld groups, %lld "
            "outputs\n",
            seed, p->op, p->x.view.type, p->out.view.type, (long long)p->shape[k.axis],
            (long long)p->out.shape[k.axis], (long long)count_of(p->out.shape, p->rank));
        return 1;
    }
    return 0;
}

#endif
