/* NumPy's .npy format, versions 1 to 3. The header is a Python dictionary. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/binary/elements.h"
#include "cli/binary/literal.h"
#include "cli/message.h"
#include "cli/readers.h"

enum { MAGIC_BYTES = sizeof TSUM_NPY_MAGIC - 1, MAX_HEADER_BYTES = 1 << 20 };

/* Every field's name repeats those of the records around it, so they may outgrow the header. */
enum { MAX_NAME_BYTES = 16 * MAX_HEADER_BYTES };

typedef struct {
    tsum_field layout; /* its type is 0 if we lack it */
    tsum_buffer name;  /* with those of the array and of the records around it */
    tsum_buffer code;
} npy_field;

typedef struct {
    npy_field *fields; /* a plain array has one */
    int field_count;
    size_t name_bytes;
    bool has_records;
    const char *unreadable; /* why, if the header is sound */
    int64_t record_bytes;   /* or -1, if it overflows */
    int64_t count;          /* likewise */
} npy_header;

/* A type's code is a byte order, a letter for its family, and a size. Gives that size in bytes, or
 * -1 if there is none. NumPy has no bfloat16. */
static int64_t read_type(tsum_buffer *code, tsum_field *field) {
    tsum_append_byte(code, '\0');
    code->size--;
    const char *letter = code->bytes + (code->size && strchr("<>|=", *code->bytes));
    field->big_endian = *code->bytes == '>';
    for (truesum_type type = TRUESUM_BOOL; type < TSUM_TYPE_END; type++) {
        char known[16];
        (void)snprintf(known, sizeof known, "%c%d", *tsum_type_name(type), tsum_type_size(type));
        if (type != TRUESUM_BF16 && type != TRUESUM_ACC && strcmp(letter, known) == 0)
            field->type = type;
    }
    if (!*letter || *letter == 'O' || !tsum_is_digit(letter[1])) return -1;
    return tsum_min(strtoll(letter + 1, NULL, 10), INT32_MAX) * (*letter == 'U' ? 4 : 1);
}

static bool give_up(npy_header *header, const char *why) {
    header->unreadable = why;
    return false;
}

static void add_bytes(int64_t *total, int64_t count, int64_t size) {
    if (*total < 0 || count < 0 || size < 0 || __builtin_mul_overflow(count, size, &size) ||
        __builtin_add_overflow(*total, size, total))
        *total = -1;
}

/* After a field's type may come its shape. */
static bool take_field_end(tsum_scanner *scanner, int64_t *count) {
    *count = 1;
    if (tsum_has_item(scanner, 1, ")") &&
        (!tsum_take_shape(scanner, count) || tsum_has_item(scanner, 2, ")")))
        return false;
    return !scanner->failed;
}

static bool take_simple_type(tsum_scanner *scanner, npy_header *header, tsum_string name,
                             bool in_record) {
    header->name_bytes += tsum_span_size(name);
    if (header->name_bytes > MAX_NAME_BYTES)
        return give_up(header, "the fields' names pass the limit of 16 MiB");
    header->fields = tsum_grow(header->fields, header->field_count, sizeof *header->fields);
    npy_field *field = &header->fields[header->field_count++];
    tsum_append(&field->name, name);
    field->layout = (tsum_field){.offset = header->record_bytes, .count = 1};
    if (!tsum_take_string(scanner, &field->code) ||
        (in_record && !take_field_end(scanner, &field->layout.count)))
        return false;
    int64_t size = read_type(&field->code, &field->layout);
    if (size < 0 && in_record)
        return give_up(header, "a field has the type \"|O\" or another of no fixed size, so the "
                               "records are pickled; save them without it");
    add_bytes(&header->record_bytes, field->layout.count, size);
    return true;
}

/* A name, or a title and a name. */
static bool take_field_name(tsum_scanner *scanner, tsum_buffer *path) {
    if (!tsum_take(scanner, "(")) return tsum_take_string(scanner, path);
    return tsum_skip_value(scanner, 0) && tsum_take(scanner, ",") &&
           tsum_take_string(scanner, path) && tsum_take(scanner, ")");
}

