#include "cli/text/window.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/private.h"
#include "cli/message.h"

#define REPLACEMENT "\xef\xbf\xbd" /* U+FFFD, which stands for what is not a character */

/* The longest character or escape sequence of any encoding, which a read may cut in two. */
enum { MAX_CHARACTER_BYTES = 16 };

/* Sets the encoding that a byte-order mark names. Without a mark, UTF-16 shows in the zero bytes
 * of its digits and line ends, which are all at even offsets or all at odd ones. */
static void detect_encoding(tsum_text_window *window) {
    const tsum_input *input = window->input;
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < input->head_size; i++) zeros[i % 2] += input->head[i] == 0;
    bool big = zeros[0] > zeros[1];
    window->bad_unit = 2;
    if (input->head_size >= 4 && (memcmp(input->head, "\0\0\xfe\xff", 4) == 0 ||
                                  memcmp(input->head, "\xff\xfe\0\0", 4) == 0)) {
        window->encoding = "UTF-32";
        window->bad_unit = 4;
    } else if (tsum_input_starts_with(input, "\xfe\xff") ||
               tsum_input_starts_with(input, "\xff\xfe")) {
        window->encoding = "UTF-16";
    } else if (4 * zeros[!big] > input->head_size && 16 * zeros[big] < zeros[!big]) {
        window->encoding = big ? "UTF-16BE" : "UTF-16LE";
    }
}

/* A tenth of random bytes are control characters, and far more of small binary numbers. Text has
 * hardly any, except for the NULs that pad the cells of some exports. */
static bool looks_binary(tsum_string text) {
    int count = 0;
    int controls = 0;
    int nuls = 0;
    for (; count < TSUM_HEAD_BYTES && !tsum_is_empty(text); count++) {
        uint32_t code = tsum_next_character(&text);
        controls += code < ' ' && !tsum_is_space(code) && code != '\033';
        nuls += code == 0;
    }
    return 32 * controls > count || 4 * nuls > count;
}

/* Returns the end of the text, with room after it for a step, a line end and the padding. */
static char *make_room(tsum_text_window *window) {
    size_t needed = window->size + TSUM_WINDOW_STEP + 1 + TSUM_WINDOW_PADDING;
    if (needed > window->capacity) {
        window->capacity = 2 * needed;
        window->buffer = tsum_reallocate(window->buffer, window->capacity);
    }
    return window->buffer + window->size;
}

/* Appends the source as UTF-8. A character that is cut short waits there for its other bytes. */
static bool convert_source(tsum_text_window *window) {
    char *in = window->source;
    for (bool cut_short = false; window->source_size && !cut_short;) {
        char *out = make_room(window);
        size_t room = TSUM_WINDOW_STEP - strlen(REPLACEMENT);
        bool stopped = iconv(window->converter, &in, &window->source_size, &out, &room) == SIZE_MAX;
        cut_short = stopped && errno == EINVAL;
        if (stopped && errno == EILSEQ) {
            if (!window->bad_unit)
                return TSUM_REFUSE("byte %" PRId64 " is not %s text; check --encoding",
                                   window->input->position - (int64_t)window->source_size + 1,
                                   window->encoding);
            out = stpcpy(out, REPLACEMENT);
            in += window->bad_unit;
            window->source_size -= window->bad_unit;
        }
        window->size = (size_t)(out - window->buffer);
    }
    memmove(window->source, in, window->source_size);
    return window->source_size <= (window->ended ? 0 : MAX_CHARACTER_BYTES) ||
           TSUM_REFUSE("the %s text is truncated in the middle of a character", window->encoding);
}

static bool read_step(tsum_text_window *window) {
    char *target = window->encoding ? window->source + window->source_size : make_room(window);
    size_t got = 0;
    if (!tsum_input_read(window->input, target, TSUM_WINDOW_STEP, &got)) return false;
    window->ended = got < TSUM_WINDOW_STEP;
    *(window->encoding ? &window->source_size : &window->size) += got;
    if (window->encoding && !convert_source(window)) return false;
    char *end = make_room(window);
    /* Some converters keep a letter back, in case an accent follows it. */
    if (window->encoding && window->ended)
        (void)iconv(window->converter, NULL, NULL, &end, &(size_t){MAX_CHARACTER_BYTES});
    if (window->ended) *end++ = '\n';
    memset(end, 0, TSUM_WINDOW_PADDING);
    window->size = (size_t)(end - window->buffer);
    return true;
}

/* The size of the text up to its last line end, or 0 if there is none after `from`. A CR at the
 * very end does not count yet, since the next read may bring its LF. */
static size_t whole_lines(const tsum_text_window *window, size_t from) {
    size_t size = window->size;
    if (size > from && window->buffer[size - 1] == '\r') size--;
    while (size > from && !tsum_is_line_end(window->buffer[size - 1])) size--;
    return size > from ? size : 0;
}

