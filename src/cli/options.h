/* The command line. */
#pragma once

#include "api/private.h"

typedef enum { TSUM_SUM_FILES, TSUM_BENCH, TSUM_TUNE, TSUM_INFO } tsum_command;

typedef enum { TSUM_OP_SUM, TSUM_OP_MEAN, TSUM_OP_NORM, TSUM_OP_VAR, TSUM_OP_STD } tsum_statistic;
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

/* What -c or --by gave. */
typedef struct {
    const char *text;
    int64_t number; /* from 1, if the text is a number */
} tsum_column_choice;

static inline bool tsum_is_name(tsum_column_choice choice) { return choice.text && !choice.number; }

/* A field is 0 if its option was not given, except for `sizes` and `files`. */
typedef struct {
    tsum_statistic op;
    int64_t correction;
    truesum_type dtype;
    bool skip_nan;
    int64_t threads;
    bool cpu;
    bool cuda;
    int cuda_device;

    truesum_type raw;
    bool raw_big_endian;

    const char *encoding;
    tsum_column_choice *columns;
    int column_count;
    tsum_column_choice key;
    const char **missing_marks;
    int missing_mark_count;
    bool strip_flags;
    char delimiter;
    char decimal_mark;
    int64_t skip_lines;
    int64_t footer_lines;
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

static inline bool tsum_is_spread(const tsum_settings *settings) {
    return settings->op == TSUM_OP_VAR || settings->op == TSUM_OP_STD;
}

bool tsum_parse_arguments(tsum_command command, int argc, char **argv, tsum_settings *settings);

extern const char tsum_help[], tsum_bench_help[], tsum_tune_help[], tsum_info_help[];
extern const char *const tsum_data_names[];
extern const char *const tsum_cache_names[];
