#include "cli/text/characters.h"

#include <stdio.h>

bool tsum_has_digit(tsum_string text) {
    while (!tsum_is_empty(text) && !tsum_is_digit(*text.begin)) text.begin++;
    return !tsum_is_empty(text);
}

bool tsum_take_utf8(tsum_string *text, uint32_t *code) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text->begin++;
    *code = bytes[0];
    if (bytes[0] < 0x80) return true;
    size_t more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || more > tsum_span_size(*text)) return false;
    uint32_t whole = bytes[0] & 0x3fU >> more;
    for (size_t i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return false;
        whole = whole << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = whole >= 0xd800 && whole < 0xe000;
    if (whole < least[more] || whole > 0x10ffff || surrogate) return false;
    *code = whole;
    text->begin += more;
    return true;
}

/* A byte from 0x80 up, read as Windows-1252, in UTF-8. The five that it leaves out are read as
 * Latin-1, so that texts that differ in them stay apart. */
static tsum_string from_windows_1252(char byte) {
    static char known[0x80][sizeof "\u20ac"];
    char *utf8 = known[byte & 0x7f];
    if (*utf8) return tsum_span_of(utf8);
    char *in = &byte;
    char *out = utf8;
    size_t in_size = 1;
    size_t room = sizeof *known - 1;
    iconv_t converter = iconv_open("UTF-8", "WINDOWS-1252");
    if (converter != TSUM_NO_CONVERTER) {
        (void)iconv(converter, &in, &in_size, &out, &room);
        (void)iconv_close(converter);
    }
    if (!*utf8) memcpy(utf8, (char[]){(char)(0xc0 | (byte >> 6 & 3)), (char)(byte & 0xbf)}, 2);
    return tsum_span_of(utf8);
}

uint32_t tsum_next_character(tsum_string *text) {
    uint32_t code = 0;
    if (tsum_take_utf8(text, &code)) return code;
    tsum_string utf8 = from_windows_1252((char)code);
    (void)tsum_take_utf8(&utf8, &code);
    return code;
}

bool tsum_is_space(uint32_t code) {
    /* NUL pads fixed-width exports, and 0x1a ends DOS files. */
    if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r') || !code || code == 0x1a;
    return code == 0xa0 || (code >= 0x2000 && code <= 0x200f) ||
           (code >= 0x202a && code <= 0x202f) || code == 0x3000 || code == 0xfeff;
}

static tsum_string skip_spaces(tsum_string text) {
    for (tsum_string next = text; !tsum_is_empty(next); text = next)
        if (!tsum_is_space(tsum_next_character(&next))) break;
    return text;
}

static uint32_t take_last_character(tsum_string *text) {
    tsum_string last = {text->end - 1, text->end};
    while (last.begin > text->begin && tsum_span_size(last) < 4 && (*last.begin & 0xc0) == 0x80)
        last.begin--;
    uint32_t code = 0;
    while (!tsum_is_empty(last)) {
        text->end = last.begin;
        code = tsum_next_character(&last);
    }
    return code;
}

tsum_string tsum_trim(tsum_string text) {
    if (tsum_is_empty(text) || (tsum_is_graphic(*text.begin) && tsum_is_graphic(text.end[-1])))
        return text;
    text = skip_spaces(text);
    for (tsum_string next = text; !tsum_is_empty(next); text = next)
        if (!tsum_is_space(take_last_character(&next))) break;
    return text;
}

/* Latin, Greek and Cyrillic. The C library's tables would need a locale to be installed. */
uint32_t tsum_lower_case(uint32_t c) {
    if (c > 0xff00 && c < 0xff5f) c -= 0xfee0; /* full width */
    if ((c >= 'A' && c <= 'Z') || (c >= 0xc0 && c <= 0xde && c != 0xd7) ||
        (c >= 0x391 && c <= 0x3ab) || (c >= 0x410 && c <= 0x42f))
        return c + 0x20;
    if ((c >= 0x100 && c <= 0x137) || (c >= 0x14a && c <= 0x177)) return c | 1;
    if ((c >= 0x139 && c <= 0x148) || (c >= 0x179 && c <= 0x17e)) return c + (c & 1);
    if (c >= 0x400 && c <= 0x40f) return c + 0x50;
    return c == 0x3c2 ? 0x3c3 : c;
}

static uint32_t next_letter(tsum_string *text, bool any_case) {
    uint32_t code = tsum_next_character(text);
    if (code == '"' && !tsum_is_empty(*text) && *text->begin == '"') text->begin++;
    if (!tsum_is_space(code)) return any_case ? tsum_lower_case(code) : code;
    *text = skip_spaces(*text);
    return ' ';
}

bool tsum_spells(tsum_string cell, tsum_string name, bool any_case) {
    while (!tsum_is_empty(cell) && !tsum_is_empty(name))
        if (next_letter(&cell, any_case) != next_letter(&name, any_case)) return false;
    return tsum_is_empty(cell) && tsum_is_empty(name);
}

bool tsum_is_one_of(tsum_string text, const char *const *words) {
    if (tsum_is_empty(text)) return false;
    bool ascii = tsum_is_graphic(*text.begin);
    for (; *words; words++) {
        if (ascii && tsum_lower_case((unsigned char)*text.begin) != (unsigned char)**words)
            continue;
        if (tsum_spells(text, tsum_span_of(*words), true)) return true;
    }
    return false;
}

tsum_quoted tsum_quote(tsum_string text) {
    tsum_quoted quoted = {"\""};
    char *out = quoted.text + 1;
    const char *last = quoted.text + sizeof quoted.text - sizeof "\\xff...\"";
    while (!tsum_is_empty(text) && out < last) {
        tsum_string bytes = text;
        uint32_t code = 0;
        bool is_utf8 = tsum_take_utf8(&text, &code);
        bytes = is_utf8 ? (tsum_string){bytes.begin, text.begin} : from_windows_1252((char)code);
        if (code == 0) bytes = tsum_span_of("\\x00"); /* it would end the message */
        out = mempcpy(out, bytes.begin, tsum_span_size(bytes));
    }
    (void)snprintf(out, sizeof "...\"", "%s\"", tsum_is_empty(text) ? "" : "...");
    return quoted;
}

void tsum_list_add(tsum_list *list, tsum_quoted item) {
    if (list->count++ > TSUM_LISTED) return;
    list->size += (size_t)snprintf(list->text + list->size, sizeof list->text - list->size, "%s%s",
                                   list->count > 1 ? ", " : "",
                                   list->count > TSUM_LISTED ? "..." : item.text);
}
