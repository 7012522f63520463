/* Arrays and strings that grow. */
#pragma once

#include "cli/text/characters.h"

/* Makes room for one more item after the `count` that the array has, and zeroes it. The array must
 * have come from this function, or be NULL. */
void *tsum_grow(void *array, int64_t count, size_t item_size) __attribute__((returns_nonnull));

/* Empty when zeroed. Its owner frees `bytes`. */
typedef struct {
    char *bytes;
    size_t size;
    size_t capacity;
} tsum_buffer;

void tsum_append(tsum_buffer *buffer, tsum_string text);
void tsum_append_utf8(tsum_buffer *buffer, uint32_t code);

/* For numbers and other short texts: under 128 bytes. */
void tsum_append_format(tsum_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline void tsum_append_text(tsum_buffer *buffer, const char *text) {
    tsum_append(buffer, tsum_span_of(text));
}

static inline void tsum_append_byte(tsum_buffer *buffer, char byte) {
    if (buffer->size < buffer->capacity)
        buffer->bytes[buffer->size++] = byte;
    else
        tsum_append(buffer, (tsum_string){&byte, &byte + 1});
}

/* It lasts until the buffer changes. */
static inline tsum_string tsum_contents(const tsum_buffer *buffer) {
    return buffer->size ? (tsum_string){buffer->bytes, buffer->bytes + buffer->size}
                        : tsum_span_of("");
}