static void free_field(npy_field *field) {
    free(field->name.bytes);
    free(field->code.bytes);
}

/* The rest of a list of fields, such as [('x', '<f4'), ('', '|V4'), ('y', [('z', '<i8', (3,))])].
 * Their names go after `path`. */
static bool take_fields(tsum_scanner *scanner, npy_header *header, tsum_buffer *path, int depth) {
    if (depth == TSUM_MAX_DEPTH) return give_up(header, "the records pass the limit of 32 levels");
    if (path->size) tsum_append_byte(path, '.');
    size_t start = path->size;
    for (int i = 0; tsum_has_item(scanner, i, "]"); i++) {
        path->size = start;
        if (!tsum_take(scanner, "(") || !take_field_name(scanner, path) || !tsum_take(scanner, ","))
            return false;
        if (tsum_take(scanner, "[")) {
            int64_t count = 1;
            if (!take_fields(scanner, header, path, depth + 1) || !take_field_end(scanner, &count))
                return false;
            if (count != 1)
                return give_up(header, "a field is an array of records; save it on its own");
            continue;
        }
        if (!take_simple_type(scanner, header, tsum_contents(path), true)) return false;
        npy_field *field = &header->fields[header->field_count - 1];
        bool is_padding = path->size == start && !field->layout.type;
        if (is_padding) free_field(&header->fields[--header->field_count]);
    }
    return !scanner->failed;
}

static bool take_descr(tsum_scanner *scanner, npy_header *header, tsum_string name) {
    header->has_records = tsum_take(scanner, "[");
    if (!header->has_records) return take_simple_type(scanner, header, name, false);
    tsum_buffer path = {0};
    tsum_append(&path, name);
    bool ok = take_fields(scanner, header, &path, 0);
    free(path.bytes);
    return ok;
}

static bool parse_header(tsum_scanner *scanner, npy_header *header, tsum_string name) {
    enum { DESCR, ORDER, SHAPE, KEYS };
    static const char *const keys[KEYS] = {"descr", "fortran_order", "shape"};
    unsigned seen = 0;
    tsum_buffer text = {0};
    bool ok = tsum_take(scanner, "{");
    for (int i = 0; ok && tsum_has_item(scanner, i, "}"); i++, text.size = 0) {
        ok = tsum_take_string(scanner, &text) && tsum_take(scanner, ":");
        int key = 0;
        while (key < KEYS && !tsum_holds_text(&text, keys[key])) key++;
        ok = ok && key < KEYS && !(seen >> key & 1);
        seen |= 1U << key;
        if (ok && key == DESCR) ok = take_descr(scanner, header, name);
        /* The order of the elements cannot change an exact sum. */
        if (ok && key == ORDER) ok = tsum_take(scanner, "True") || tsum_take(scanner, "False");
        if (ok && key == SHAPE) ok = tsum_take_shape(scanner, &header->count);
    }
    free(text.bytes);
    return ok && !scanner->failed && seen == (1U << KEYS) - 1 && tsum_take(scanner, "");
}

