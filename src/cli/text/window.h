/* A window of whole lines that moves over a text input. Other encodings arrive as UTF-8. */
#pragma once

#include "cli/input.h"
#include "cli/text/characters.h"

/* Fuzzing makes this small, so that short inputs cross the window's edge. */
#ifndef TSUM_WINDOW_STEP
#define TSUM_WINDOW_STEP (256 << 10)
#endif

enum { TSUM_MAX_ROW_BYTES = 16 << 20, TSUM_WINDOW_PADDING = 64 };

/* A place in the window. The text is empty, or ends with a line end and readable padding. */
typedef struct {
    tsum_string text;
    int64_t line; /* of the text's start, from 1 */
} tsum_cursor;

typedef struct {
    tsum_input *input;
    tsum_cursor rest; /* what is still to be read; the reader advances it */
    bool ended;       /* no more will come */
    char *buffer;
    size_t size; /* in use, with the unfinished line after rest.text */
    size_t capacity;
    int64_t footer_lines; /* at the input's end, which never come into the rest */

    const char *encoding; /* or NULL, if the bytes need no converting */
    iconv_t converter;
    size_t bad_unit; /* the bytes to replace at an invalid character, or 0 to refuse it */
    char *source;    /* bytes that are read and not yet converted */
    size_t source_size;
} tsum_text_window;

/* Refuses binary data. `encoding` may be NULL. Close the window even if this fails. */
bool tsum_window_open(tsum_text_window *window, tsum_input *input, const char *encoding,
                      int64_t footer_lines);
void tsum_window_close(tsum_text_window *window);

/* Keeps the rest, though at another address, and appends at least a line unless the input ends. */
bool tsum_window_extend(tsum_text_window *window);

/* `at` is on a line end. */
static inline const char *tsum_after_line_end(const char *at) {
    return at + 1 + (at[0] == '\r' && at[1] == '\n');
}

void tsum_skip_line(tsum_cursor *cursor);

/* Whether a line is blank, or is the bare delimiters that a spreadsheet saves for an empty row. */
bool tsum_is_empty_row(tsum_string line);
