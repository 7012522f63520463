/* Chooses the leaves at run time. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "cpu/leaves.h"

#if defined(__x86_64__) && !defined(TSUM_PORTABLE_ONLY)
#include <cpuid.h>

static bool has_avx2(void) {
    unsigned eax, ebx, ecx, edx; /* NOLINT(readability-isolate-declaration) */
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C) &&
           __get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && (ecx & bit_LZCNT);
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

/* The widest first. */
static const struct {
    const tsum_leaves *leaves;
    bool (*is_supported)(void); /* NULL if always */
} PATHS[] = {
#if defined(__x86_64__) && !defined(TSUM_PORTABLE_ONLY)
    {&tsum_leaves_avx512, has_avx512},
    {&tsum_leaves_avx2, has_avx2},
#elif defined(__aarch64__) && !defined(TSUM_PORTABLE_ONLY)
    {&tsum_leaves_neon, NULL},
#endif
    {&tsum_leaves_portable, NULL},
};

static _Atomic(const tsum_leaves *) chosen;

/* With no name, the widest that the processor has. */
static const tsum_leaves *find_path(const char *name) {
    for (size_t i = 0; i < sizeof PATHS / sizeof *PATHS; i++) {
        if (name && strcmp(name, PATHS[i].leaves->name) != 0) continue;
        if (!PATHS[i].is_supported || PATHS[i].is_supported()) return PATHS[i].leaves;
    }
    return NULL;
}

const tsum_leaves *tsum_cpu_leaves(void) {
    const tsum_leaves *leaves = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (leaves) return leaves;
    leaves = find_path(getenv("TRUESUM_CPU_PATH"));
    if (!leaves) leaves = find_path(NULL);
    atomic_store(&chosen, leaves);
    return leaves;
}

const char *tsum_cpu_path(void) { return tsum_cpu_leaves()->name; }

bool tsum_cpu_set_path(const char *name) {
    const tsum_leaves *leaves = name ? find_path(name) : NULL;
    if (name && !leaves) return false;
    atomic_store(&chosen, leaves);
    return true;
}
