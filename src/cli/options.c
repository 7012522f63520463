#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/buffer.h"
#include "cli/message.h"

enum { FOR_SUM = 1 << TSUM_SUM_FILES, FOR_BENCH = 1 << TSUM_BENCH, FOR_ALL = -1 };

/* Each option, the commands that have it, and what values it takes, in a refusal's words. */
/* clang-format off */
#define OPTIONS(ROW)                                                                               \
    ROW(MEAN,          "mean",          FOR_SUM, NULL)                                             \
    ROW(NORM,          "norm",          FOR_SUM, NULL)                                             \
    ROW(VAR,           "var",           FOR_SUM, NULL)                                             \
    ROW(STD,           "std",           FOR_SUM, NULL)                                             \
    ROW(CORRECTION,    "correction",    FOR_SUM, "a whole number, 0 or more")                      \
    ROW(SKIP_NAN,      "skip-nan",      FOR_SUM, NULL)                                             \
    ROW(DTYPE,         "dtype",         FOR_SUM, "f16, bf16, f32, f64, c64, c128, i8 to i64 or "   \
                                                 "u8 to u64")                                      \
    ROW(HEX,           "hex",           FOR_SUM, NULL)                                             \
    ROW(SAVE,          "save",          FOR_SUM, "a file name")                                    \
    ROW(COLUMN,        "column",        FOR_SUM, "a column's name, or its number from 1")          \
    ROW(BY,            "by",            FOR_SUM, "a column's name, or its number from 1")          \
    ROW(DELIMITER,     "delimiter",     FOR_SUM, "'tab', 'space', or one ASCII character that is " \
                                                 "not a digit, a quote or a line end")             \
    ROW(ENCODING,      "encoding",      FOR_SUM, "a name such as shift_jis")                       \
    ROW(SKIP,          "skip",          FOR_SUM, "a count of lines")                               \
    ROW(SKIP_LAST,     "skip-last",     FOR_SUM, "a count of lines")                               \
    ROW(NA,            "na",            FOR_SUM, "the text of a cell")                             \
    ROW(STRIP_FLAGS,   "strip-flags",   FOR_SUM, NULL)                                             \
    ROW(HEADER,        "header",        FOR_SUM, NULL)                                             \
    ROW(NO_HEADER,     "no-header",     FOR_SUM, NULL)                                             \
    ROW(DECIMAL_COMMA, "decimal-comma", FOR_SUM, NULL)                                             \
    ROW(DECIMAL_POINT, "decimal-point", FOR_SUM, NULL)                                             \
    ROW(TOTALS,        "totals",        FOR_SUM, "skip or add")                                    \
    ROW(PARSE,         "parse",         FOR_SUM, "f32 or f64")                                     \
    ROW(RAW,           "raw",           FOR_SUM, "f16, bf16, f32, f64, c64, c128, i8 to i64, u8 "  \
                                                 "to u64 or bool, with 'be' after it for "         \
                                                 "big-endian")                                     \
    ROW(THREADS,       "threads",       FOR_SUM, "a count")                                        \
    ROW(VERSION,       "version",       FOR_SUM, NULL)                                             \
    ROW(JSON,          "json",          FOR_SUM | FOR_BENCH, NULL)                                 \
    ROW(DEVICE,        "device",        FOR_SUM | FOR_BENCH, "cpu, cuda or cuda:N")                \
    ROW(SIZES,         "sizes",         FOR_BENCH, "up to 64 positive counts, such as 4096,1e6")   \
    ROW(DATA,          "data",          FOR_BENCH, "task, normal, lognormal, wide or cancel")      \
    ROW(CACHE,         "cache",         FOR_BENCH, "dirty, clean or warm")                         \
    ROW(ROUNDS,        "rounds",        FOR_BENCH, "1 to 1000")                                    \
    ROW(HELP,          "help",          FOR_ALL, NULL)
/* clang-format on */

#define NUMBER_ROW(id, ...) id,
#define DESCRIBE_ROW(id, ...) {__VA_ARGS__},
typedef enum { OPTIONS(NUMBER_ROW) OPTION_COUNT } option_id;
static const struct {
    const char *name;
    int commands;
    const char *takes;
} ROWS[] = {OPTIONS(DESCRIBE_ROW)};

/* A release took each of these for its option, and other options begin with it too. */
static const struct {
    const char *name;
    option_id id;
} ABBREVIATIONS[] = {{"c", COLUMN}, {"co", COLUMN}, {"skip-", SKIP_NAN}, {"v", VERSION}};

static const option_id RIVALS[][2] = {{MEAN, NORM},
                                      {MEAN, VAR},
                                      {MEAN, STD},
                                      {NORM, VAR},
                                      {NORM, STD},
                                      {VAR, STD},
                                      {SAVE, VAR},
                                      {SAVE, STD},
                                      {SAVE, BY},
                                      {HEADER, NO_HEADER},
                                      {DECIMAL_COMMA, DECIMAL_POINT}};

