#include "cli/binary/literal.h"

#include <stdlib.h>

bool tsum_take(tsum_scanner *scanner, const char *token) {
    scanner->at += strspn(scanner->at, " \t\r\n");
    if (strncmp(scanner->at, token, strlen(token)) != 0) return false;
    scanner->at += strlen(token);
    return true;
}

static bool take_hex(tsum_scanner *scanner, int digits, uint32_t *code) {
    char text[sizeof "0010ffff"] = "";
    if (strnlen(scanner->at, (size_t)digits) < (size_t)digits) return false;
    memcpy(text, scanner->at, (size_t)digits);
    scanner->at += digits;
    *code = (uint32_t)strtoul(text, NULL, 16);
    return strspn(text, "0123456789abcdefABCDEF") == (size_t)digits && *code <= 0x10ffff;
}

/* What follows a backslash. JSON writes a character past U+FFFF as two surrogates. */
static bool take_escape(tsum_scanner *scanner, uint32_t *code) {
    static const char letters[] = "\"\\/'bfnrt";
    static const char meanings[] = "\"\\/'\b\f\n\r\t";
    char letter = *scanner->at;
    if (!letter) return false;
    scanner->at++;
    if (strchr(letters, letter)) {
        *code = (uint32_t)meanings[strchr(letters, letter) - letters];
        return true;
    }
    if (letter != 'u')
        return scanner->is_python && strchr("xU", letter) &&
               take_hex(scanner, letter == 'x' ? 2 : 8, code);
    if (!take_hex(scanner, 4, code)) return false;
    if (scanner->is_python || *code >> 11 != 0xd800 >> 11) return true;
    uint32_t low = 0;
    if (*code >= 0xdc00 || strncmp(scanner->at, "\\u", 2) != 0) return false;
    scanner->at += 2;
    if (!take_hex(scanner, 4, &low) || low >> 10 != 0xdc00 >> 10) return false;
    *code = 0x10000 + ((*code & 0x3ff) << 10 | (low & 0x3ff));
    return true;
}

bool tsum_take_string(tsum_scanner *scanner, tsum_buffer *text) {
    if (scanner->is_python) (void)tsum_take(scanner, "u"); /* Python 2's prefix */
    if (!tsum_take(scanner, "\"") && !(scanner->is_python && tsum_take(scanner, "'"))) return false;
    for (char quote = scanner->at[-1]; *scanner->at != quote;) {
        if ((unsigned char)*scanner->at < ' ') return false;
        uint32_t code = 0;
        tsum_string rest = {scanner->at,
                            scanner->at + strnlen(scanner->at, scanner->is_latin1 ? 1 : 4)};
        if (!tsum_take_utf8(&rest, &code) && !scanner->is_latin1) return false;
        scanner->at = rest.begin;
        if (code == '\\' && !take_escape(scanner, &code)) return false;
        tsum_append_utf8(text, code);
    }
    scanner->at++;
    return true;
}

bool tsum_take_count(tsum_scanner *scanner, int64_t *count) {
    (void)tsum_take(scanner, "");
    if (!tsum_is_digit(*scanner->at)) return false;
    char *end = NULL;
    *count = strtoll(scanner->at, &end, 10);
    scanner->at = end + (scanner->is_python && *end == 'L'); /* Python 2's long */
    return true;
}

bool tsum_has_item(tsum_scanner *scanner, int64_t index, const char *close) {
    if (scanner->failed || tsum_take(scanner, close)) return false;
    if (index == 0) return true;
    scanner->failed = !tsum_take(scanner, ",");
    return !scanner->failed && !(scanner->is_python && tsum_take(scanner, close));
}

bool tsum_take_shape(tsum_scanner *scanner, int64_t *count) {
    bool empty = false;
    bool overflow = false;
    *count = 1;
    if (!tsum_take(scanner, scanner->is_python ? "(" : "[")) return false;
    for (int i = 0; tsum_has_item(scanner, i, scanner->is_python ? ")" : "]"); i++) {
        int64_t length = 0;
        if (!tsum_take_count(scanner, &length)) return false;
        empty |= length == 0;
        overflow |= length == INT64_MAX || __builtin_mul_overflow(*count, length, count);
    }
    if (empty || overflow) *count = empty ? 0 : -1;
    return !scanner->failed;
}

static bool skip_string(tsum_scanner *scanner) {
    tsum_buffer text = {0};
    bool ok = tsum_take_string(scanner, &text);
    free(text.bytes);
    return ok;
}

bool tsum_skip_value(tsum_scanner *scanner, int depth) {
    bool is_object = tsum_take(scanner, "{");
    if (is_object || tsum_take(scanner, "[")) {
        if (depth == TSUM_MAX_DEPTH) return false;
        for (int i = 0; tsum_has_item(scanner, i, is_object ? "}" : "]"); i++)
            if ((is_object && !(skip_string(scanner) && tsum_take(scanner, ":"))) ||
                !tsum_skip_value(scanner, depth + 1))
                return false;
        return !scanner->failed;
    }
    size_t number = strspn(scanner->at, "+-.0123456789");
    if (number) number = strspn(scanner->at, "+-.0123456789eE");
    scanner->at += number;
    return number || tsum_take(scanner, "null") || tsum_take(scanner, "true") ||
           tsum_take(scanner, "false") || skip_string(scanner);
}
