#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "api/private.h"
#include "cli/message.h"
#include "cli/text/characters.h"

enum {
    MEAN = UCHAR_MAX + 1,
    NORM,
    SKIP_NAN,
    DTYPE,
    HEX,
    JSON,
    SAVE,
    ENCODING,
    SKIP,
    HEADER,
    NO_HEADER,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    TOTALS,
    PARSE,
    RAW,
    DEVICE,
    THREADS,
    VERSION
};

static const struct option OPTIONS[] = {
    {"mean", no_argument, NULL, MEAN},
    {"norm", no_argument, NULL, NORM},
    {"skip-nan", no_argument, NULL, SKIP_NAN},
    {"dtype", required_argument, NULL, DTYPE},
    {"hex", no_argument, NULL, HEX},
    {"json", no_argument, NULL, JSON},
    {"save", required_argument, NULL, SAVE},
    {"column", required_argument, NULL, 'c'},
    {"delimiter", required_argument, NULL, 'd'},
    {"encoding", required_argument, NULL, ENCODING},
    {"skip", required_argument, NULL, SKIP},
    {"header", no_argument, NULL, HEADER},
    {"no-header", no_argument, NULL, NO_HEADER},
    {"decimal-comma", no_argument, NULL, DECIMAL_COMMA},
    {"decimal-point", no_argument, NULL, DECIMAL_POINT},
    {"totals", required_argument, NULL, TOTALS},
    {"parse", required_argument, NULL, PARSE},
    {"raw", required_argument, NULL, RAW},
    {"device", required_argument, NULL, DEVICE},
    {"threads", required_argument, NULL, THREADS},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {NULL, 0, NULL, 0},
};

/* Takes NumPy's name, such as float32, or its short form: f32, and bf16 for bfloat16. */
static bool find_type(const char *text, size_t length, truesum_type *type) {
    for (*type = TRUESUM_BOOL; *type < TSUM_TYPE_END; (*type)++) {
        const char *name = tsum_type_name(*type);
        char brief[16];
        (void)snprintf(brief, sizeof brief, "%.*s%s", *name == 'b' ? 2 : 1, name,
                       name + strcspn(name, "0123456789"));
        tsum_string given = {text, text + length};
        if (*type != TRUESUM_ACC &&
            (tsum_spells(given, tsum_span_of(name), true) ||
             (*type != TRUESUM_BOOL && tsum_spells(given, tsum_span_of(brief), true))))
            return true;
    }
    return false;
}

static bool set_raw(tsum_settings *settings, const char *text) {
    size_t length = strlen(text);
    const char *suffix = length > 2 ? text + length - 2 : "";
    settings->raw_big_endian = strcasecmp(suffix, "be") == 0;
    if (settings->raw_big_endian || strcasecmp(suffix, "le") == 0) length -= 2;
    return find_type(text, length, &settings->raw) ||
           TSUM_MISUSE("--raw takes f16, bf16, f32, f64, c64, c128, i8 to i64, u8 to u64 or bool, "
                       "with 'be' after it for big-endian, not '%s'",
                       text);
}

static bool set_dtype(tsum_settings *settings, const char *text) {
    return (find_type(text, strlen(text), &settings->dtype) && settings->dtype != TRUESUM_BOOL) ||
           TSUM_MISUSE("--dtype takes f16, bf16, f32, f64, c64, c128, i8 to i64 or u8 to u64, "
                       "not '%s'",
                       text);
}

static bool set_parse(tsum_settings *settings, const char *text) {
    return (find_type(text, strlen(text), &settings->parse) &&
            (settings->parse == TRUESUM_F32 || settings->parse == TRUESUM_F64)) ||
           TSUM_MISUSE("--parse takes f32 or f64, not '%s'", text);
}

static bool read_count(const char *text, int64_t most, int64_t *count) {
    if (*text < '0' || *text > '9') return false;
    char *end = NULL;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (*end || errno || value > most) return false;
    *count = value;
    return true;
}

static bool set_threads(tsum_settings *settings, const char *text) {
    int64_t threads = 0;
    if (!read_count(text, INT_MAX, &threads))
        return TSUM_MISUSE("--threads takes a count, not '%s'", text);
    settings->threads = (int)threads;
    return true;
}

static bool set_device(tsum_settings *settings, const char *text) {
    static const char prefix[] = "cuda:";
    int64_t index = 0;
    settings->cuda =
        strcmp(text, "cuda") == 0 || (strncmp(text, prefix, strlen(prefix)) == 0 &&
                                      read_count(text + strlen(prefix), INT_MAX, &index));
    settings->cuda_device = (int)index;
    return settings->cuda || strcmp(text, "cpu") == 0 ||
           TSUM_MISUSE("--device takes cpu, cuda or cuda:N, not '%s'", text);
}

static bool set_column(tsum_settings *settings, const char *text) {
    if (settings->column) return TSUM_MISUSE("-c was given twice; a run sums one column");
    settings->column = text;
    bool numbered = read_count(text, INT64_MAX, &settings->column_number);
    if (!*text || (numbered && settings->column_number == 0))
        return TSUM_MISUSE("-c takes a column's name, or its number from 1, not '%s'", text);
    return true;
}

