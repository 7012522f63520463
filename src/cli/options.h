/* The command line. */
#pragma once

#include "api/private.h"

typedef enum { TSUM_SUM_FILES, TSUM_BENCH, TSUM_TUNE, TSUM_INFO } tsum_command;

typedef enum { TSUM_HEADER_DETECT, TSUM_HEADER_PRESENT, TSUM_HEADER_ABSENT } tsum_header_choice;
typedef enum { TSUM_TOTALS_REFUSE, TSUM_TOTALS_SKIP, TSUM_TOTALS_ADD } tsum_totals_choice;

typedef enum {
    TSUM_DATA_TASK,
    TSUM_DATA_NORMAL,
    TSUM_DATA_LOGNORMAL,
    TSUM_DATA_WIDE,
    TSUM_DATA_CANCEL
} tsum_data_kind;

enum { TSUM_MAX_SIZES = 64 };

/* A field is 0 if its option was not given, except for `op`, `sizes` and `files`. */
typedef struct {
    truesum_op op; /* SUM, MEAN or NORM */
    truesum_type dtype;
    bool skip_nan;
    int64_t threads;
    bool cpu;
    bool cuda;
    int cuda_device;

    truesum_type raw;
    bool raw_big_endian;

    const char *encoding;
    const char *column;
    int64_t column_number; /* from 1, if `column` is a number */
    char delimiter;
    char decimal_mark;
    int64_t skip_lines;
    tsum_header_choice header;
    tsum_totals_choice totals;
    truesum_type parse;

    int64_t sizes[TSUM_MAX_SIZES];
    int size_count;
    tsum_data_kind data;
    tsum_cache_state cache;
    int64_t rounds;

    bool hex;
    bool json;
    const char *save;
    bool help;
    bool version;

    char *const *files;
    int file_count; /* at least 1: standard input is "-" */
} tsum_settings;

/* What -c gave, unless that is a number. */
static inline const char *tsum_column_name(const tsum_settings *settings) {
    return settings->column_number ? NULL : settings->column;
}

bool tsum_parse_arguments(tsum_command command, int argc, char **argv, tsum_settings *settings);

extern const char tsum_help[], tsum_bench_help[], tsum_tune_help[], tsum_info_help[];
extern const char *const tsum_data_names[];
extern const char *const tsum_cache_names[];
