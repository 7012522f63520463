/* NumPy's .npz format: a zip archive of .npy files. The archive's directory is at its end. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/readers.h"
#include "cli/unpack.h"

/* The sizes of the archive's records, less their names and comments. */
enum { END_BYTES = 22, LOCATOR_BYTES = 20, END64_BYTES = 56, ENTRY_BYTES = 46, LOCAL_BYTES = 30 };
enum { STORED = 0, DEFLATED = 8, ENCRYPTED = 1, ZIP64_EXTRA = 1 };

typedef struct {
    int64_t start;
    int64_t size;
    int64_t count;
} directory;

typedef struct {
    tsum_string file_name;
    int64_t start;
    tsum_packing packing;
} member;

/* A little-endian field. One of 2^62 or more reads as that, so that adding two cannot overflow. */
static int64_t number_at(const char *record, int offset, int size) {
    uint64_t bits = tsum_load_bits(record + offset, size);
    return bits >> 62 ? (INT64_C(1) << 62) - 1 : (int64_t)bits;
}

static bool refuse_damage(const char *what) {
    return TSUM_REFUSE("the .npz file or zip archive is truncated or damaged: %s", what);
}

static bool read_at(tsum_input *input, int64_t position, void *buffer, int64_t size) {
    if (position > input->size - size) return refuse_damage("an offset passes its end");
    return tsum_input_seek(input, position) && tsum_input_read_header(input, buffer, (size_t)size);
}

/* `tail` is the last bytes of the input. A comment of up to 65,535 bytes follows the record. */
static const char *find_end_record(tsum_string tail) {
    for (int64_t at = (int64_t)tsum_span_size(tail) - END_BYTES; at >= 0; at--) {
        const char *record = tail.begin + at;
        if (memcmp(record, "PK\5\6", 4) == 0 &&
            number_at(record, 20, 2) == tail.end - record - END_BYTES)
            return record;
    }
    return NULL;
}

static bool find_directory(tsum_input *input, directory *found) {
    char tail[END64_BYTES + LOCATOR_BYTES + END_BYTES + UINT16_MAX];
    int64_t size = tsum_min(input->size, sizeof tail);
    if (!read_at(input, input->size - size, tail, size)) return false;
    const char *record = find_end_record((tsum_string){tail, tail + size});
    if (!record) return refuse_damage("it does not end with a directory");
    *found =
        (directory){number_at(record, 16, 4), number_at(record, 12, 4), number_at(record, 10, 2)};
    if (record - tail >= END64_BYTES + LOCATOR_BYTES &&
        memcmp(record - LOCATOR_BYTES, "PK\6\7", 4) == 0 &&
        memcmp(record - LOCATOR_BYTES - END64_BYTES, "PK\6\6", 4) == 0) {
        record -= LOCATOR_BYTES + END64_BYTES;
        *found = (directory){number_at(record, 48, 8), number_at(record, 40, 8),
                             number_at(record, 32, 8)};
    }
    if (found->start + found->size != input->size - (tail + size - record))
        return refuse_damage("its directory is not where it says");
    if (found->count > found->size / ENTRY_BYTES)
        return refuse_damage("its directory is too short for its members");
    return found->size <= TSUM_MAX_INDEX_BYTES ||
           TSUM_REFUSE("the archive's directory takes %" PRId64 " bytes, and the limit is %d",
                       found->size, TSUM_MAX_INDEX_BYTES);
}

/* Numbers that 32 bits cannot hold are among the entry's extra fields, in this order. */
static void read_wide_numbers(tsum_string extras, member *entry) {
    int64_t *numbers[] = {&entry->packing.size, &entry->packing.packed_size, &entry->start};
    while (tsum_span_size(extras) >= 4) {
        const char *at = extras.begin + 4;
        const char *end = at + tsum_min(number_at(extras.begin, 2, 2), extras.end - at);
        for (int i = 0; number_at(extras.begin, 0, 2) == ZIP64_EXTRA && i < 3; i++) {
            if (*numbers[i] != UINT32_MAX || end - at < 8) continue;
            *numbers[i] = number_at(at, 0, 8);
            at += 8;
        }
        extras.begin = end;
    }
}

/* The file's name less ".npy", or all of it if it has no such end. */
static tsum_string array_name(const member *entry) {
    static const char suffix[] = ".npy";
    tsum_string name = entry->file_name;
    size_t size = strlen(suffix);
    if (tsum_span_size(name) >= size && memcmp(name.end - size, suffix, size) == 0)
        name.end -= size;
    return name;
}