/* The start of the line that ends just before `end`. */
static const char *line_before(const char *start, const char *end) {
    end -= 1 + (end - start > 1 && end[-1] == '\n' && end[-2] == '\r');
    while (end > start && !tsum_is_line_end(end[-1])) end--;
    return end;
}

bool tsum_is_empty_row(tsum_string line) {
    while (!tsum_is_empty(line) && strchr(",;", *line.begin)) line.begin++;
    return tsum_is_empty(tsum_trim(line));
}

/* Takes off *size the lines that would be the footer if the input ended there. Empty rows at the
 * very end cannot be seen, so they do not count; a note shows where the footer then starts. */
static bool hold_back_footer(const tsum_text_window *window, size_t *size) {
    tsum_string line = {window->buffer + *size, NULL};
    int64_t lines = 0;
    int64_t empty = -1; /* the window adds a line end of its own */
    while (lines < window->footer_lines && line.begin > window->buffer) {
        line = (tsum_string){line_before(window->buffer, line.begin), line.begin};
        ++*(lines || !tsum_is_empty_row(line) ? &lines : &empty);
    }
    *size = (size_t)(line.begin - window->buffer);
    if (!window->ended) return true;
    if (lines < window->footer_lines)
        return TSUM_REFUSE("the file has fewer lines than --skip-last %" PRId64,
                           window->footer_lines);
    if (empty > 0)
        TSUM_NOTE("empty rows at the end do not count for --skip-last, so the footer starts at %s",
                  tsum_quote(tsum_trim(line)).text);
    return true;
}

bool tsum_window_extend(tsum_text_window *window) {
    size_t kept = tsum_span_size(window->rest.text);
    window->size -= (size_t)(window->rest.text.begin - window->buffer);
    memmove(window->buffer, window->rest.text.begin, window->size + TSUM_WINDOW_PADDING);
    /* An unfinished row and the footer are scanned again each time, so the text grows by doubling.
     */
    size_t again = window->footer_lines ? window->size : kept;
    size_t wanted = (size_t)tsum_min(2 * (int64_t)again, TSUM_MAX_ROW_BYTES);
    for (size_t whole = kept, scanned = kept;;) {
        size_t end = whole_lines(window, scanned);
        if (end) whole = end;
        if (window->ended || window->size >= wanted) {
            size_t size = whole;
            if (!hold_back_footer(window, &size)) return false;
            window->rest.text = (tsum_string){window->buffer, window->buffer + size};
            if (window->ended || size > kept) return true;
        }
        if (window->size > scanned) scanned = window->size - 1;
        if (window->size > TSUM_MAX_ROW_BYTES)
            return TSUM_REFUSE_AT(
                window->rest.line,
                "the row%s passes the limit of %d MiB; is a line end or a closing quote missing?",
                window->footer_lines ? ", with what --skip-last holds back," : "",
                TSUM_MAX_ROW_BYTES >> 20);
        if (!read_step(window)) return false;
    }
}

bool tsum_window_open(tsum_text_window *window, tsum_input *input, const char *encoding,
                      int64_t footer_lines) {
    *window =
        (tsum_text_window){.input = input, .encoding = encoding, .footer_lines = footer_lines};
    if (!encoding) detect_encoding(window);
    if (window->encoding) {
        window->converter = iconv_open("UTF-8", window->encoding);
        if (window->converter == TSUM_NO_CONVERTER)
            return TSUM_MISUSE(
                "this system cannot read the encoding '%s'; iconv -l lists those that it can",
                window->encoding);
        window->source = tsum_allocate(MAX_CHARACTER_BYTES + TSUM_WINDOW_STEP, 1);
    }
    if (!read_step(window)) return false;
    if (looks_binary((tsum_string){window->buffer, window->buffer + window->size - window->ended}))
        return TSUM_REFUSE("the file is binary, of an unknown format; for bare numbers, give their "
                           "type with --raw, as in --raw f32");
    static const char mark[] = "\xef\xbb\xbf";
    char *start = window->buffer + (strncmp(window->buffer, mark, strlen(mark)) ? 0 : strlen(mark));
    window->rest = (tsum_cursor){{start, start}, 1};
    return tsum_window_extend(window);
}

void tsum_window_close(tsum_text_window *window) {
    if (window->source) (void)iconv_close(window->converter);
    free(window->source);
    free(window->buffer);
}

void tsum_skip_line(tsum_cursor *cursor) {
    while (!tsum_is_line_end(*cursor->text.begin)) cursor->text.begin++;
    cursor->text.begin = tsum_after_line_end(cursor->text.begin);
    cursor->line++;
}
