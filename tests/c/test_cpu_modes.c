/* The caller's rounding mode, flush-to-zero, traps and flags change nothing and are left as found.
 */
#include <fenv.h>

#include "groups.h"
#include "vectors.h"

#ifdef __x86_64__
#include <xmmintrin.h>
enum { FLUSH_BITS = 0x8040 };
static uint64_t control(void) { return _mm_getcsr(); }
static void set_control(uint64_t bits) { _mm_setcsr((unsigned)bits); }
#elif defined(__aarch64__)
enum { FLUSH_BITS = 1 << 24 | 1 << 19 };
static uint64_t control(void) {
    uint64_t bits;
    __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
}
static void set_control(uint64_t bits) { __asm__ volatile("msr fpcr, %0" : : "r"(bits)); }
#else
enum { FLUSH_BITS = 0 };
static uint64_t control(void) { return 0; }
static void set_control(uint64_t bits) { (void)bits; }
#endif

enum { ROWS = 80, LENGTH = 70, MODES = 16 };

typedef struct {
    uint64_t control;
    int rounding;
} mode_found;

static mode_found enter_mode(int mode) {
    static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    CHECK(fesetround(roundings[mode % 4]) == 0);
    if (mode & 4) set_control(control() | FLUSH_BITS);
    (void)feclearexcept(FE_ALL_EXCEPT);
    /* Many ARM cores cannot trap, and then this does nothing. */
    if (mode & 8) (void)feenableexcept(FE_ALL_EXCEPT);
    return (mode_found){control(), fegetround()};
}

/* Returns whether the mode was still as entered. */
static bool leave_mode(mode_found entered) {
    bool as_found = control() == entered.control && fegetround() == entered.rounding &&
                    !fetestexcept(FE_ALL_EXCEPT);
    CHECK(fesetenv(FE_DFL_ENV) == 0);
    set_control(control() & ~(uint64_t)FLUSH_BITS);
    return as_found;
}

static void reduce_in_mode(int mode, truesum_op op, const truesum_view *x, const int *axis,
                           const truesum_view *out) {
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.threads = 1 + random_below(3);
    mode_found entered = enter_mode(mode);
    truesum_status status = truesum_reduce(op, x, NULL, axis, axis != NULL, out, &options);
    CHECK(leave_mode(entered) && status == TRUESUM_OK);
}

static bool solve_keyed_in_a_mode(const keyed_problem *k, const char *before) {
    (void)before;
    mode_found entered = enter_mode(random_below(MODES));
    truesum_status status = run_keyed(k);
    return leave_mode(entered) && status == (k->has_bad_key ? TRUESUM_ERROR_VALUE : TRUESUM_OK);
}

static void test_modes(truesum_op op, truesum_type type, flavour kind) {
    static uint64_t elements[ROWS * LENGTH];
    static oracle rows[ROWS];
    const int64_t shape[] = {ROWS, LENGTH};
    const int axis = 1;
    int size = TYPES[type].size;
    for (int i = 0; i < ROWS * LENGTH; i++) put(elements, i, type, random_element(type, kind));
    oracle whole = exact_total(op, elements, NULL, ROWS * LENGTH, type);
    for (int row = 0; row < ROWS; row++)
        rows[row] = exact_total(op, (char *)elements + row * LENGTH * size, NULL, LENGTH, type);

    truesum_acc acc;
    char results[ROWS * sizeof(double)];
    truesum_view x = {.data = elements, .type = type, .ndim = 2, .shape = shape};
    truesum_view total = {.data = &acc, .type = TRUESUM_ACC};
    truesum_view out = {.data = results, .type = type, .ndim = 1, .shape = shape};
    FOR_EACH_PATH {
        for (int mode = 0; mode < MODES; mode++) {
            reduce_in_mode(mode, op, &x, NULL, &total);
            CHECK(oracle_equals_acc(&whole, &acc));
            reduce_in_mode(mode, op, &x, &axis, &out);
            for (int row = 0; row < ROWS; row++)
                CHECK(oracle_accepts(&rows[row], op, results + row * size, type));
        }
    }
}

int main(int argc, char **argv) {
    static const truesum_op ops[] = {TRUESUM_SUM, TRUESUM_MEAN, TRUESUM_NORM};
    tsum_cpu_set_thread_grain(512);
    for (truesum_type type = TRUESUM_F16; type <= TRUESUM_F64; type++) {
        int top = top_field(type);
        const flavour kinds[] = {{0, 2, UINT64_MAX, true, 0},
                                 {top / 2 - 10, 20, UINT64_MAX, true, 0},
                                 {0, top, UINT64_MAX, true, 1000}};
        for (int i = 0; i < COUNT_OF(ops) * COUNT_OF(kinds); i++)
            test_modes(ops[i % COUNT_OF(ops)], type, kinds[i / COUNT_OF(ops)]);
    }
    return solve_random_keyed_problems(argc, argv, 500, solve_keyed_in_a_mode);
}
