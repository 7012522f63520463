#include "cli/text/window.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/private.h"
#include "cli/message.h"

/* A step's UTF-8 is at most half as long again as its UTF-16, and its source lies after it. */
enum { ROOM_FOR_A_STEP = 3 * TSUM_WINDOW_STEP + TSUM_WINDOW_PADDING, REPLACEMENT = 0xfffd };
static_assert(TSUM_WINDOW_STEP % 4 == 0, "a step holds whole code units");

static uint32_t unit_at(const tsum_text_window *window, const unsigned char *bytes) {
    uint32_t code = 0;
    for (int i = 0; i < window->unit; i++)
        code = code << 8 | bytes[window->big_endian ? i : window->unit - 1 - i];
    return code;
}

/* Without a mark, UTF-16 shows in the zero bytes of its digits and line ends. */
static void detect_encoding(tsum_text_window *window) {
    const tsum_input *input = window->input;
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < input->head_size; i++) zeros[i % 2] += input->head[i] == 0;
    bool marked_big = tsum_input_starts_with(input, "\xfe\xff", 2);
    bool marked_little = tsum_input_starts_with(input, "\xff\xfe", 2);
    window->big_endian = !marked_little && (marked_big || zeros[0] > zeros[1]);
    size_t high = zeros[!window->big_endian];
    bool unmarked = 4 * high > input->head_size && 16 * zeros[window->big_endian] < high;
    window->unit = marked_big || marked_little || unmarked ? 2 : 1;
    bool wide_big = tsum_input_starts_with(input, "\0\0\xfe\xff", 4);
    if (wide_big || tsum_input_starts_with(input, "\xff\xfe\0\0", 4)) {
        window->unit = 4;
        window->big_endian = wide_big;
    }
}

/* A tenth of random bytes are controls, and far more of small binary numbers. Text has hardly
 * any, bar the NULs that pad the cells of some exports. */
static bool looks_binary(const tsum_text_window *window) {
    const tsum_input *input = window->input;
    size_t unit = (size_t)window->unit;
    size_t controls = 0;
    size_t nuls = 0;
    for (size_t i = 0; i + unit <= input->head_size; i += unit) {
        uint32_t code = unit_at(window, input->head + i);
        controls += code < ' ' && !tsum_is_space(code) && code != '\033';
        nuls += code == 0;
    }
    return 32 * controls > input->head_size / unit || 4 * nuls > input->head_size / unit;
}

bool tsum_window_open(tsum_text_window *window, tsum_input *input) {
    *window = (tsum_text_window){.input = input, .capacity = 2 * (size_t)ROOM_FOR_A_STEP};
    window->buffer = tsum_allocate(window->capacity, 1);
    window->rest = (tsum_cursor){{window->buffer, window->buffer}, 1};
    detect_encoding(window);
    if (looks_binary(window))
        return TSUM_REFUSE("%s: the file is binary, of an unknown format; for bare numbers, give "
                           "their type with --raw, as in --raw f32",
                           input->name);
    if (!tsum_window_extend(window)) return false;
    static const char mark[] = "\xef\xbb\xbf";
    if (strncmp(window->buffer, mark, strlen(mark)) == 0) window->rest.text.begin += strlen(mark);
    return true;
}

void tsum_window_close(tsum_text_window *window) { free(window->buffer); }

/* `out` may trail `bytes` in one buffer. A pair of surrogates that a step splits is replaced: it
 * could only matter in a header, and no number has one. */
static char *convert(const tsum_text_window *window, const unsigned char *bytes, size_t size,
                     char *out) {
    for (size_t i = 0; i < size; i += (size_t)window->unit) {
        uint32_t code = unit_at(window, bytes + i);
        if (code >> 10 == 0xd800 >> 10 && window->unit == 2 && i + 2 < size &&
            unit_at(window, bytes + i + 2) >> 10 == 0xdc00 >> 10) {
            i += 2;
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(window, bytes + i) & 0x3ff));
        }
        if (code > 0x10ffff || code >> 11 == 0xd800 >> 11) code = REPLACEMENT;
        out = tsum_encode_utf8(code, out);
    }
    return out;
}

static bool read_step(tsum_text_window *window) {
    if (window->size + ROOM_FOR_A_STEP > window->capacity) {
        window->capacity = (size_t)tsum_min(2 * (int64_t)window->capacity,
                                            TSUM_MAX_ROW_BYTES + 2 * ROOM_FOR_A_STEP);
        char *larger = tsum_allocate(window->capacity, 1);
        memcpy(larger, window->buffer, window->size);
        free(window->buffer);
        window->buffer = larger;
    }
    char *end = window->buffer + window->size;
    char *source = window->unit == 1 ? end : end + TSUM_WINDOW_STEP;
    size_t got = 0;
    if (!tsum_input_read(window->input, source, TSUM_WINDOW_STEP, &got)) return false;
    if (got % (size_t)window->unit)
        return TSUM_REFUSE("%s: the UTF-%d text is truncated in the middle of a character",
                           window->input->name, 8 * window->unit);
    end = window->unit == 1 ? end + got : convert(window, (unsigned char *)source, got, end);
    window->ended = got < TSUM_WINDOW_STEP;
    if (window->ended) *end++ = '\n';
    memset(end, 0, TSUM_WINDOW_PADDING);
    window->size = (size_t)(end - window->buffer);
    return true;
}

/* The size up to the last line end at or after `from`, or 0. A final CR may yet gain its LF. */
static size_t whole_lines(const tsum_text_window *window, size_t from) {
    size_t size = window->size;
    if (size > from && window->buffer[size - 1] == '\r') size--;
    while (size > from && !tsum_is_line_end(window->buffer[size - 1])) size--;
    return size > from ? size : 0;
}

bool tsum_window_extend(tsum_text_window *window) {
    if (window->ended) return true;
    size_t kept = tsum_span_size(window->rest.text);
    window->size -= (size_t)(window->rest.text.begin - window->buffer);
    memmove(window->buffer, window->rest.text.begin, window->size);
    size_t whole = 0;
    while (whole == 0) {
        if (window->size > TSUM_MAX_ROW_BYTES)
            return TSUM_REFUSE("%s:%" PRId64 ": the row passes the limit of %d MiB; is a line end "
                               "or a closing quote missing?",
                               window->input->name, window->rest.line, TSUM_MAX_ROW_BYTES >> 20);
        if (!read_step(window)) return false;
        whole = whole_lines(window, kept);
    }
    window->rest.text = (tsum_string){window->buffer, window->buffer + whole};
    return true;
}

void tsum_skip_line(tsum_cursor *cursor) {
    while (!tsum_is_line_end(*cursor->text.begin)) cursor->text.begin++;
    cursor->text.begin = tsum_after_line_end(cursor->text.begin);
    cursor->line++;
}