static bool read_header(tsum_input *input, tsum_string name, npy_header *header) {
    unsigned char start[MAGIC_BYTES + 2];
    if (!tsum_input_read_header(input, start, sizeof start)) return false;
    if (memcmp(start, TSUM_NPY_MAGIC, MAGIC_BYTES) != 0)
        return TSUM_REFUSE("the array is damaged: it lacks the magic string of a .npy file");
    int major = start[MAGIC_BYTES];
    int minor = start[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return TSUM_REFUSE(".npy version %d.%d is unknown; 1.0, 2.0 and 3.0 can be read", major,
                           minor);
    uint32_t size = 0;
    if (!tsum_input_read_header(input, &size, major == 1 ? 2 : 4)) return false;
    if (size > MAX_HEADER_BYTES)
        return TSUM_REFUSE("the .npy header claims %u bytes, and the limit is %d", size,
                           MAX_HEADER_BYTES);
    char *text = tsum_allocate((size_t)size + 1, 1);
    tsum_scanner scanner = {.at = text, .is_python = true, .is_latin1 = major < 3};
    bool ok = tsum_input_read_header(input, text, size);
    if (ok && !(parse_header(&scanner, header, name) && scanner.at == text + size))
        ok = header->unreadable
                 ? TSUM_REFUSE("%s", header->unreadable)
                 : TSUM_REFUSE("the .npy header is damaged: %s",
                               tsum_quote(tsum_trim((tsum_string){text, text + size})).text);
    free(text);
    return ok;
}

static bool check_type(const npy_field *field, bool is_named) {
    if (field->layout.type) return true;
    tsum_quoted name = tsum_quote(tsum_contents(&field->name));
    if (is_named) tsum_set_part(&name);
    return TSUM_REFUSE("cannot sum the type %s; %ssave bool, integers, float16, float32, float64, "
                       "complex64 or complex128",
                       tsum_quote(tsum_contents(&field->code)).text,
                       is_named ? "choose others with -c, or " : "");
}

/* Moves the fields that are wanted to the front, and says how many they are. */
static int choose_fields(npy_header *header, tsum_ledger *ledger) {
    int count = 0;
    tsum_ledger_expect_arrays(ledger);
    for (int i = 0; i < header->field_count; i++) {
        npy_field field = header->fields[i];
        if (!tsum_ledger_wants(ledger, tsum_contents(&field.name))) continue;
        header->fields[i] = header->fields[count];
        header->fields[count++] = field;
    }
    return count;
}

static bool sum_fields(tsum_input *input, npy_header *header, bool is_named, tsum_ledger *ledger) {
    if (!is_named && !tsum_check_no_columns(ledger->settings)) return false;
    int count = is_named ? choose_fields(header, ledger) : 1;
    for (int i = 0; i < count; i++)
        if (!check_type(&header->fields[i], is_named)) return false;
    if (count == 0 && !header->has_records) return true; /* it may be pickled, with no known end */
    int64_t bytes = 0;
    add_bytes(&bytes, header->count, header->record_bytes);
    if (bytes < 0) return TSUM_REFUSE("the .npy header is damaged: its shape passes 2^63 bytes");
    if (header->record_bytes > TSUM_MAX_RECORD_BYTES)
        return TSUM_REFUSE("a record takes %" PRId64 " bytes, and the limit is %d",
                           header->record_bytes, TSUM_MAX_RECORD_BYTES);
    if (!tsum_check_length(input, bytes)) return false;

    tsum_field *fields = tsum_allocate((size_t)count + 1, sizeof *fields);
    tsum_subtotal *totals = tsum_allocate((size_t)count + 1, sizeof *totals);
    for (int i = 0; i < count; i++) fields[i] = header->fields[i].layout;
    tsum_binary_run run = {fields, count, header->record_bytes, bytes};
    int64_t end = input->position + bytes;
    bool ok = tsum_sum_records(input, run, ledger->settings, totals) && tsum_check_end(input, end);
    for (int i = 0; i < count; i++) {
        tsum_string name = tsum_contents(&header->fields[i].name);
        ok = ok && (is_named ? tsum_ledger_enter(ledger, name, &totals[i])
                             : tsum_subtotal_merge(tsum_ledger_take_file(ledger), totals));
        tsum_subtotal_free(&totals[i]);
    }
    free(totals);
    free(fields);
    return ok;
}

static bool read_array(tsum_input *input, tsum_string name, bool is_member, tsum_ledger *ledger) {
    npy_header header = {0};
    bool ok = read_header(input, name, &header) &&
              sum_fields(input, &header, is_member || header.has_records, ledger);
    for (int i = 0; i < header.field_count; i++) free_field(&header.fields[i]);
    free(header.fields);
    return ok;
}

bool tsum_read_npy(tsum_input *input, tsum_ledger *ledger) {
    return read_array(input, tsum_span_of(""), false, ledger);
}

bool tsum_read_npy_member(tsum_input *input, tsum_string name, tsum_ledger *ledger) {
    return read_array(input, name, true, ledger);
}
