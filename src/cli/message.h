/* All that the command writes on standard error. */
#ifndef TSUM_CLI_MESSAGE_H
#define TSUM_CLI_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "truesum.h"

#define TSUM_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

enum { TSUM_EXIT_DATA = 1, TSUM_EXIT_USAGE = 2 };

/* Prints one line, with control characters escaped. TSUM_EXIT_DATA or TSUM_EXIT_USAGE becomes the
 * exit status; 0 leaves it. */
void tsum_say(int status, const char *format, ...) TSUM_PRINTF(2);

/* Macros, so that the compiler and the analyser see that a failure is false. */
#define TSUM_NOTE(...) tsum_say(0, __VA_ARGS__)
#define TSUM_REFUSE(...) (tsum_say(TSUM_EXIT_DATA, __VA_ARGS__), false)
#define TSUM_MISUSE(...) (tsum_say(TSUM_EXIT_USAGE, __VA_ARGS__), false)

/* Passes on the library's message, if `status` is a failure. */
bool tsum_succeeded(truesum_status status, const char *subject);

int tsum_exit_status(void);

/* calloc and realloc, except that running out of memory ends the command. */
void *tsum_allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *tsum_reallocate(void *memory, size_t size) __attribute__((returns_nonnull));

/* Shows how far a long run has come, if standard error is a terminal. `size` may be -1. */
void tsum_show_progress(const char *name, int64_t done, int64_t size);
void tsum_clear_progress(void);

#endif
