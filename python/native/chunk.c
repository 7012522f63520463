#include "chunk.h"

#include <string.h>

/* ---- Types ---- */

static truesum_type type_of_format(const char *format) {
    static const char letters[] = "bcCsSiIlLefg";
    static const truesum_type types[] = {TRUESUM_BOOL, TRUESUM_I8,  TRUESUM_U8,  TRUESUM_I16,
                                         TRUESUM_U16,  TRUESUM_I32, TRUESUM_U32, TRUESUM_I64,
                                         TRUESUM_U64,  TRUESUM_F16, TRUESUM_F32, TRUESUM_F64};
    const char *letter = format[0] && !format[1] ? strchr(letters, format[0]) : NULL;
    return letter ? types[letter - letters] : 0;
}

static int32_t take_int32(const char **cursor) {
    int32_t value;
    memcpy(&value, *cursor, sizeof value);
    *cursor += sizeof value;
    return value;
}

/* An extension's format is that of its storage, whose numbers may stand for anything. Metadata is
 * a count of pairs, and then each key and value after its length. */
static bool is_extension(const arrow_schema *schema) {
    static const char key[] = "ARROW:extension:name";
    const char *cursor = schema->metadata;
    for (int32_t pairs = cursor ? take_int32(&cursor) : 0; pairs > 0; pairs--) {
        int32_t length = take_int32(&cursor);
        if (length == sizeof key - 1 && memcmp(cursor, key, sizeof key - 1) == 0) return true;
        cursor += length;
        length = take_int32(&cursor);
        cursor += length;
    }
    return false;
}

const char *tsum_arrow_read_schema(const arrow_schema *schema, tsum_arrow_layout *layout) {
    const arrow_schema *values = schema;
    const arrow_schema *indices = NULL;
    *layout = (tsum_arrow_layout){0};
    if (schema->dictionary) {
        layout->encoding = TSUM_ARROW_DICTIONARY;
        indices = schema;
        values = schema->dictionary;
    } else if (strcmp(schema->format, "+r") == 0 && schema->child_count == ARROW_RUN_CHILDREN) {
        layout->encoding = TSUM_ARROW_RUNS;
        indices = schema->children[ARROW_RUN_ENDS];
        values = schema->children[ARROW_RUN_VALUES];
    }
    if (is_extension(schema) || is_extension(values)) return "extension";
    if (values->dictionary) return "dictionary within an encoding";
    if (indices) {
        layout->index_type = type_of_format(indices->format);
        if (!layout->index_type || layout->index_type == TRUESUM_BOOL ||
            !tsum_is_integer(layout->index_type))
            return indices->format;
    }
    /* Nulls alone have no type. polars makes float32 NaNs of them. */
    layout->is_null_type = strcmp(values->format, "n") == 0;
    layout->type = layout->is_null_type ? TRUESUM_F32 : type_of_format(values->format);
    return layout->type ? NULL : values->format;
}

/* ---- The parts of a chunk ---- */

static const arrow_array *values_of(const tsum_arrow_layout *layout, const arrow_array *chunk) {
    if (layout->encoding == TSUM_ARROW_RUNS) return chunk->children[ARROW_RUN_VALUES];
    return layout->encoding == TSUM_ARROW_DICTIONARY ? chunk->dictionary : chunk;
}

static bool has_sound_range(const arrow_array *array) {
    return array && array->length >= 0 && array->offset >= 0 &&
           array->offset <= INT64_MAX / (int64_t)sizeof(int64_t) - array->length;
}

static bool has_buffers(const arrow_array *array) {
    if (!has_sound_range(array) || array->buffer_count != ARROW_BUFFERS || !array->buffers)
        return false;
    return (array->buffers[ARROW_VALUES] || array->length == 0) &&
           (array->buffers[ARROW_VALIDITY] || array->null_count <= 0);
}

bool tsum_arrow_is_sound(const tsum_arrow_layout *layout, const arrow_array *chunk) {
    if (layout->encoding == TSUM_ARROW_DICTIONARY && !has_buffers(chunk)) return false;
    if (layout->encoding == TSUM_ARROW_RUNS &&
        !(has_sound_range(chunk) && chunk->child_count == ARROW_RUN_CHILDREN && chunk->children &&
          has_buffers(chunk->children[ARROW_RUN_ENDS]) && chunk->children[ARROW_RUN_ENDS]->length))
        return false;
    const arrow_array *values = values_of(layout, chunk);
    return layout->is_null_type ? has_sound_range(values) : has_buffers(values);
}

/* NULL if every element is valid. */
static const uint8_t *validity_of(const arrow_array *array) {
    return array->null_count ? array->buffers[ARROW_VALIDITY] : NULL;
}

bool tsum_arrow_may_have_nulls(const tsum_arrow_layout *layout, const arrow_array *chunk) {
    return layout->is_null_type || validity_of(values_of(layout, chunk)) ||
           (layout->encoding == TSUM_ARROW_DICTIONARY && validity_of(chunk));
}

static const char *element_at(const arrow_array *array, truesum_type type, int64_t position) {
    const char *values = array->buffers[ARROW_VALUES];
    return values + (array->offset + position) * tsum_type_size(type);
}

static bool is_packed(const tsum_arrow_layout *layout) {
    return layout->type == TRUESUM_BOOL || layout->is_null_type;
}

