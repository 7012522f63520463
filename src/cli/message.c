#include "cli/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli/text/characters.h"

enum { QUIET_MS = 1000, REDRAW_MS = 200, NAME_SHOWN = 40 };

static int exit_status;
static bool progress_drawn;

/* File names, cells and arguments may hold anything, and a terminal would obey it. */
static void write_escaped(const char *text) {
    for (tsum_string rest = tsum_span_of(text); !tsum_is_empty(rest);) {
        const char *start = rest.begin;
        uint32_t code = 0;
        if (tsum_take_utf8(&rest, &code) && !tsum_is_control(code))
            (void)fwrite(start, 1, (size_t)(rest.begin - start), stderr);
        else
            (void)fprintf(stderr, code > 0xff ? "\\u%04x" : "\\x%02x", code);
    }
}

void tsum_say(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0) text = NULL;
    va_end(arguments);
    tsum_clear_progress();
    (void)fputs("truesum: ", stderr);
    write_escaped(text ? text : "out of memory");
    (void)fputc('\n', stderr);
    free(text);
    if (status) exit_status = status;
}

bool tsum_succeeded(truesum_status status, const char *subject) {
    return status == TRUESUM_OK || TSUM_REFUSE("%s: %s", subject, truesum_last_error());
}

int tsum_exit_status(void) { return exit_status; }

static void *or_exit(void *memory) {
    if (memory) return memory;
    (void)fputs("truesum: out of memory\n", stderr);
    _Exit(TSUM_EXIT_DATA);
}

void *tsum_allocate(size_t count, size_t size) { return or_exit(calloc(count, size)); }
void *tsum_reallocate(void *memory, size_t size) { return or_exit(realloc(memory, size)); }

static bool progress_is_due(void) {
    static int64_t due_ms; /* 0 before the first call, and -1 for never */
    if (due_ms < 0) return false;
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (due_ms == 0) due_ms = isatty(STDERR_FILENO) ? now_ms + QUIET_MS : -1;
    if (due_ms < 0 || now_ms < due_ms) return false;
    due_ms = now_ms + REDRAW_MS;
    return true;
}

void tsum_show_progress(const char *name, int64_t done, int64_t size) {
    if (!progress_is_due()) return;
    /* A line that wrapped could not be erased. */
    size_t length = strlen(name);
    if (length > NAME_SHOWN) name += length - NAME_SHOWN;
    (void)fputs("\r\033[K", stderr);
    write_escaped(name);
    (void)fprintf(stderr, ": %.1f MB", (double)done / 1e6);
    if (size > 0) (void)fprintf(stderr, " (%.0f%%)", 100.0 * (double)done / (double)size);
    (void)fflush(stderr);
    progress_drawn = true;
}

void tsum_clear_progress(void) {
    if (!progress_drawn) return;
    (void)fputs("\r\033[K", stderr);
    (void)fflush(stderr);
    progress_drawn = false;
}
