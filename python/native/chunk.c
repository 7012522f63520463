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
          has_buffers(chunk->children[ARROW_RUN_ENDS])))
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

const char *tsum_arrow_values(const tsum_arrow_layout *layout, const arrow_array *chunk) {
    bool is_packed = layout->type == TRUESUM_BOOL || layout->is_null_type;
    if (is_packed || layout->encoding != TSUM_ARROW_PLAIN) return NULL;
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

/* Negative if it is, or if it is too large to be an index. */
static int64_t index_at(const arrow_array *array, truesum_type type, int64_t position) {
    const uint8_t *bytes = (const uint8_t *)element_at(array, type, position);
    int size = tsum_type_size(type);
    if (tsum_describe_type(type).family == TSUM_SIGNED && bytes[size - 1] > INT8_MAX) return -1;
    uint64_t index = 0;
    for (int i = 0; i < size; i++) index |= (uint64_t)bytes[i] << (8 * i);
    return (int64_t)index;
}

/* The first run that ends after `position`, or the number of runs. */
static int64_t run_at(const arrow_array *ends, truesum_type type, int64_t position) {
    int64_t low = 0;
    for (int64_t high = ends->length; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (index_at(ends, type, middle) > position)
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
    size_t size = (size_t)tsum_type_size(layout->type);
    const arrow_array *entries = values_of(layout, chunk);
    const arrow_array *ends =
        layout->encoding == TSUM_ARROW_RUNS ? chunk->children[ARROW_RUN_ENDS] : NULL;
    const uint8_t *validity = ends ? NULL : validity_of(chunk);
    int64_t entry = ends ? run_at(ends, layout->index_type, chunk->offset + first) : 0;
    for (int64_t i = 0; i < count; i++) {
        char *value = values ? values + (size_t)i * size : NULL;
        char *null = nulls ? nulls + i : NULL;
        int64_t position = chunk->offset + first + i;
        if (validity && !bit_at(validity, position)) { /* its index may be anything */
            write_nulls(size, 1, value, null);
            continue;
        }
        if (ends) {
            while (entry < ends->length && index_at(ends, layout->index_type, entry) <= position)
                entry++;
            if (entry == ends->length) return false;
        } else {
            entry = index_at(chunk, layout->index_type, first + i);
        }
        if (entry < 0 || entry >= entries->length) return false;
        unpack_plain(layout, entries, entry, 1, value, null);
    }
    return true;
}