const char *const tsum_data_names[] = {"task", "normal", "lognormal", "wide", "cancel", NULL};
const char *const tsum_cache_names[] = {"dirty", "clean", "warm", NULL};

static bool find_name(const char *text, const char *const *names, unsigned *index) {
    for (*index = 0; names[*index]; ++*index)
        if (strcmp(text, names[*index]) == 0) return true;
    return false;
}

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
    return find_type(text, length, &settings->raw);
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

/* Takes 1e6 as well as 1000000, and moves past it. */
static bool take_positive_count(char **text, int64_t most, int64_t *count) {
    double value = strtod(*text, text);
    *count = value >= 1 && value <= (double)most ? (int64_t)value : 0;
    return *count && (double)*count == value;
}

static bool set_sizes(tsum_settings *settings, char *text) {
    const int64_t most = INT64_MAX >> (FLT_MANT_DIG + 1); /* that the true sum's bins hold */
    for (settings->size_count = 0; settings->size_count < TSUM_MAX_SIZES; text++) {
        if (!take_positive_count(&text, most, &settings->sizes[settings->size_count++])) break;
        if (*text != ',') return !*text;
    }
    return false;
}

static bool set_device(tsum_settings *settings, const char *text) {
    static const char prefix[] = "cuda:";
    int64_t index = 0;
    settings->cpu = strcmp(text, "cpu") == 0;
    settings->cuda =
        strcmp(text, "cuda") == 0 || (strncmp(text, prefix, strlen(prefix)) == 0 &&
                                      read_count(text + strlen(prefix), INT_MAX, &index));
    settings->cuda_device = (int)index;
    return settings->cuda || settings->cpu;
}

static bool set_delimiter(tsum_settings *settings, const char *text) {
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0) text = "\t";
    if (strcmp(text, "space") == 0) text = " ";
    settings->delimiter = *text;
    return strlen(text) == 1 && (unsigned char)*text <= SCHAR_MAX &&
           !strchr("0123456789\"\r\n", *text);
}

static bool set_choice(tsum_column_choice *choice, const char *text) {
    choice->text = text;
    return read_count(text, INT64_MAX, &choice->number) ? choice->number : *text;
}

static bool add_column(tsum_settings *settings, const char *text) {
    settings->columns =
        tsum_grow(settings->columns, settings->column_count, sizeof(tsum_column_choice));
    return set_choice(&settings->columns[settings->column_count++], text);
}

static void add_missing_mark(tsum_settings *settings, const char *text) {
    settings->missing_marks =
        tsum_grow(settings->missing_marks, settings->missing_mark_count, sizeof text);
    settings->missing_marks[settings->missing_mark_count++] = text;
}

/* False if the option does not take that value. */
static bool apply(tsum_settings *settings, option_id option, char *text) {
    switch (option) {
    case MEAN: settings->op = TSUM_OP_MEAN; break;
    case NORM: settings->op = TSUM_OP_NORM; break;
    case VAR: settings->op = TSUM_OP_VAR; break;
    case STD: settings->op = TSUM_OP_STD; break;
    case CORRECTION: return read_count(text, INT64_MAX, &settings->correction);
    case SKIP_NAN: settings->skip_nan = true; break;
    case DTYPE:
        return find_type(text, strlen(text), &settings->dtype) && settings->dtype != TRUESUM_BOOL;
    case HEX: settings->hex = true; break;
    case SAVE: settings->save = text; return *text;
    case COLUMN: return add_column(settings, text);
    case BY: return set_choice(&settings->key, text);
    case DELIMITER: return set_delimiter(settings, text);
    /* To iconv, no name means the locale's, and //IGNORE means to drop bad bytes. */
    case ENCODING: settings->encoding = text; return *text && !strchr(text, '/');
    case SKIP: return read_count(text, INT64_MAX, &settings->skip_lines);
    case SKIP_LAST: return read_count(text, INT64_MAX, &settings->footer_lines);
    case NA: add_missing_mark(settings, text); break;
    case STRIP_FLAGS: settings->strip_flags = true; break;
    case HEADER: settings->header = TSUM_HEADER_PRESENT; break;
    case NO_HEADER: settings->header = TSUM_HEADER_ABSENT; break;
    case DECIMAL_COMMA: settings->decimal_mark = ','; break;
    case DECIMAL_POINT: settings->decimal_mark = '.'; break;
    case TOTALS:
        settings->totals = strcmp(text, "skip") == 0 ? TSUM_TOTALS_SKIP : TSUM_TOTALS_ADD;
        return settings->totals == TSUM_TOTALS_SKIP || strcmp(text, "add") == 0;
    case PARSE:
        return find_type(text, strlen(text), &settings->parse) &&
               (settings->parse == TRUESUM_F32 || settings->parse == TRUESUM_F64);
    case RAW: return set_raw(settings, text);
    case THREADS: return read_count(text, INT_MAX, &settings->threads);
    case VERSION: settings->version = true; break;
    case JSON: settings->json = true; break;
    case DEVICE: return set_device(settings, text);
    case SIZES: return set_sizes(settings, text);
    case DATA: return find_name(text, tsum_data_names, &settings->data);
    case CACHE: return find_name(text, tsum_cache_names, &settings->cache);
    case ROUNDS:
        return take_positive_count(&text, TSUM_BENCH_MAX_ROUNDS, &settings->rounds) && !*text;
    default: settings->help = true;
    }
    return true;
}

