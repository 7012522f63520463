/* Characters, whatever the locale. A byte that is not UTF-8 is read as Windows-1252. */
#pragma once

#include <iconv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TSUM_NO_CONVERTER ((iconv_t)-1)

typedef struct {
    const char *begin;
    const char *end;
} tsum_string;

static inline size_t tsum_span_size(tsum_string span) { return (size_t)(span.end - span.begin); }
static inline bool tsum_is_empty(tsum_string span) { return span.begin == span.end; }
static inline bool tsum_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool tsum_is_line_end(char c) { return c == '\n' || c == '\r'; }
static inline bool tsum_is_graphic(char c) {
    return (unsigned char)c > ' ' && (unsigned char)c < 0x7f;
}

/* Characters that a terminal obeys: C0 and C1, line separators, and changes of direction. */
static inline bool tsum_is_control(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static inline tsum_string tsum_span_of(const char *text) {
    return (tsum_string){text, text + strlen(text)};
}

/* Byte for byte. */
static inline bool tsum_is_same(tsum_string a, tsum_string b) {
    return tsum_span_size(a) == tsum_span_size(b) &&
           memcmp(a.begin, b.begin, tsum_span_size(a)) == 0;
}

bool tsum_has_digit(tsum_string text);

/* Take the first character off a text that is not empty. The first returns false, and gives one
 * byte as it is, where the text is not UTF-8. */
bool tsum_take_utf8(tsum_string *text, uint32_t *code);
uint32_t tsum_next_character(tsum_string *text);

/* Spaces of every width, and marks that take no room. */
bool tsum_is_space(uint32_t code);
tsum_string tsum_trim(tsum_string text);

uint32_t tsum_lower_case(uint32_t c);

/* Whether a cell spells `name`, with any run of spaces as one and a doubled quote as one. */
bool tsum_spells(tsum_string cell, tsum_string name, bool any_case);

/* Whether a text is one of the lower-case words in a list that ends with NULL. */
bool tsum_is_one_of(tsum_string text, const char *const *words);

/* A text for a message: in quotes, shortened, and in UTF-8. */
typedef struct {
    char text[128];
} tsum_quoted;
tsum_quoted tsum_quote(tsum_string text);

/* The first few of some texts, for a message. Empty when zeroed. */
enum { TSUM_LISTED = 12 };
typedef struct {
    char text[TSUM_LISTED * (sizeof(tsum_quoted) + 2) + sizeof ", ..."];
    size_t size;
    int64_t count;
} tsum_list;
void tsum_list_add(tsum_list *list, tsum_quoted item);
