#include "cli/text/row.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "cli/message.h"

enum { MAX_PADDING = 64 }; /* how many times longer padding and quotes may make a row */

#ifdef __SSE2__
/* A bit for each `a`, `b` and line end. */
static inline unsigned stops_among(__m128i bytes, char a, char b) {
    __m128i given = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(a)),
                                 _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b)));
    __m128i line_ends = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')));
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(given, line_ends));
}
#endif

/* The first `a`, `b` or line end. */
static inline const char *find_stop(const char *at, char a, char b) {
#ifdef __SSE2__
    for (;; at += sizeof(__m128i)) {
        unsigned found = stops_among(_mm_loadu_si128((const __m128i *)at), a, b);
        if (found) return at + __builtin_ctz(found);
    }
#else
    while (*at != a && *at != b && !tsum_is_line_end(*at)) at++;
    return at;
#endif
}

static const char *skip_blanks(const char *at) {
    while (*at == ' ' || *at == '\t') at++;
    return at;
}

/* Text may follow a closing quote, as in `"Weird" Al`. But if the quotes also span lines, they are
 * probably two stray ones, and reading them as a pair would swallow the rows between them. */
static tsum_row_status pass_quoted_field(tsum_cursor *cursor, char delimiter, char twin) {
    int64_t line = cursor->line;
    for (const char *at = cursor->text.begin + 1; at < cursor->text.end;) {
        at = find_stop(at, '"', '"');
        if (*at != '"') {
            at = tsum_after_line_end(at);
            cursor->line++;
        } else if (at[1] == '"') {
            at += 2;
        } else {
            cursor->text.begin = find_stop(at + 1, delimiter, twin);
            bool stray = cursor->line != line &&
                         !tsum_is_empty(tsum_trim((tsum_string){at + 1, cursor->text.begin}));
            return stray ? TSUM_ROW_STRAY_QUOTE : TSUM_ROW_READ;
        }
    }
    return TSUM_ROW_OPEN_QUOTE;
}

static bool widen(tsum_row *row) {
    if (row->capacity == TSUM_MAX_COLUMNS) return false;
    row->capacity = row->capacity ? 4 * row->capacity : 1024;
    row->fields = tsum_reallocate(row->fields, (size_t)row->capacity * sizeof *row->fields);
    return true;
}

#ifdef __SSE2__
enum { BLOCK_BYTES = 64 };
static_assert(BLOCK_BYTES <= (int)TSUM_WINDOW_PADDING, "a block could pass the window's end");

/* The usual row, a block at a time. It gives up, with NULL, at a quote or when the row is full.
 * Otherwise it returns the row's line end. */
static const char *split_unquoted(const char *block, char delimiter, tsum_row *row) {
    const char *begin = block;
    tsum_string *field = row->fields;
    for (; row->capacity - (field - row->fields) > BLOCK_BYTES; block += BLOCK_BYTES) {
        uint64_t delimiters = 0;
        uint64_t stops = 0;
#pragma GCC unroll 4
        for (int i = 0; i < BLOCK_BYTES; i += sizeof(__m128i)) {
            __m128i bytes = _mm_loadu_si128((const __m128i *)(block + i));
            __m128i found = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter));
            delimiters |= (uint64_t)_mm_movemask_epi8(found) << i;
            stops = (uint64_t)stops_among(bytes, '"', '"') << i;
            if (stops) break;
        }
        for (delimiters &= ~stops & (stops - 1); delimiters; delimiters &= delimiters - 1) {
            const char *end = block + __builtin_ctzll(delimiters);
            *field++ = (tsum_string){begin, end};
            begin = end + 1;
        }
        if (!stops) continue;
        *field = (tsum_string){begin, block + __builtin_ctzll(stops)};
        row->count = (int)(field - row->fields) + 1;
        return *field->end == '"' ? NULL : field->end;
    }
    return NULL;
}
#else
static const char *split_unquoted(const char *block, char delimiter, tsum_row *row) {
    (void)block, (void)delimiter, (void)row;
    return NULL;
}
#endif