const char *tsum_arrow_values(const tsum_arrow_layout *layout, const arrow_array *chunk) {
    if (is_packed(layout) || layout->encoding != TSUM_ARROW_PLAIN) return NULL;
    return element_at(chunk, layout->type, 0);
}

/* ---- Unpacking ---- */

static bool bit_at(const uint8_t *bits, int64_t position) {
    return bits[position / 8] >> (position % 8) & 1;
}

/* Byte i of the result is bit i of `bits`. The product repeats the low seven bits at every seventh
 * place; with all eight, the copies would overlap and carry. */
static uint64_t spread_bits(uint8_t bits) {
    uint64_t low = (bits & 0x7FU) * UINT64_C(0x40810204081) & UINT64_C(0x01010101010101);
    return low | (uint64_t)(bits >> 7) << 56;
}

static void unpack_bits(const uint8_t *bits, int64_t first, int64_t count, bool inverted,
                        char *bytes) {
    int64_t i = 0;
    for (; i < count && (first + i) % 8; i++) bytes[i] = (char)(bit_at(bits, first + i) ^ inverted);
    uint8_t flip = inverted ? UINT8_MAX : 0;
    for (const uint8_t *next = bits + (first + i) / 8; i + 8 <= count; i += 8) {
        uint64_t eight = spread_bits(*next++ ^ flip);
        memcpy(bytes + i, &eight, sizeof eight);
    }
    for (; i < count; i++) bytes[i] = (char)(bit_at(bits, first + i) ^ inverted);
}

static void write_nulls(size_t size, int64_t count, char *values, char *nulls) {
    if (values) memset(values, 0, (size_t)count * size);
    if (nulls) memset(nulls, 1, (size_t)count);
}

static void unpack_plain(const tsum_arrow_layout *layout, const arrow_array *array, int64_t first,
                         int64_t count, char *values, char *nulls) {
    size_t size = (size_t)tsum_type_size(layout->type);
    if (layout->is_null_type) {
        write_nulls(size, count, values, nulls);
        return;
    }
    if (values && layout->type == TRUESUM_BOOL)
        unpack_bits(array->buffers[ARROW_VALUES], array->offset + first, count, false, values);
    else if (values)
        memcpy(values, element_at(array, layout->type, first), (size_t)count * size);
    if (nulls && validity_of(array))
        unpack_bits(validity_of(array), array->offset + first, count, true, nulls);
    else if (nulls)
        memset(nulls, 0, (size_t)count);
}

/* The indices of a dictionary, or the ends of runs. */
typedef struct {
    const char *first;
    int64_t count;
    size_t size;
    uint64_t largest; /* bits beyond this are those of a negative number, or of none we can use */
} index_list;

static index_list indices_of(const arrow_array *array, truesum_type type) {
    size_t size = (size_t)tsum_type_size(type);
    bool is_signed = tsum_describe_type(type).family == TSUM_SIGNED;
    uint64_t largest = INT64_MAX;
    if (is_signed && size < sizeof largest) largest >>= 8 * (sizeof largest - size);
    return (index_list){element_at(array, type, 0), array->length, size, largest};
}

/* With a constant size, a copy is one instruction and not a call. */
static void copy_element(void *to, const void *from, size_t size) {
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8);
    }
}

/* -1 for one that can be no index. */
static int64_t index_at(const index_list *list, int64_t position) {
    uint64_t index = 0;
    copy_element(&index, list->first + (size_t)position * list->size, list->size);
    return index > list->largest ? -1 : (int64_t)index;
}

/* The first run that ends after `position`, or the number of runs. */
static int64_t run_at(const index_list *ends, int64_t position) {
    int64_t low = 0;
    for (int64_t high = ends->count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (index_at(ends, middle) > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool tsum_arrow_unpack(const tsum_arrow_layout *layout, const arrow_array *chunk, int64_t first,
                       int64_t count, char *values, char *nulls) {
    if (layout->encoding == TSUM_ARROW_PLAIN) {
        unpack_plain(layout, chunk, first, count, values, nulls);
        return true;
    }
    bool has_runs = layout->encoding == TSUM_ARROW_RUNS;
    size_t size = (size_t)tsum_type_size(layout->type);
    const arrow_array *entries = values_of(layout, chunk);
    const char *plain = entries->length && !is_packed(layout) && !validity_of(entries)
                            ? element_at(entries, layout->type, 0)
                            : NULL;
    index_list indices =
        indices_of(has_runs ? chunk->children[ARROW_RUN_ENDS] : chunk, layout->index_type);
    const uint8_t *validity = has_runs ? NULL : validity_of(chunk);
    int64_t entry = has_runs ? run_at(&indices, chunk->offset + first) : 0;
    for (int64_t i = 0; i < count; i++) {
        char *value = values ? values + (size_t)i * size : NULL;
        char *null = nulls ? nulls + i : NULL;
        int64_t position = chunk->offset + first + i;
        if (validity && !bit_at(validity, position)) { /* its index may be anything */
            write_nulls(size, 1, value, null);
            continue;
        }
        if (has_runs) {
            while (entry < indices.count && index_at(&indices, entry) <= position) entry++;
            if (entry == indices.count) return false;
        } else {
            entry = index_at(&indices, first + i);
        }
        if (entry < 0 || entry >= entries->length) return false;
        if (plain && value) {
            copy_element(value, plain + (size_t)entry * size, size);
            if (null) *null = 0;
        } else {
            unpack_plain(layout, entries, entry, 1, value, null);
        }
    }
    return true;
}
