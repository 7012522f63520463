/* NumPy's .npy format, versions 1 to 3. The header is a Python dictionary. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/message.h"
#include "cli/readers.h"
#include "cli/text/characters.h"

enum { MAGIC_BYTES = sizeof TSUM_NPY_MAGIC - 1, MAX_HEADER_BYTES = 1 << 20 };

typedef struct {
    tsum_string descr;
    bool structured;
    bool has_order;
    bool has_shape;
    int64_t count; /* or -1, if it overflows */
} npy_header;

static bool take(const char **at, const char *token) {
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, token, strlen(token)) != 0) return false;
    *at += strlen(token);
    return true;
}

static bool take_string(const char **at, tsum_string *string) {
    (void)take(at, "u"); /* Python 2's prefix */
    if (!take(at, "'") && !take(at, "\"")) return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end) return false;
    *string = (tsum_string){*at, end};
    *at = end + 1;
    return true;
}

static bool take_shape(const char **at, int64_t *count) {
    bool empty = false;
    bool overflow = false;
    *count = 1;
    if (!take(at, "(")) return false;
    for (bool more = true; !take(at, ")"); more = take(at, ",")) {
        if (!more || !tsum_is_digit(**at)) return false;
        char *end = NULL;
        long long length = strtoll(*at, &end, 10);
        empty |= length == 0;
        overflow |= length == INT64_MAX || __builtin_mul_overflow(*count, length, count);
        *at = end + (*end == 'L'); /* Python 2's long */
    }
    if (empty || overflow) *count = empty ? 0 : -1;
    return true;
}

static bool is_key(tsum_string key, const char *name) {
    return tsum_span_size(key) == strlen(name) && memcmp(key.begin, name, strlen(name)) == 0;
}

static bool take_entry(const char **at, npy_header *header) {
    tsum_string key;
    if (!take_string(at, &key) || !take(at, ":")) return false;
    if (is_key(key, "descr") && !header->descr.begin) {
        header->structured = take(at, "[") || take(at, "(");
        return !header->structured && take_string(at, &header->descr);
    }
    /* The order of the elements cannot change an exact sum. */
    if (is_key(key, "fortran_order") && !header->has_order) {
        header->has_order = true;
        return take(at, "True") || take(at, "False");
    }
    if (!is_key(key, "shape") || header->has_shape) return false;
    header->has_shape = true;
    return take_shape(at, &header->count);
}

static bool parse_header(const char *text, size_t size, npy_header *header) {
    const char *at = text;
    if (!take(&at, "{")) return false;
    for (bool more = true; !take(&at, "}"); more = take(&at, ","))
        if (!more || !take_entry(&at, header)) return false;
    return take(&at, "") && at == text + size && header->descr.begin && header->has_order &&
           header->has_shape;
}

/* A type's code is a letter for its family, and its size in bytes. NumPy has no bfloat16. */
static bool find_type(tsum_string descr, tsum_binary_run *elements) {
    elements->big_endian = *descr.begin == '>';
    if (strchr("<>|=", *descr.begin)) descr.begin++;
    for (truesum_type type = TRUESUM_BOOL; type < TSUM_TYPE_END; type++) {
        char code[16];
        (void)snprintf(code, sizeof code, "%c%d", *tsum_type_name(type), tsum_type_size(type));
        elements->type = type;
        if (type != TRUESUM_BF16 && type != TRUESUM_ACC && is_key(descr, code)) return true;
    }
    return false;
}

static bool describe_array(const char *text, size_t size, tsum_binary_run *elements) {
    npy_header header = {0};
    bool parsed = parse_header(text, size, &header);
    if (header.structured)
        return TSUM_REFUSE("the array is structured; save one of its fields alone");
    if (!parsed)
        return TSUM_REFUSE("the .npy header is damaged: %s",
                           tsum_quote(tsum_trim((tsum_string){text, text + size})).text);
    if (!find_type(header.descr, elements))
        return TSUM_REFUSE("cannot sum the type %s; save bool, integers, float16, float32, "
                           "float64, complex64 or complex128",
                           tsum_quote(header.descr).text);
    if (header.count < 0 ||
        __builtin_mul_overflow(header.count, tsum_type_size(elements->type), &elements->bytes))
        return TSUM_REFUSE("the .npy header is damaged: its shape passes 2^63 bytes");
    return true;
}

static bool read_exactly(tsum_input *input, void *buffer, size_t size) {
    size_t got = 0;
    return tsum_input_read(input, buffer, size, &got) &&
           (got == size || TSUM_REFUSE("the file is truncated in its header"));
}

static bool read_header_size(tsum_input *input, uint32_t *size) {
    unsigned char start[MAGIC_BYTES + 2];
    if (!read_exactly(input, start, sizeof start)) return false;
    int major = start[MAGIC_BYTES];
    int minor = start[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return TSUM_REFUSE(".npy version %d.%d is unknown; 1.0, 2.0 and 3.0 can be read", major,
                           minor);
    *size = 0;
    if (!read_exactly(input, size, major == 1 ? 2 : 4)) return false;
    return *size <= MAX_HEADER_BYTES ||
           TSUM_REFUSE("the .npy header claims %u bytes, and the limit is %d", *size,
                       MAX_HEADER_BYTES);
}

bool tsum_read_npy(tsum_input *input, const tsum_settings *settings, tsum_subtotal *total) {
    uint32_t size = 0;
    if (!read_header_size(input, &size)) return false;
    char *text = tsum_allocate((size_t)size + 1, 1);
    tsum_binary_run elements;
    bool ok = read_exactly(input, text, size) && describe_array(text, size, &elements);
    free(text);
    return ok && tsum_sum_elements(input, elements, settings, total);
}