/* Not inlined, so that the usual row does not pay for saving its registers. */
static __attribute__((noinline)) tsum_row_status split_any_row(tsum_cursor *cursor, char delimiter,
                                                               tsum_row *row) {
    const char *at = cursor->text.begin;
    int64_t line = cursor->line;
    char twin = (char)(delimiter == TSUM_BLANKS ? '\t' : delimiter);
    if (delimiter == TSUM_BLANKS || delimiter == TSUM_WHOLE_LINES) {
        at = skip_blanks(at);
        if (at[0] == '#' && (unsigned char)at[1] <= ' ') at = find_stop(at, '\n', '\n');
    }
    int count = 0;
    for (;;) {
        if ((!row->fields || count == row->capacity) && !widen(row)) return TSUM_ROW_TOO_WIDE;
        while (*at == ' ') at++;
        const char *begin = at;
        if (*at == '"') {
            tsum_cursor inside = {{at, cursor->text.end}, line};
            tsum_row_status status = pass_quoted_field(&inside, delimiter, twin);
            if (status != TSUM_ROW_READ) return status;
            at = inside.text.begin;
            line = inside.line;
        } else {
            at = find_stop(at, delimiter, twin);
        }
        row->fields[count++] = (tsum_string){begin, at};
        if (delimiter == TSUM_BLANKS) at = skip_blanks(at);
        if (tsum_is_line_end(*at)) break;
        if (delimiter != TSUM_BLANKS) at++;
    }
    row->count = count;
    row->text = (tsum_string){cursor->text.begin, at};
    cursor->text.begin = tsum_after_line_end(at);
    cursor->line = line + 1;
    return TSUM_ROW_READ;
}

tsum_row_status tsum_split_row(tsum_cursor *cursor, char delimiter, tsum_row *row) {
    if (tsum_is_empty(cursor->text)) return TSUM_ROW_NONE;
    row->line = cursor->line;
    bool special = delimiter == TSUM_BLANKS || delimiter == TSUM_WHOLE_LINES;
    const char *end =
        special || !row->fields ? NULL : split_unquoted(cursor->text.begin, delimiter, row);
    if (!end) return split_any_row(cursor, delimiter, row);
    row->text = (tsum_string){cursor->text.begin, end};
    cursor->text.begin = tsum_after_line_end(end);
    cursor->line++;
    return TSUM_ROW_READ;
}

void tsum_keep_row(tsum_row *row) {
    if (row->count == 0 || row->text.begin == row->copy) return;
    size_t size = tsum_span_size(row->text);
    char *copy = memcpy(tsum_allocate(size + 1, 1), row->text.begin, size);
    for (tsum_string *field = row->fields; field < row->fields + row->count; field++)
        *field = (tsum_string){copy + (field->begin - row->text.begin),
                               copy + (field->end - row->text.begin)};
    free(row->copy);
    row->copy = copy;
    row->text = (tsum_string){copy, copy + size};
}

void tsum_free_row(tsum_row *row) {
    free(row->fields);
    free(row->copy);
}

/* One dash or two may stand for a missing number, so a rule needs three strokes in a row, or
 * Markdown's colon. */
bool tsum_is_rule(const tsum_row *row) {
    static const char *const strokes[] = {"---", "===", "___", "-|-", "-+-",
                                          ":-",  "-:",  "──",  "━━",  "══"};
    size_t size = tsum_span_size(row->text);
    for (tsum_string rest = row->text; !tsum_is_empty(rest);) {
        uint32_t code = tsum_next_character(&rest);
        bool draws_box = code >= 0x2500 && code < 0x2580;
        if (!draws_box && !(code && code < 0x80 && strchr("-=_+:|,; \t", (int)code))) return false;
    }
    for (size_t i = 0; i < sizeof strokes / sizeof *strokes; i++)
        if (memmem(row->text.begin, size, strokes[i], strlen(strokes[i]))) return true;
    return false;
}

