/* Runs a test under each instruction set that this machine has. */
#ifndef TESTS_PATHS_H
#define TESTS_PATHS_H

#include "cpu/cpu.h"

/* Selects the next path, or at the end restores the default and returns false. */
static inline bool next_path(int *index) {
    static const char *const names[] = {"portable", "avx2", "avx512", "neon", NULL};
    while (!tsum_cpu_set_path(names[*index])) ++*index;
    return names[(*index)++] != NULL;
}

#define FOR_EACH_PATH for (int path_index = 0; next_path(&path_index);)

#endif