static bool check_combination(const tsum_settings *settings, const int *times_given) {
    for (size_t i = 0; i < sizeof RIVALS / sizeof *RIVALS; i++)
        if (times_given[RIVALS[i][0]] && times_given[RIVALS[i][1]])
            return TSUM_MISUSE("choose one of --%s and --%s", ROWS[RIVALS[i][0]].name,
                               ROWS[RIVALS[i][1]].name);
    if (times_given[BY] > 1) return TSUM_MISUSE("--by was given twice; keys come from one column");
    if (times_given[CORRECTION] && !tsum_is_spread(settings))
        return TSUM_MISUSE("--correction is for --var and --std");
    if (settings->save && settings->column_count > 1)
        return TSUM_MISUSE("--save holds one sum; give -c once");
    bool has_name = tsum_is_name(settings->key);
    for (int i = 0; i < settings->column_count; i++) has_name |= tsum_is_name(settings->columns[i]);
    if (has_name && settings->header == TSUM_HEADER_ABSENT)
        return TSUM_MISUSE("with --no-header, -c and --by take a column's number, not a name");
    if (settings->raw && settings->parse)
        return TSUM_MISUSE("--parse is for text, and --raw says that the input is binary");
    if (tsum_is_integer(settings->dtype) && (settings->op != TSUM_OP_SUM || settings->hex))
        return TSUM_MISUSE(
            "--mean, --norm, --var, --std and --hex give a float; --dtype %s is not one",
            tsum_type_name(settings->dtype));
    if (settings->save && settings->json && strcmp(settings->save, "-") == 0)
        return TSUM_MISUSE("--save - and --json cannot share standard output");
    return true;
}

enum {
    FIRST_LONG = UCHAR_MAX + 1,
    NAME_COUNT = OPTION_COUNT + sizeof ABBREVIATIONS / sizeof *ABBREVIATIONS
};

static void list_options(tsum_command command, struct option *known) {
    for (int i = 0; i < NAME_COUNT; i++) {
        bool is_whole = i < OPTION_COUNT;
        int id = is_whole ? i : (int)ABBREVIATIONS[i - OPTION_COUNT].id;
        const char *name = is_whole ? ROWS[id].name : ABBREVIATIONS[i - OPTION_COUNT].name;
        if (ROWS[id].commands & 1 << command)
            *known++ = (struct option){name, ROWS[id].takes != NULL, NULL, FIRST_LONG + id};
    }
}

bool tsum_parse_arguments(tsum_command command, int argc, char **argv, tsum_settings *settings) {
    enum { TASK_SIZES = 6, SMALLEST_TASK = 1638400 };
    static char *const standard_input[] = {"-"};
    *settings = (tsum_settings){.size_count = TASK_SIZES, .files = standard_input, .file_count = 1};
    for (int i = 0; i < TASK_SIZES; i++) settings->sizes[i] = (int64_t)SMALLEST_TASK << i;

    struct option known[NAME_COUNT + 1] = {0};
    list_options(command, known);
    const char *letters = command == TSUM_SUM_FILES ? ":c:d:h" : ":h";
    int times_given[OPTION_COUNT] = {0};
    for (int got; (got = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (got == ':') return TSUM_MISUSE("%s needs a value; see --help", argv[optind - 1]);
        if (got == '?' && optopt && optopt < FIRST_LONG)
            return TSUM_MISUSE("unknown option -%c; see --help", optopt);
        if (got == '?') return TSUM_MISUSE("%s is not an option; see --help", argv[optind - 1]);
        int id = got == 'c'   ? COLUMN
                 : got == 'd' ? DELIMITER
                 : got == 'h' ? HELP
                              : got - FIRST_LONG;
        times_given[id]++;
        if (!apply(settings, id, optarg))
            return TSUM_MISUSE("--%s takes %s, not '%s'", ROWS[id].name, ROWS[id].takes, optarg);
    }
    if (optind < argc) {
        if (command != TSUM_SUM_FILES)
            return TSUM_MISUSE("%s is not an option; see --help", argv[optind]);
        settings->files = argv + optind;
        settings->file_count = argc - optind;
    }
    return check_combination(settings, times_given);
}
