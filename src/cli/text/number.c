#include "cli/text/number.h"

#include "cli/text/missing.h"

/* A cell is first copied into ASCII, with $ for any currency and ? for any other foreign character.
 */
enum { CURRENCY = '$', OTHER = '?' };

/* The last four are an en dash, an em dash, a minus sign and an ellipsis. */
static const char *const MISSING_MARKS[] = {"na",  "n/a", "n.a.", "#n/a", "<na>", "null", "none",
                                            "nil", "\\n", "-",    "--",   ".",    "..",   "...",
                                            "–",   "—",   "−",    "…",    NULL};

/* Where one starts another, the longer comes first. */
static const char *const CURRENCY_CODES[] = {
    "USD", "EUR", "GBP", "JPY", "CNY", "CHF", "CAD", "AUD", "NZD", "INR", "BRL", "MXN",
    "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "ZAR", "KRW", "HKD", "SGD", "US$", "CA$",
    "AU$", "NZ$", "HK$", "A$",  "C$",  "R$",  "S$",  "kr.", "kr",  "zł",  "Kč",  NULL};

static bool is_currency_sign(uint32_t code) {
    return code == '$' || (code >= 0xa2 && code <= 0xa5) || code == 0xe3f ||
           (code >= 0x20a0 && code <= 0x20cf) || code == 0x5143 || code == 0x5186 || code == 0xffe5;
}

static uint32_t take_currency_code(tsum_string *text) {
    if (tsum_span_size(*text) < 2 || !tsum_is_graphic(*text->begin) || *text->begin < 'A') return 0;
    for (const char *const *code = CURRENCY_CODES; *code; code++) {
        if (**code != *text->begin) continue;
        size_t size = strlen(*code);
        if (size > tsum_span_size(*text) || memcmp(text->begin, *code, size) != 0) continue;
        uint32_t letters = 0;
        memcpy(&letters, *code, size);
        text->begin += size;
        return letters;
    }
    return 0;
}

static char take_rare_symbol(tsum_string *text, uint32_t *currency) {
    uint32_t letters = take_currency_code(text);
    uint32_t code = letters ? letters : tsum_next_character(text);
    if (letters || is_currency_sign(code)) {
        *currency = code;
        return CURRENCY;
    }
    if (code >= 0xff05 && code <= 0xff19) return (char)(code - 0xfee0); /* full width */
    if (code == 0x2212 || (code >= 0x2010 && code <= 0x2013)) return '-';
    if (code == 0x221e) return 'I';
    if (code == 0x2019) return '\'';
    if (code == ' ' || (code >= 0x80 && tsum_is_space(code))) return ' ';
    return (char)(code > ' ' && code < 0x7f ? code : OTHER);
}

static inline char take_symbol(tsum_string *text, uint32_t *currency) {
    char first = *text->begin;
    if (first == ' ' || (first > CURRENCY && first <= '9')) return *text->begin++;
    return take_rare_symbol(text, currency);
}

/* Takes signs, brackets and a currency off both ends: -$5, $-5, (5 EUR), 5-. */
static bool strip_affixes(tsum_string *text, bool *negative) {
    int signs = 0;
    int currencies = 0;
    while (!tsum_is_empty(*text) && signs <= 1 && currencies <= 1) {
        char first = *text->begin;
        char last = text->end[-1];
        if (first == CURRENCY || last == CURRENCY) {
            currencies++;
            if (first == CURRENCY)
                text->begin++;
            else
                text->end--;
        } else if (first == '(' && last == ')') {
            *text = (tsum_string){text->begin + 1, text->end - 1};
            *negative = true;
            signs++;
        } else if (first == '-' || first == '+') {
            text->begin++;
            *negative = first == '-';
            signs++;
            /* "- 5" is as likely an item of a list. */
            if (*text->begin == ' ' && !memchr(text->begin, CURRENCY, tsum_span_size(*text)))
                return false;
        } else if (last == '-' && tsum_span_size(*text) > 1 && tsum_is_digit(text->end[-2])) {
            text->end--;
            *negative = true;
            signs++;
        } else {
            break;
        }
        while (!tsum_is_empty(*text) && *text->begin == ' ') text->begin++;
        while (!tsum_is_empty(*text) && text->end[-1] == ' ') text->end--;
    }
    return signs <= 1 && currencies <= 1;
}