static bool set_delimiter(tsum_settings *settings, const char *text) {
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0) text = "\t";
    if (strcmp(text, "space") == 0) text = " ";
    if (strlen(text) != 1 || (unsigned char)*text > SCHAR_MAX || strchr("0123456789\"\r\n", *text))
        return TSUM_MISUSE("-d takes 'tab', 'space', or one ASCII character that is not a digit, "
                           "a quote or a line end, not '%s'",
                           text);
    settings->delimiter = *text;
    return true;
}

static bool set_totals(tsum_settings *settings, const char *text) {
    bool skip = strcmp(text, "skip") == 0;
    settings->totals = skip ? TSUM_TOTALS_SKIP : TSUM_TOTALS_ADD;
    return skip || strcmp(text, "add") == 0 ||
           TSUM_MISUSE("--totals takes skip or add, not '%s'", text);
}

static bool set_op(tsum_settings *settings, truesum_op op) {
    if (settings->op != TRUESUM_SUM && settings->op != op)
        return TSUM_MISUSE("choose one of --mean and --norm");
    settings->op = op;
    return true;
}

static bool set_header(tsum_settings *settings, tsum_header_choice header) {
    if (settings->header && settings->header != header)
        return TSUM_MISUSE("choose one of --header and --no-header");
    settings->header = header;
    return true;
}

static bool set_decimal_mark(tsum_settings *settings, char mark) {
    if (settings->decimal_mark && settings->decimal_mark != mark)
        return TSUM_MISUSE("choose one of --decimal-comma and --decimal-point");
    settings->decimal_mark = mark;
    return true;
}

static bool apply(tsum_settings *settings, int option, const char *text) {
    switch (option) {
    case MEAN: return set_op(settings, TRUESUM_MEAN);
    case NORM: return set_op(settings, TRUESUM_NORM);
    case DTYPE: return set_dtype(settings, text);
    case 'c': return set_column(settings, text);
    case 'd': return set_delimiter(settings, text);
    case ENCODING:
        /* To iconv, no name means the locale's, and //IGNORE means to drop bad bytes. */
        settings->encoding = text;
        return (*text && !strchr(text, '/')) ||
               TSUM_MISUSE("--encoding takes a name such as shift_jis, not '%s'", text);
    case SKIP:
        return read_count(text, INT64_MAX, &settings->skip_lines) ||
               TSUM_MISUSE("--skip takes a count of lines, not '%s'", text);
    case HEADER: return set_header(settings, TSUM_HEADER_PRESENT);
    case NO_HEADER: return set_header(settings, TSUM_HEADER_ABSENT);
    case DECIMAL_COMMA: return set_decimal_mark(settings, ',');
    case DECIMAL_POINT: return set_decimal_mark(settings, '.');
    case TOTALS: return set_totals(settings, text);
    case PARSE: return set_parse(settings, text);
    case RAW: return set_raw(settings, text);
    case DEVICE: return set_device(settings, text);
    case THREADS: return set_threads(settings, text);
    case SKIP_NAN: settings->skip_nan = true; break;
    case HEX: settings->hex = true; break;
    case JSON: settings->json = true; break;
    case SAVE: settings->save = text; break;
    case VERSION: settings->version = true; break;
    default: settings->help = true;
    }
    return true;
}

static bool check_combination(const tsum_settings *settings) {
    if (tsum_column_name(settings) && settings->header == TSUM_HEADER_ABSENT)
        return TSUM_MISUSE("with --no-header, -c takes a column's number, not a name");
    if (settings->raw && settings->parse)
        return TSUM_MISUSE("--parse is for text, and --raw says that the input is binary");
    if (tsum_is_integer(settings->dtype) && (settings->op != TRUESUM_SUM || settings->hex))
        return TSUM_MISUSE("--mean, --norm and --hex give a float; --dtype %s is not one",
                           tsum_type_name(settings->dtype));
    if (settings->save && !*settings->save) return TSUM_MISUSE("--save needs a file name");
    if (settings->save && settings->json && strcmp(settings->save, "-") == 0)
        return TSUM_MISUSE("--save - and --json cannot share standard output");
    return true;
}

bool tsum_parse_arguments(int argc, char **argv, tsum_settings *settings) {
    static char *const standard_input[] = {"-"};
    *settings = (tsum_settings){.op = TRUESUM_SUM, .files = standard_input, .file_count = 1};
    for (int option; (option = getopt_long(argc, argv, ":c:d:h", OPTIONS, NULL)) != -1;) {
        if (option == ':') return TSUM_MISUSE("%s needs a value; see --help", argv[optind - 1]);
        if (option == '?' && optopt > 0 && optopt < MEAN)
            return TSUM_MISUSE("unknown option -%c; see --help", optopt);
        if (option == '?') return TSUM_MISUSE("%s is not an option; see --help", argv[optind - 1]);
        if (!apply(settings, option, optarg)) return false;
    }
    if (optind < argc) {
        settings->files = argv + optind;
        settings->file_count = argc - optind;
    }
    return check_combination(settings);
}
