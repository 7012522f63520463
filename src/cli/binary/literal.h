/* Reads the tokens of a header that is JSON or a Python literal. Each step passes over blanks, and
 * returns false if the text goes on in another way. */
#pragma once

#include "cli/buffer.h"

enum { TSUM_MAX_DEPTH = 32 }; /* of nested lists */

typedef struct {
    const char *at; /* the text ends with a NUL */
    bool is_python;
    bool is_latin1; /* or else UTF-8 */
    bool failed;    /* within a list */
} tsum_scanner;

bool tsum_take(tsum_scanner *scanner, const char *token);

/* Appends the string's text, as UTF-8. */
bool tsum_take_string(tsum_scanner *scanner, tsum_buffer *text);

/* A whole number under 2^63 - 1, or that for any larger one. */
bool tsum_take_count(tsum_scanner *scanner, int64_t *count);

/* A list of lengths. Gives their product, or -1 if that overflows. */
bool tsum_take_shape(tsum_scanner *scanner, int64_t *count);

/* Within a list of which `index` items have been read: whether another follows. If not, it has
 * taken the `close`, or has set `failed`. */
bool tsum_has_item(tsum_scanner *scanner, int64_t index, const char *close);

/* Any JSON value. */
bool tsum_skip_value(tsum_scanner *scanner, int depth);

static inline bool tsum_holds_text(const tsum_buffer *buffer, const char *text) {
    return tsum_is_same(tsum_contents(buffer), tsum_span_of(text));
}
