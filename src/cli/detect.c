/* Tells the formats apart, and names those that cannot be read. */
#include <string.h>
#include <strings.h>

#include "cli/message.h"
#include "cli/readers.h"
#include "cli/unpack.h"

#define GZIP_MAGIC "\x1f\x8b"

typedef struct {
    const char *magic;
    const char *extension;
    const char *advice;
} foreign_format;

static const foreign_format FOREIGN[] = {
    {GZIP_MAGIC, ".gz", "compressed twice with gzip; pipe it through zcat"},
    {"BZh?1AY&SY", ".bz2", "compressed with bzip2; pipe it through bzcat"},
    {"\xfd\x37zXZ", ".xz", "compressed with xz; pipe it through xzcat"},
    {"\x28\xb5\x2f\xfd", ".zst", "compressed with zstd; pipe it through zstdcat"},
    {"\x04\x22\x4d\x18", ".lz4", "compressed with lz4; pipe it through lz4cat"},
    {"\xd0\xcf\x11\xe0", ".xls", "an Office document; save it as CSV"},
    {"PAR1\x15", ".parquet", "a Parquet file; save the column as .npy or CSV"},
    {"\x89HDF", ".h5", "an HDF5 file; save the data set as .npy"},
    {"%PDF-", ".pdf", "a PDF document; save the table as CSV"},
};

/* A last .gz is passed over, unless it is the one that is asked about. */
static bool has_extension(const char *name, const char *extension) {
    const char *last = strrchr(name, '.');
    if (!last || strcasecmp(last, extension) == 0) return last != NULL;
    size_t size = strlen(extension);
    return strcasecmp(last, ".gz") == 0 && (size_t)(last - name) >= size &&
           strncasecmp(last - size, extension, size) == 0;
}

/* Under --raw the numbers may start with any bytes, so the extension must match too. */
static bool is_format(const tsum_input *input, const char *magic, const char *extension, bool raw) {
    return tsum_input_starts_with(input, magic) && (!raw || has_extension(input->name, extension));
}

static bool check_not_foreign(const tsum_input *input, bool raw) {
    for (size_t i = 0; i < sizeof FOREIGN / sizeof *FOREIGN; i++)
        if (is_format(input, FOREIGN[i].magic, FOREIGN[i].extension, raw))
            return TSUM_REFUSE("the file is %s", FOREIGN[i].advice);
    return true;
}

/* A .safetensors file has no magic string, but starts with a 64-bit length and a brace. */
static bool starts_as_safetensors(const tsum_input *input) {
    return tsum_input_starts_with(input, "????????{") && memcmp(input->head + 4, "\0\0\0", 4) == 0;
}

static tsum_reader *find_array_reader(const tsum_input *input, bool raw) {
    if (tsum_input_starts_with(input, TSUM_NPY_MAGIC)) return tsum_read_npy;
    if (is_format(input, "PK\3\4", ".npz", raw) || is_format(input, "PK\5\6", ".npz", raw))
        return tsum_read_npz;
    if (has_extension(input->name, ".safetensors") || (!raw && starts_as_safetensors(input)))
        return tsum_read_safetensors;
    return NULL;
}

bool tsum_holds_arrays(const tsum_input *input) { return find_array_reader(input, false) != NULL; }

/* To ignore one of these would give another result than was asked for. */
static bool check_no_text_options(const tsum_settings *settings) {
    const char *option = settings->key.text                        ? "--by"
                         : settings->skip_lines                    ? "--skip"
                         : settings->footer_lines                  ? "--skip-last"
                         : settings->header == TSUM_HEADER_PRESENT ? "--header"
                         : settings->missing_mark_count            ? "--na"
                         : settings->strip_flags                   ? "--strip-flags"
                                                                   : NULL;
    return !option || TSUM_MISUSE("%s is for text, and this file is binary", option);
}

static bool read_unpacked(tsum_input *input, tsum_ledger *ledger) {
    const tsum_settings *settings = ledger->settings;
    bool raw = settings->raw != 0;
    if (tsum_input_starts_with(input, TSUM_SAVED_MAGIC)) return tsum_read_saved(input, ledger);
    tsum_reader *reader = find_array_reader(input, raw);
    if (reader && raw) return TSUM_MISUSE("the file states its own type; leave out --raw");
    if (reader) return check_no_text_options(settings) && reader(input, ledger);
    /* What gzip held under --raw is the numbers, whatever they start with. */
    if (!(raw && input->fd < 0) && !check_not_foreign(input, raw)) return false;
    if (raw) return check_no_text_options(settings) && tsum_read_raw(input, ledger);
    if (has_extension(input->name, ".npy") || has_extension(input->name, ".npz"))
        return TSUM_REFUSE("the file is truncated, or not a .npy or .npz file: it lacks the magic "
                           "string; for bare binary numbers, give --raw TYPE");
    return tsum_read_text(input, ledger);
}

bool tsum_read_any(tsum_input *input, tsum_ledger *ledger) {
    /* The length of a .safetensors header may spell gzip's magic. */
    if (!is_format(input, GZIP_MAGIC, ".gz", ledger->settings->raw) || starts_as_safetensors(input))
        return read_unpacked(input, ledger);
    tsum_input contents;
    bool ok = tsum_unpack_gzip(input, &contents) && read_unpacked(&contents, ledger);
    tsum_input_close(&contents);
    return ok;
}
