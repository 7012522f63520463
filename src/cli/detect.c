/* Tells the formats apart, and names those that cannot be read. */
#include <string.h>
#include <strings.h>

#include "cli/message.h"
#include "cli/readers.h"

typedef struct {
    const char *magic;
    size_t size;
    const char *extension;
    const char *advice;
} foreign_format;

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const foreign_format FOREIGN[] = {
    {MAGIC("\x1f\x8b"), ".gz", "compressed with gzip; pipe it through zcat"},
    {MAGIC("BZh91AY&SY"), ".bz2", "compressed with bzip2; pipe it through bzcat"},
    {MAGIC("\xfd\x37zXZ"), ".xz", "compressed with xz; pipe it through xzcat"},
    {MAGIC("\x28\xb5\x2f\xfd"), ".zst", "compressed with zstd; pipe it through zstdcat"},
    {MAGIC("\x04\x22\x4d\x18"), ".lz4", "compressed with lz4; pipe it through lz4cat"},
    {MAGIC("PK\x03\x04"), ".npz",
     "a zip archive, as compressed files, .npz and .xlsx are; pipe one member through unzip -p, "
     "or save a spreadsheet as CSV"},
    {MAGIC("\xd0\xcf\x11\xe0"), ".xls", "an Office document; save it as CSV"},
    {MAGIC("PAR1\x15"), ".parquet", "a Parquet file; save the column as .npy or CSV"},
    {MAGIC("\x89HDF"), ".h5", "an HDF5 file; save the data set as .npy"},
    {MAGIC("%PDF-"), ".pdf", "a PDF document; save the table as CSV"},
};

static bool has_extension(const char *name, const char *extension) {
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static bool is_foreign(const tsum_input *input, const foreign_format *format) {
    if (tsum_input_starts_with(input, format->magic, format->size)) return true;
    /* The fourth byte of bzip2's magic is the level of compression. */
    return format->magic[0] == 'B' && input->head_size >= format->size &&
           tsum_input_starts_with(input, format->magic, 3) &&
           memcmp(input->head + 4, format->magic + 4, format->size - 4) == 0;
}

static bool check_not_foreign(const tsum_input *input, bool raw) {
    for (size_t i = 0; i < sizeof FOREIGN / sizeof *FOREIGN; i++) {
        /* Bare elements can start with any bytes, so there the name must agree. */
        if (is_foreign(input, &FOREIGN[i]) &&
            (!raw || has_extension(input->name, FOREIGN[i].extension)))
            return TSUM_REFUSE("%s: the file is %s", input->name, FOREIGN[i].advice);
    }
    return true;
}

/* To ignore one of these would sum more than was asked for. */
static bool check_no_text_options(const tsum_input *input, const tsum_settings *settings) {
    if (!settings->column && !settings->skip_lines && settings->header != TSUM_HEADER_PRESENT)
        return true;
    return TSUM_MISUSE("%s: -c, --skip and --header are for text; a binary file is summed whole",
                       input->name);
}

bool tsum_read_any(tsum_input *input, const tsum_settings *settings, tsum_subtotal *total) {
    if (tsum_input_starts_with(input, MAGIC(TSUM_SAVED_MAGIC)))
        return tsum_read_saved(input, settings, total);
    if (tsum_input_starts_with(input, MAGIC(TSUM_NPY_MAGIC))) {
        if (settings->raw)
            return TSUM_MISUSE("%s: a .npy file states its own type; leave out --raw", input->name);
        return check_no_text_options(input, settings) && tsum_read_npy(input, settings, total);
    }
    if (!check_not_foreign(input, settings->raw != 0)) return false;
    if (settings->raw)
        return check_no_text_options(input, settings) && tsum_read_raw(input, settings, total);
    if (has_extension(input->name, ".npy"))
        return TSUM_REFUSE("%s: the file is truncated, or not a .npy file: it lacks the magic "
                           "string; for bare binary numbers, give --raw TYPE",
                           input->name);
    return tsum_read_text(input, settings, total);
}
