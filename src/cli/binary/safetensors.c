/* The .safetensors format: a 64-bit length, a JSON header of that length, and then the arrays, with
 * no gap between them. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/binary/elements.h"
#include "cli/binary/literal.h"
#include "cli/message.h"
#include "cli/readers.h"

typedef struct {
    int name;          /* its number among the names */
    truesum_type type; /* 0, unless it is to be summed */
    int64_t begin;
    int64_t end;
} tensor;

typedef struct {
    tsum_scanner scanner;
    tsum_buffer word; /* scratch */
    tsum_buffer code; /* of the latest tensor's type */
    tsum_names names;
    tensor *tensors;
    int count;
} header;

static truesum_type find_type(const tsum_buffer *code) {
    static const char *const codes[TSUM_TYPE_END] = {
        [TRUESUM_BOOL] = "BOOL", [TRUESUM_I8] = "I8",     [TRUESUM_U8] = "U8",
        [TRUESUM_I16] = "I16",   [TRUESUM_U16] = "U16",   [TRUESUM_I32] = "I32",
        [TRUESUM_U32] = "U32",   [TRUESUM_I64] = "I64",   [TRUESUM_U64] = "U64",
        [TRUESUM_F16] = "F16",   [TRUESUM_BF16] = "BF16", [TRUESUM_F32] = "F32",
        [TRUESUM_F64] = "F64",   [TRUESUM_C64] = "C64"};
    for (truesum_type type = TRUESUM_BOOL; type < TSUM_TYPE_END; type++)
        if (codes[type] && tsum_holds_text(code, codes[type])) return type;
    return 0;
}

static bool take_key(header *self) {
    self->word.size = 0;
    return tsum_take_string(&self->scanner, &self->word) && tsum_take(&self->scanner, ":");
}

static bool take_offsets(tsum_scanner *scanner, tensor *entry) {
    return tsum_take(scanner, "[") && tsum_take_count(scanner, &entry->begin) &&
           tsum_take(scanner, ",") && tsum_take_count(scanner, &entry->end) &&
           tsum_take(scanner, "]");
}

static bool take_description(header *self, tensor *entry, int64_t *elements) {
    enum { DTYPE, SHAPE, OFFSETS, KEYS };
    static const char *const keys[KEYS] = {"dtype", "shape", "data_offsets"};
    tsum_scanner *scanner = &self->scanner;
    int seen[KEYS + 1] = {0};
    self->code.size = 0;
    bool ok = tsum_take(scanner, "{");
    for (int i = 0; ok && tsum_has_item(scanner, i, "}"); i++) {
        if (!take_key(self)) return false;
        int key = 0;
        while (key < KEYS && !tsum_holds_text(&self->word, keys[key])) key++;
        seen[key]++;
        ok = key == DTYPE     ? tsum_take_string(scanner, &self->code)
             : key == SHAPE   ? tsum_take_shape(scanner, elements)
             : key == OFFSETS ? take_offsets(scanner, entry)
                              : tsum_skip_value(scanner, 0);
    }
    return ok && !scanner->failed && seen[DTYPE] == 1 && seen[SHAPE] == 1 && seen[OFFSETS] == 1;
}

static bool refuse_syntax(const header *self) {
    const char *at = self->scanner.at;
    return TSUM_REFUSE("the .safetensors header is damaged, just before %s",
                       *at ? tsum_quote(tsum_trim(tsum_span_of(at))).text : "its end");
}

/* Messages are about this tensor from now on. */
static tsum_string turn_to(const header *self, const tensor *entry) {
    tsum_string name = tsum_name_at(&self->names, entry->name);
    tsum_quoted part = tsum_quote(name);
    tsum_set_part(&part);
    return name;
}

