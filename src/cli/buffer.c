#include "cli/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "cli/message.h"

/* The capacity is always the next power of two, so it need not be stored. */
void *tsum_grow(void *array, int64_t count, size_t item_size) {
    if ((count & (count - 1)) == 0)
        array = tsum_reallocate(array, (size_t)tsum_max(2 * count, 1) * item_size);
    memset((char *)array + (size_t)count * item_size, 0, item_size);
    return array;
}

void tsum_append(tsum_buffer *buffer, tsum_string text) {
    size_t size = tsum_span_size(text);
    if (buffer->size + size >= buffer->capacity) {
        buffer->capacity = 2 * (buffer->size + size + 1);
        buffer->bytes = tsum_reallocate(buffer->bytes, buffer->capacity);
    }
    memcpy(buffer->bytes + buffer->size, text.begin, size);
    buffer->size += size;
}

void tsum_append_utf8(tsum_buffer *buffer, uint32_t code) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    tsum_append_byte(buffer, (char)(leads[more] | code >> 6 * more));
    while (more--) tsum_append_byte(buffer, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

void tsum_append_format(tsum_buffer *buffer, const char *format, ...) {
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tsum_append_text(buffer, text);
}
