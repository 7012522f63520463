/* Random scans, and their check against the oracle. */
#ifndef TESTS_SCANS_H
#define TESTS_SCANS_H

#include "problem.h"

/* The arrays of a complex scan have a last axis for the parts, which its views leave out. */
typedef struct {
    problem base;
    int rank; /* as the library sees it */
    int parts;
    int axis; /* or -1, to flatten */
    bool conjugated;
    bool has_start;
    array start;
} scan_problem;

static inline void lay_out_parts(array *a, truesum_type type, const int64_t *shape, int rank,
                                 int parts, bool is_input) {
    int size = TYPES[type].size;
    lay_out(a, type, shape, rank, is_input);
    if (parts == 1) return;
    int64_t origin = 2 * ((const char *)a->view.data - a->memory);
    free(a->memory);
    a->memory = calloc(a->bytes *= 2, 1);
    for (int axis = 0; axis < rank; axis++) a->strides[axis] *= 2;
    a->shape[rank] = 2;
    a->strides[rank] = size;
    a->view = (truesum_view){a->memory + origin, type, rank + 1, a->shape, a->strides, 0, 0, 0};
}

static inline truesum_view as_given(const array *a, int parts) {
    truesum_view view = a->view;
    view.ndim -= parts - 1;
    if (parts == 2) view.type = view.type == TRUESUM_F32 ? TRUESUM_C64 : TRUESUM_C128;
    return view;
}

/* Makes terms undo recent ones, so that what is left is far smaller than what went before. */
static inline void cancel_terms(const scan_problem *s) {
    const array *x = &s->base.x;
    int size = TYPES[x->view.type].size;
    int top = x->view.flags & TRUESUM_BYTE_SWAPPED ? 0 : size - 1;
    int64_t step = count_of(x->shape + s->axis + 1, x->view.ndim - s->axis - 1);
    int64_t period = 1 + random_below(one_in(2) ? 6 : 300);
    int rarity = one_in(2) ? 4 : 1000;
    if (s->axis < 0) step = s->parts;
    for (int64_t i = 0, count = count_of(x->shape, x->view.ndim); i < count; i++) {
        if (i / step / period % 2 == 0 || one_in(rarity)) continue;
        char *at = element(x, x->shape, i, NULL);
        memmove(at, element(x, x->shape, i - period * step, NULL), (size_t)size);
        at[top] ^= (char)0x80;
    }
}

static inline void make_start(scan_problem *s, bool is_whole) {
    int rank = s->axis < 0 ? 1 : s->rank;
    int64_t shape[MAX_RANK];
    memcpy(shape, s->base.shape, sizeof shape);
    shape[s->axis < 0 ? 0 : s->axis] =
        random_below(count_of(shape, s->rank) < 500 && one_in(4) ? 200 : 4);
    bool of_accs = s->parts == 1 && count_of(shape, rank) < 300 && one_in(2);
    array *start = &s->start;
    lay_out_parts(start, of_accs ? TRUESUM_ACC : TRUESUM_F64, shape, rank, s->parts, true);
    flavour kind = random_flavour(TRUESUM_F64);
    for (int64_t i = 0; i < count_of(start->shape, start->view.ndim); i++) {
        char *at = element(start, start->shape, i, NULL);
        double value = number_from_bits(random_element(TRUESUM_F64, kind), TRUESUM_F64).value;
        if (is_whole) value = ldexp((int32_t)random_bits(), random_below(one_in(4) ? 130 : 50));
        if (!of_accs) {
            memcpy(at, &value, sizeof value);
            continue;
        }
        truesum_acc *acc = memset(at, 0, sizeof *acc);
        if (!is_whole && one_in(2)) fill_acc(acc);
        if (!is_whole && one_in(8)) acc->words[random_below(ACC_DIGITS - 3)] += random_below(3) - 1;
        CHECK_OK(truesum_acc_add_f64(acc, &value, 1));
    }
}

