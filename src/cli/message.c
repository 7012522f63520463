#include "cli/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *subject;
static tsum_quoted part;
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

static void clear_progress(void) {
    if (!progress_drawn) return;
    (void)fputs("\r\033[K", stderr);
    (void)fflush(stderr);
    progress_drawn = false;
}

void tsum_set_subject(const char *name) {
    clear_progress();
    subject = name;
    tsum_set_part(NULL);
}

void tsum_set_part(const tsum_quoted *name) { part = name ? *name : (tsum_quoted){""}; }

void tsum_say(int status, int64_t line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0) text = NULL;
    va_end(arguments);
    clear_progress();
    (void)fputs("truesum: ", stderr);
    if (subject) write_escaped(subject);
    if (line) (void)fprintf(stderr, ":%lld", (long long)line);
    if (subject) (void)fputs(": ", stderr);
    write_escaped(part.text);
    if (*part.text) (void)fputs(": ", stderr);
    write_escaped(text ? text : "out of memory");
    (void)fputc('\n', stderr);
    free(text);
    if (status) exit_status = status;
}

bool tsum_succeeded(truesum_status status) {
    return status == TRUESUM_OK || TSUM_REFUSE("%s", truesum_last_error());
}

int tsum_exit_status(void) { return exit_status; }

static void *or_exit(void *memory) {
    if (memory) return memory;
    (void)fputs("truesum: out of memory\n", stderr);
    _Exit(TSUM_EXIT_DATA);
}

void *tsum_allocate(size_t count, size_t size) { return or_exit(calloc(count, size)); }
void *tsum_reallocate(void *memory, size_t size) { return or_exit(realloc(memory, size)); }

void tsum_show_progress(int64_t done, int64_t size) {
    enum { NAME_SHOWN = 40 }; /* a line that wrapped could not be erased */
    const double quiet_seconds = 1;
    const double redraw_seconds = 0.2;
    static double due;
    double now = tsum_seconds();
    if (due == 0) due = isatty(STDERR_FILENO) ? now + quiet_seconds : DBL_MAX;
    if (now < due || !subject) return;
    due = now + redraw_seconds;
    (void)fputs("\r\033[K", stderr);
    write_escaped(subject + tsum_max((int64_t)strlen(subject) - NAME_SHOWN, 0));
    (void)fprintf(stderr, ": %.1f MB", (double)done / 1e6);
    if (size > 0) (void)fprintf(stderr, " (%.0f%%)", 100.0 * (double)done / (double)size);
    (void)fflush(stderr);
    progress_drawn = true;
}