static bool strip_percent_sign(tsum_string *text) {
    if (tsum_is_empty(*text) || text->end[-1] != '%') return false;
    text->end--;
    while (!tsum_is_empty(*text) && text->end[-1] == ' ') text->end--;
    return true;
}

static int take_digits(tsum_string *text) {
    const char *start = text->begin;
    while (!tsum_is_empty(*text) && tsum_is_digit(*text->begin)) text->begin++;
    return (int)(text->begin - start);
}

static bool is_group_separator(char c) {
    return c == ',' || c == '.' || c == ' ' || c == '\'' || c == '_';
}

/* Takes the groups of thousands after the first: 1,234,567, or 12,34,567 as in India. */
static bool take_groups(tsum_string *text, int first_size, char mark) {
    if (tsum_is_empty(*text) || *text->begin == mark) return true;
    char separator = *text->begin;
    if (!is_group_separator(separator) || first_size < 1 || first_size > 3 ||
        text->begin[-first_size] == '0')
        return false;
    int size = 0;
    int inner_size = 0;
    while (!tsum_is_empty(*text) && *text->begin == separator) {
        if (inner_size && size != inner_size) return false;
        inner_size = size;
        text->begin++;
        size = take_digits(text);
        if (size != 2 && size != 3) return false;
    }
    return size == 3 && (inner_size != 2 || first_size <= 2);
}

static tsum_reading read_with(tsum_string text, char mark, int exponent, bool may_group) {
    int whole = take_digits(&text);
    int fraction = 0;
    bool fits = !may_group || take_groups(&text, whole, mark);
    if (!tsum_is_empty(text) && *text.begin == mark) {
        text.begin++;
        fraction = take_digits(&text);
        fits &= fraction > 0 || mark == '.';
    }
    return (tsum_reading){fits && tsum_is_empty(text) && whole + fraction > 0, exponent - fraction};
}

/* Takes off an exponent, if there is one. A huge one is cut to just past the limit. */
static bool strip_exponent(tsum_string *text, int *exponent) {
    const char *digits = text->end;
    while (digits > text->begin && tsum_is_digit(digits[-1])) digits--;
    if (digits == text->end || digits - text->begin < 2) return false;
    bool has_sign = digits[-1] == '-' || digits[-1] == '+';
    const char *letter = digits - 1 - has_sign;
    /* Fortran writes a D, and always a sign. */
    if ((*letter | 0x20) != 'e' && !((*letter | 0x20) == 'd' && has_sign)) return false;
    for (const char *at = digits; at < text->end; at++)
        *exponent = (int)tsum_min(*exponent * 10 + (*at - '0'), TSUM_MAX_EXPONENT + 1);
    if (digits[-1] == '-') *exponent = -*exponent;
    text->end = letter;
    return true;
}

static tsum_cell_kind read_word(tsum_string cell, tsum_string word, const tsum_number *number) {
    static const char *const infinities[] = {"inf", "infinity", NULL};
    static const char *const nans[] = {"nan", NULL};
    bool is_sign = tsum_span_size(word) == 1 && *word.begin == 'I' && cell.end[-1] != 'I';
    if (is_sign || tsum_is_one_of(word, infinities)) return TSUM_CELL_INFINITY;
    if (tsum_is_one_of(word, nans)) return TSUM_CELL_NAN;
    /* Accounts show nothing as "$ -". */
    if (tsum_is_empty(word) && number->currency && number->negative) return TSUM_CELL_MISSING;
    return tsum_is_one_of(cell, MISSING_MARKS) ? TSUM_CELL_MISSING : TSUM_CELL_TEXT;
}