static inline void make_scan(scan_problem *s) {
    problem *p = &s->base;
    *s = (scan_problem){.base.options = TRUESUM_OPTIONS_INIT, .parts = 1};
    truesum_type type = one_in(4) ? TRUESUM_BOOL + random_below(9) : TRUESUM_F16 + random_below(4);
    if (one_in(4)) type = TRUESUM_F64;
    truesum_type to = TRUESUM_F16 + random_below(4);
    if (type >= TRUESUM_F16 && one_in(2)) to = type;
    if (type <= TRUESUM_U64 && one_in(2)) to = TRUESUM_I8 + random_below(8);
    choose_shape(p, (one_in(10) ? 40000 : 2000) * (for_gpu ? 5 : 1));
    if (type >= TRUESUM_F32 && to >= TRUESUM_F32 && p->rank < MAX_RANK && one_in(3)) s->parts = 2;
    s->rank = p->rank;
    s->axis = s->rank && !one_in(4) ? random_below(s->rank) : -1;
    s->conjugated = one_in(3);
    p->options.threads = one_in(2) ? 1 : 2 + random_below(3);
    if (one_in(4)) p->options.flags |= TRUESUM_SKIP_NAN;
    if (one_in(5)) {
        make_input(&p->mask, TRUESUM_BOOL, p);
        p->options.mask = &p->mask.view;
    }
    int64_t count = count_of(p->shape, s->rank);
    lay_out_parts(&p->out, to, s->axis < 0 ? &count : p->shape, s->axis < 0 ? 1 : s->rank, s->parts,
                  false);
    lay_out_parts(&p->x, type, p->shape, s->rank, s->parts, true);
    if (s->parts == 2) p->shape[p->rank++] = 2;
    fill_input(&p->x, p);
    if (one_in(3)) cancel_terms(s);
    s->has_start = one_in(4) && !(for_gpu && to <= TRUESUM_U64);
    if (s->has_start) make_start(s, to <= TRUESUM_U64);
}

static inline truesum_status run_scan(const scan_problem *s) {
    truesum_view x = as_given(&s->base.x, s->parts);
    truesum_view out = as_given(&s->base.out, s->parts);
    truesum_view start = as_given(&s->start, s->parts);
    int axis = one_in(2) ? s->axis : s->axis - s->rank;
    if (s->conjugated) x.flags |= TRUESUM_CONJUGATED;
    return truesum_scan(TRUESUM_SUM, &x, s->axis < 0 ? NULL : &axis, s->has_start ? &start : NULL,
                        &out, &s->base.options);
}

static inline void add_scanned_term(const scan_problem *s, oracle *total, int64_t index) {
    const problem *p = &s->base;
    const truesum_view *x = &p->x.view;
    bool inverted = p->mask.view.flags & TRUESUM_NEGATED;
    if (p->options.mask && !*element(&p->mask, p->shape, index / s->parts, NULL) != inverted)
        return;
    for (int part = 0; part < s->parts && (p->options.flags & TRUESUM_SKIP_NAN); part++)
        if (isnan(number_at(element(&p->x, p->shape, index ^ part, NULL), x->type, x->flags).value))
            return;
    uint32_t flip = s->conjugated && index % s->parts ? TRUESUM_NEGATED : 0;
    oracle_add(total, number_at(element(&p->x, p->shape, index, NULL), x->type, x->flags ^ flip));
}

/* Checks one scan, whose elements are `inner` apart in row-major order, and then wipes it. */
static inline bool scan_is_right(const scan_problem *s, int64_t outer, int64_t inner,
                                 int64_t column) {
    const array *out = &s->base.out;
    int axis = s->axis < 0 ? 0 : s->axis;
    oracle total = {.count = 0};
    for (int64_t i = 0, length = s->start.shape[axis]; i < length; i++) {
        char *at = element(&s->start, s->start.shape, (outer * length + i) * inner + column, NULL);
        if (s->start.view.type == TRUESUM_ACC)
            oracle_add_acc(&total, (const truesum_acc *)at, false);
        else
            oracle_add(&total, number_at(at, TRUESUM_F64, 0));
    }
    bool right = true;
    for (int64_t i = 0, length = out->shape[axis]; i < length; i++) {
        int64_t index = (outer * length + i) * inner + column;
        char *at = element(out, out->shape, index, NULL);
        add_scanned_term(s, &total, index);
        right &= oracle_accepts(&total, TRUESUM_SUM, at, out->view.type);
        memset(at, UNTOUCHED, (size_t)TYPES[out->view.type].size);
    }
    return right;
}

/* The oracle accepts every prefix, and nothing else was written. */
static inline bool scans_are_right(const scan_problem *s) {
    const array *out = &s->base.out;
    bool right = true;
    int axis = s->axis < 0 ? 0 : s->axis;
    int64_t inner = count_of(out->shape + axis + 1, out->view.ndim - axis - 1);
    for (int64_t i = 0; i < count_of(out->shape, axis) * inner; i++)
        right &= scan_is_right(s, i / inner, inner, i % inner);
    for (size_t i = 0; i < out->bytes; i++) right &= out->memory[i] == (char)UNTOUCHED;
    return right;
}

static inline int solve_random_scans(int argc, char **argv, long cases,
                                     bool (*runs_agree)(scan_problem *)) {
    FOR_EACH_SEED (seed, argc, argv, cases) {
        scan_problem s;
        make_scan(&s);
        bool right = runs_agree(&s) && scans_are_right(&s);
        free_arrays(&s.base);
        free(s.start.memory);
        if (right) continue;
        (void)fprintf(stderr, "case %ld is wrong: type %d to %d\n", seed, s.base.x.view.type,
                      s.base.out.view.type);
        return 1;
    }
    return 0;
}

#endif
