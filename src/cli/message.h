/* All that the command writes on standard error. */
#pragma once

#include "api/private.h"
#include "cli/text/characters.h"

enum { TSUM_EXIT_DATA = 1, TSUM_EXIT_USAGE = 2 };

/* What the messages are about from now on, such as a file; or NULL. */
void tsum_set_subject(const char *name);

/* The part of the subject that they are about, such as an array; or NULL. A new subject has none.
 */
void tsum_set_part(const tsum_quoted *name);

/* Prints the subject, its `line` unless that is 0, and the text, with control characters escaped.
 * TSUM_EXIT_DATA or TSUM_EXIT_USAGE becomes the exit status; 0 leaves it. */
void tsum_say(int status, int64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Macros, so that the compiler and the analyser see that a failure is false. */
#define TSUM_NOTE(...) tsum_say(0, 0, __VA_ARGS__)
#define TSUM_NOTE_AT(line, ...) tsum_say(0, line, __VA_ARGS__)
#define TSUM_REFUSE(...) TSUM_REFUSE_AT(0, __VA_ARGS__)
#define TSUM_REFUSE_AT(line, ...) (tsum_say(TSUM_EXIT_DATA, line, __VA_ARGS__), false)
#define TSUM_MISUSE(...) (tsum_say(TSUM_EXIT_USAGE, 0, __VA_ARGS__), false)

/* Passes on the library's message, if `status` is a failure. */
bool tsum_succeeded(truesum_status status);

int tsum_exit_status(void);

/* calloc and realloc, except that running out of memory ends the command. */
void *tsum_allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *tsum_reallocate(void *memory, size_t size) __attribute__((returns_nonnull));

/* Shows how far a long run has come, if standard error is a terminal. `size` may be -1. */
void tsum_show_progress(int64_t done, int64_t size);
