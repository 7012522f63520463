/* Tells the formats apart, and names those that cannot be read. */
#include <string.h>
#include <strings.h>

#include "cli/message.h"
#include "cli/readers.h"

typedef struct {
    const char *magic;
    const char *extension;
    const char *advice;
} foreign_format;

static const foreign_format FOREIGN[] = {
    {"\x1f\x8b", ".gz", "compressed with gzip; pipe it through zcat"},
    {"BZh?1AY&SY", ".bz2", "compressed with bzip2; pipe it through bzcat"},
    {"\xfd\x37zXZ", ".xz", "compressed with xz; pipe it through xzcat"},
    {"\x28\xb5\x2f\xfd", ".zst", "compressed with zstd; pipe it through zstdcat"},
    {"\x04\x22\x4d\x18", ".lz4", "compressed with lz4; pipe it through lz4cat"},
    {"PK\x03\x04", ".npz",
     "a zip archive, as compressed files, .npz and .xlsx are; pipe one member through unzip -p, "
     "or save a spreadsheet as CSV"},
    {"\xd0\xcf\x11\xe0", ".xls", "an Office document; save it as CSV"},
    {"PAR1\x15", ".parquet", "a Parquet file; save the column as .npy or CSV"},
    {"\x89HDF", ".h5", "an HDF5 file; save the data set as .npy"},
    {"%PDF-", ".pdf", "a PDF document; save the table as CSV"},
};

static bool has_extension(const char *name, const char *extension) {
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static bool check_not_foreign(const tsum_input *input, bool raw) {
    for (size_t i = 0; i < sizeof FOREIGN / sizeof *FOREIGN; i++) {
        /* Under --raw the numbers may start with any bytes, so the extension must match too. */
        if (tsum_input_starts_with(input, FOREIGN[i].magic) &&
            (!raw || has_extension(input->name, FOREIGN[i].extension)))
            return TSUM_REFUSE("the file is %s", FOREIGN[i].advice);
    }
    return true;
}

/* To ignore one of these would sum more than was asked for. */
static bool check_no_text_options(const tsum_settings *settings) {
    if (!settings->column && !settings->skip_lines && settings->header != TSUM_HEADER_PRESENT)
        return true;
    return TSUM_MISUSE("-c, --skip and --header are for text; a binary file is summed whole");
}

bool tsum_read_any(tsum_input *input, const tsum_settings *settings, tsum_subtotal *total) {
    if (tsum_input_starts_with(input, TSUM_SAVED_MAGIC))
        return tsum_read_saved(input, settings, total);
    if (tsum_input_starts_with(input, TSUM_NPY_MAGIC)) {
        if (settings->raw) return TSUM_MISUSE("a .npy file states its own type; leave out --raw");
        return check_no_text_options(settings) && tsum_read_npy(input, settings, total);
    }
    if (!check_not_foreign(input, settings->raw != 0)) return false;
    tsum_binary_run raw = {settings->raw, settings->raw_big_endian, -1};
    if (raw.type)
        return check_no_text_options(settings) && tsum_sum_elements(input, raw, settings, total);
    if (has_extension(input->name, ".npy"))
        return TSUM_REFUSE("the file is truncated, or not a .npy file: it lacks the magic string; "
                           "for bare binary numbers, give --raw TYPE");
    return tsum_read_text(input, settings, total);
}