tsum_cell_kind tsum_read_number(tsum_string cell, tsum_number *number) {
    number->negative = false;
    number->currency = 0;
    if (tsum_is_empty(cell)) return TSUM_CELL_EMPTY;
    if (tsum_apply_cell_rules(&cell)) return TSUM_CELL_MISSING;
    if (tsum_span_size(cell) > TSUM_MAX_NUMBER_BYTES)
        return tsum_starts_like_number(cell) ? TSUM_CELL_TOO_LONG : TSUM_CELL_TEXT;
    char ascii[TSUM_MAX_NUMBER_BYTES + 1];
    char *end = ascii;
    for (tsum_string rest = cell; !tsum_is_empty(rest);)
        *end++ = take_symbol(&rest, &number->currency);
    *end = '\0';
    tsum_string text = {ascii, end};
    bool is_percent = strip_percent_sign(&text);
    if (!strip_affixes(&text, &number->negative))
        return tsum_is_one_of(cell, MISSING_MARKS) ? TSUM_CELL_MISSING : TSUM_CELL_TEXT;
    if (!is_percent) is_percent = strip_percent_sign(&text); /* within brackets */
    if (is_percent && (number->currency || !tsum_has_digit(text))) return TSUM_CELL_TEXT;
    if (!tsum_has_digit(text)) return read_word(cell, text, number);

    int exponent = 0;
    bool may_group = !strip_exponent(&text, &exponent);
    number->with_point = read_with(text, '.', exponent, may_group);
    number->with_comma = read_with(text, ',', exponent, may_group);
    if (!number->with_point.fits && !number->with_comma.fits) return TSUM_CELL_TEXT;
    if (exponent > TSUM_MAX_EXPONENT || exponent < -TSUM_MAX_EXPONENT)
        return TSUM_CELL_HUGE_EXPONENT;
    int count = 0;
    for (const char *at = text.begin; at < text.end; at++)
        if (tsum_is_digit(*at) && (count || *at != '0')) number->digits[count++] = *at;
    number->count = count;
    number->digits[count] = '\0';
    return is_percent ? TSUM_CELL_PERCENT : TSUM_CELL_NUMBER;
}

tsum_cell_kind tsum_kind_of(tsum_string cell) {
    tsum_number number;
    return tsum_read_number(cell, &number);
}

tsum_addend tsum_addend_of(tsum_number *number, int exponent) {
    tsum_addend term = {0, exponent, number->negative, NULL};
    if (number->count > TSUM_U64_DIGITS) term.digits = number->digits;
    for (int i = 0; i < number->count && i < TSUM_U64_DIGITS; i++)
        term.magnitude = term.magnitude * 10 + (uint64_t)(number->digits[i] - '0');
    return term;
}

static bool take_currency(tsum_string *text, uint32_t *currency) {
    return !tsum_is_empty(*text) && take_symbol(text, currency) == CURRENCY;
}

static int append_digits(tsum_string *text, uint64_t *magnitude) {
    const char *start = text->begin;
    text->begin = tsum_scan_digits(start, magnitude);
    return (int)(text->begin - start);
}

static bool take_mark_before_digit(tsum_string *text, char mark) {
    bool found = tsum_span_size(*text) > 1 && *text->begin == mark && tsum_is_digit(text->begin[1]);
    text->begin += found;
    return found;
}

bool tsum_scan_amount(tsum_string cell, char mark, tsum_addend *number, uint32_t *currency) {
    if (tsum_is_empty(cell)) return false;
    *number = (tsum_addend){.negative = *cell.begin == '-'};
    *currency = 0;
    cell.begin += number->negative;
    if (!tsum_is_digit(*cell.begin) && !take_currency(&cell, currency)) return false;
    bool may_group = !tsum_is_digit(mark) && *cell.begin != '0';
    int digits = append_digits(&cell, &number->magnitude);
    if (digits == 0) return false;
    char separator = *cell.begin;
    if (may_group && digits <= 3 && separator != mark && is_group_separator(separator))
        for (; take_mark_before_digit(&cell, separator); digits += 3)
            if (append_digits(&cell, &number->magnitude) != 3) return false;
    if (take_mark_before_digit(&cell, mark))
        number->exponent = -append_digits(&cell, &number->magnitude);
    if (!tsum_is_empty(cell) && !*currency) {
        cell.begin += *cell.begin == ' ';
        if (!take_currency(&cell, currency)) return false;
    }
    return tsum_is_empty(cell) && digits - number->exponent <= TSUM_U64_DIGITS;
}

bool tsum_starts_like_number(tsum_string cell) {
    uint32_t currency = 0;
    while (!tsum_is_empty(cell)) {
        char symbol = take_symbol(&cell, &currency);
        if (!strchr("+-(.,$<>~ ", symbol)) return tsum_is_digit(symbol);
    }
    return false;
}
