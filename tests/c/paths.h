/* Runs a test under each instruction set that this machine has. */
#ifndef TESTS_PATHS_H
#define TESTS_PATHS_H

#include "cpu/cpu.h"

/* Sanitizers and emulators are many times slower, so they get fewer cases. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
enum { UNDER_A_TOOL = 1, UNDER_TSAN = 1 };
#elif defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer) || defined(TESTS_EMULATED)
enum { UNDER_A_TOOL = 1, UNDER_TSAN = 0 };
#else
enum { UNDER_A_TOOL = 0, UNDER_TSAN = 0 };
#endif

/* Selects the next path, or at the end restores the default and returns false. */
static inline bool next_path(int *index) {
    static const char *const names[] = {"portable", "avx2", "avx512", "neon", NULL};
    while (!tsum_cpu_set_path(names[*index])) ++*index;
    return names[(*index)++] != NULL;
}

#define FOR_EACH_PATH for (int path_index = 0; next_path(&path_index);)

#endif
