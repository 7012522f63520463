/* A window of whole lines that moves over a text input. UTF-16 and UTF-32 arrive as UTF-8. */
#ifndef TSUM_CLI_TEXT_WINDOW_H
#define TSUM_CLI_TEXT_WINDOW_H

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
    int unit; /* bytes to a code unit */
    bool big_endian;
} tsum_text_window;

/* Refuses binary data. Close it even if this fails. */
bool tsum_window_open(tsum_text_window *window, tsum_input *input);
void tsum_window_close(tsum_text_window *window);

/* Keeps the rest, though at another address, and appends at least a line unless the input ends. */
bool tsum_window_extend(tsum_text_window *window);

/* `at` is on a line end. */
static inline const char *tsum_after_line_end(const char *at) {
    return at + 1 + (at[0] == '\r' && at[1] == '\n');
}

void tsum_skip_line(tsum_cursor *cursor);

#endif