bool tsum_have_same_cells(const tsum_row *a, const tsum_row *b) {
    /* Without this, each short row could cost a walk through the padding of a huge header. */
    if (tsum_span_size(b->text) / MAX_PADDING > tsum_span_size(a->text)) return false;
    if (tsum_spells(tsum_trim(a->text), tsum_trim(b->text), false)) return true;
    if (a->count != b->count) return false;
    for (int column = 0; column < a->count; column++)
        if (!tsum_spells(tsum_cell(a, column), tsum_cell(b, column), false)) return false;
    return true;
}

bool tsum_next_filled_row(tsum_cursor *cursor, char delimiter, tsum_row *row) {
    while (tsum_split_row(cursor, delimiter, row) == TSUM_ROW_READ)
        if (!tsum_is_blank_from(row, 0) && !tsum_is_rule(row)) return true;
    return false;
}

static tsum_string unquote(tsum_string text) {
    if (tsum_span_size(text) < 2 || *text.begin != '"' || text.end[-1] != '"') return text;
    return tsum_trim((tsum_string){text.begin + 1, text.end - 1});
}

tsum_string tsum_cell(const tsum_row *row, int column) {
    return column < row->count ? unquote(tsum_trim(row->fields[column])) : tsum_span_of("");
}

tsum_string tsum_text_of(tsum_string field, tsum_buffer *scratch) {
    const char *at = field.begin;
    while (at < field.end && (signed char)*at >= ' ' && *at != '"') at++;
    if (at == field.end) return tsum_trim(field);
    field = tsum_trim(field);
    tsum_string cell = unquote(field);
    bool was_quoted = cell.begin != field.begin;
    for (scratch->size = 0; !tsum_is_empty(cell);) {
        uint32_t code = tsum_next_character(&cell);
        int twin = code == '\r' ? '\n' : code == '"' && was_quoted ? '"' : INT_MAX;
        if (!tsum_is_empty(cell) && *cell.begin == twin) cell.begin++;
        tsum_append_utf8(scratch, code == '\r' ? '\n' : code == 0xa0 ? ' ' : code);
    }
    return tsum_contents(scratch);
}

int tsum_count_cells(const tsum_row *row, tsum_cell_kind least) {
    int count = 0;
    for (int column = 0; column < row->count; column++) count += tsum_kind_at(row, column) >= least;
    return count;
}

bool tsum_is_blank_from(const tsum_row *row, int first) {
    for (int column = first; column < row->count; column++)
        if (!tsum_is_empty(tsum_cell(row, column))) return false;
    return true;
}

void tsum_join_name(tsum_row *row, const char *name) {
    tsum_string wanted = tsum_trim(tsum_span_of(name));
    int more = 0;
    for (const char *at = wanted.begin; at < wanted.end; at++) more += at[0] == ' ' && at[1] != ' ';
    if (more == 0) return;
    int count = 0;
    for (int word = 0; word < row->count; word++) {
        tsum_string words = {row->fields[word].begin,
                             row->fields[tsum_min(word + more, row->count - 1)].end};
        bool spells = tsum_is_joined(row, word + more) && tsum_spells(words, wanted, true);
        row->fields[count++] = spells ? words : row->fields[word];
        if (spells) word += more;
    }
    row->count = count;
}

/* numpy.savetxt, among others, writes its header as a comment. */
static tsum_string without_hash(tsum_string cell) {
    if (tsum_span_size(cell) < 2 || *cell.begin != '#') return cell;
    return tsum_trim((tsum_string){cell.begin + 1, cell.end});
}

int tsum_find_name(const tsum_row *row, const char *name, bool *twice) {
    tsum_string wanted = tsum_trim(tsum_span_of(name));
    int found = -1;
    *twice = false;
    for (int any_case = 0; any_case < 2 && found < 0; any_case++) {
        for (int column = 0; column < row->count; column++) {
            tsum_string cell = tsum_cell(row, column);
            if (!tsum_spells(cell, wanted, any_case) &&
                !(any_case && column == 0 && tsum_spells(without_hash(cell), wanted, true)))
                continue;
            *twice = found >= 0;
            if (found < 0) found = column;
        }
    }
    return found;
}