static bool take_entry(tsum_string *rest, member *entry) {
    const char *record = rest->begin;
    if (tsum_span_size(*rest) < ENTRY_BYTES || memcmp(record, "PK\1\2", 4) != 0)
        return refuse_damage("its directory lacks a member");
    int64_t name_size = number_at(record, 28, 2);
    int64_t extra_size = number_at(record, 30, 2);
    int64_t size = ENTRY_BYTES + name_size + extra_size + number_at(record, 32, 2);
    if (size > rest->end - record) return refuse_damage("its directory ends within a member");
    rest->begin += size;
    const char *extras = record + ENTRY_BYTES + name_size;
    int64_t method = number_at(record, 10, 2);
    *entry = (member){{record + ENTRY_BYTES, extras},
                      number_at(record, 42, 4),
                      {method == DEFLATED, number_at(record, 20, 4), number_at(record, 24, 4),
                       (uint32_t)number_at(record, 16, 4)}};
    read_wide_numbers((tsum_string){extras, extras + extra_size}, entry);

    tsum_quoted name = tsum_quote(entry->file_name);
    if (array_name(entry).end == extras)
        return TSUM_REFUSE("the file is a zip archive, but not a .npz one, since it holds %s; pipe "
                           "one member through unzip -p, or save a spreadsheet as CSV",
                           name.text);
    if (number_at(record, 8, 2) & ENCRYPTED) return TSUM_REFUSE("%s is encrypted", name.text);
    return method == STORED || method == DEFLATED ||
           TSUM_REFUSE("%s is compressed by zip's method %" PRId64 ", and only deflate can be read",
                       name.text, method);
}

/* Members that shared their bytes could make a small file take for ever. */
static bool list_members(tsum_string rest, directory place, member *members) {
    tsum_names names = {.count = 0};
    int64_t room = place.start;
    bool ok = true;
    for (int i = 0; ok && i < place.count; i++) {
        member *entry = &members[i];
        ok = take_entry(&rest, entry) &&
             (tsum_names_add(&names, entry->file_name) == i ||
              TSUM_REFUSE("the archive lists %s twice", tsum_quote(entry->file_name).text));
        room -=
            LOCAL_BYTES + (int64_t)tsum_span_size(entry->file_name) + entry->packing.packed_size;
        ok = ok && (room >= 0 || refuse_damage("its members are larger than it is"));
    }
    tsum_names_free(&names);
    return ok && (tsum_is_empty(rest) || refuse_damage("its directory has uncounted members"));
}

/* A member's bytes follow a header of its own, which repeats its name. */
static bool move_to_data(tsum_input *input, const member *entry, int64_t end) {
    char local[LOCAL_BYTES + UINT16_MAX];
    int64_t size = LOCAL_BYTES + (int64_t)tsum_span_size(entry->file_name);
    if (!read_at(input, entry->start, local, size)) return false;
    if (memcmp(local, "PK\3\4", 4) != 0 || LOCAL_BYTES + number_at(local, 26, 2) != size ||
        !tsum_is_same((tsum_string){local + LOCAL_BYTES, local + size}, entry->file_name))
        return refuse_damage("the member is not where the directory says");
    int64_t start = entry->start + size + number_at(local, 28, 2);
    return entry->packing.packed_size <= end - start
               ? tsum_input_seek(input, start)
               : refuse_damage("the member runs into the directory");
}

/* Whether -c may name a field of the array, as ARRAY.FIELD. */
static bool may_want_field(const tsum_settings *settings, tsum_string name) {
    size_t size = tsum_span_size(name);
    for (int i = 0; i < settings->column_count; i++) {
        const char *wanted = settings->columns[i].text;
        if (strlen(wanted) > size && wanted[size] == '.' && memcmp(wanted, name.begin, size) == 0)
            return true;
    }
    return false;
}

static bool read_member(tsum_input *input, const member *entry, int64_t end, tsum_ledger *ledger) {
    tsum_string name = array_name(entry);
    if (ledger->settings->column_count && !may_want_field(ledger->settings, name) &&
        !tsum_ledger_wants(ledger, name))
        return true;
    tsum_quoted part = tsum_quote(name);
    tsum_set_part(&part);
    if (!move_to_data(input, entry, end)) return false;
    tsum_input contents;
    bool ok = tsum_unpack_member(input, entry->packing, &contents) &&
              tsum_read_npy_member(&contents, name, ledger);
    tsum_input_close(&contents);
    tsum_set_part(NULL);
    return ok;
}

bool tsum_read_npz(tsum_input *input, tsum_ledger *ledger) {
    directory place;
    if (!tsum_input_make_seekable(input) || !find_directory(input, &place)) return false;
    tsum_ledger_expect_arrays(ledger);
    char *entries = tsum_allocate((size_t)place.size + 1, 1);
    member *members = tsum_allocate((size_t)place.count + 1, sizeof *members);
    bool ok = read_at(input, place.start, entries, place.size) &&
              list_members((tsum_string){entries, entries + place.size}, place, members);
    for (int i = 0; ok && i < place.count; i++)
        ok = read_member(input, &members[i], place.start, ledger);
    free(members);
    free(entries);
    return ok;
}