/* Its name has just been read. */
static bool take_tensor(header *self, tsum_ledger *ledger) {
    self->tensors = tsum_grow(self->tensors, self->count, sizeof *self->tensors);
    tensor *entry = &self->tensors[self->count];
    entry->name = tsum_names_add(&self->names, tsum_contents(&self->word));
    tsum_string name = turn_to(self, entry);
    if (entry->name != self->count++) return TSUM_REFUSE("the header lists this array twice");
    int64_t elements = 0;
    if (!take_description(self, entry, &elements)) return refuse_syntax(self);
    truesum_type type = find_type(&self->code);
    int64_t bytes = entry->end - entry->begin;
    int size = tsum_type_size(type);
    if (bytes < 0 || (type && (bytes % size || bytes / size != elements)))
        return TSUM_REFUSE("the header is damaged: the offsets %" PRId64 " and %" PRId64
                           " do not fit the shape",
                           entry->begin, entry->end);
    if (!tsum_ledger_wants(ledger, name)) return true;
    entry->type = type;
    return type || TSUM_REFUSE("cannot sum the type %s; choose other arrays with -c",
                               tsum_quote(tsum_contents(&self->code)).text);
}

static bool parse_header(header *self, const char *end, tsum_ledger *ledger) {
    tsum_scanner *scanner = &self->scanner;
    if (!tsum_take(scanner, "{")) return refuse_syntax(self);
    for (int i = 0; tsum_has_item(scanner, i, "}"); i++) {
        if (!take_key(self)) return refuse_syntax(self);
        if (!tsum_holds_text(&self->word, "__metadata__")) {
            if (!take_tensor(self, ledger)) return false;
            tsum_set_part(NULL);
        } else if (!tsum_skip_value(scanner, 0)) {
            return refuse_syntax(self);
        }
    }
    return (!scanner->failed && tsum_take(scanner, "") && scanner->at == end) ||
           refuse_syntax(self);
}

static bool read_header(tsum_input *input, header *self, tsum_ledger *ledger) {
    uint64_t size = 0;
    if (!tsum_input_read_header(input, &size, sizeof size)) return false;
    if (size > TSUM_MAX_INDEX_BYTES)
        return TSUM_REFUSE("the file is damaged, or not a .safetensors file: its header claims "
                           "%" PRIu64 " bytes, and the limit is %d",
                           size, TSUM_MAX_INDEX_BYTES);
    char *text = tsum_allocate(size + 1, 1);
    self->scanner.at = text;
    bool ok = tsum_input_read_header(input, text, size) && parse_header(self, text + size, ledger);
    free(text);
    return ok;
}

static int compare_places(const void *first, const void *second) {
    const tensor *a = first;
    const tensor *b = second;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

/* Puts the tensors in the order of their bytes, each of which must belong to just one. */
static bool check_places(header *self, int64_t *bytes) {
    if (self->count) qsort(self->tensors, (size_t)self->count, sizeof(tensor), compare_places);
    for (int i = 0; i < self->count; *bytes = self->tensors[i++].end) {
        const tensor *entry = &self->tensors[i];
        if (entry->begin == *bytes) continue;
        (void)turn_to(self, entry);
        return TSUM_REFUSE("the header is damaged: the array's offsets %s the one before it",
                           entry->begin < *bytes ? "overlap" : "leave a gap after");
    }
    return true;
}

static bool sum_tensors(tsum_input *input, const header *self, tsum_ledger *ledger) {
    int64_t start = input->position;
    bool ok = true;
    for (int i = 0; ok && i < self->count; i++) {
        const tensor *entry = &self->tensors[i];
        if (!entry->type) continue;
        tsum_string name = turn_to(self, entry);
        tsum_subtotal total = {0};
        ok = tsum_input_seek(input, start + entry->begin) &&
             tsum_sum_array(input, (tsum_field){.type = entry->type}, entry->end - entry->begin,
                            ledger->settings, &total) &&
             tsum_ledger_enter(ledger, name, &total);
        tsum_subtotal_free(&total);
    }
    tsum_set_part(NULL);
    return ok;
}

bool tsum_read_safetensors(tsum_input *input, tsum_ledger *ledger) {
    header self = {.count = 0};
    int64_t bytes = 0;
    tsum_ledger_expect_arrays(ledger);
    bool ok = read_header(input, &self, ledger) && check_places(&self, &bytes) &&
              tsum_check_length(input, bytes);
    int64_t end = ok ? input->position + bytes : 0;
    ok = ok && sum_tensors(input, &self, ledger) && tsum_check_end(input, end);
    free(self.word.bytes);
    free(self.code.bytes);
    free(self.tensors);
    tsum_names_free(&self.names);
    return ok;
}
