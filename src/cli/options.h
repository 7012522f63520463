/* The command line. */
#ifndef TSUM_CLI_OPTIONS_H
#define TSUM_CLI_OPTIONS_H

#include <stdbool.h>

#include "truesum.h"

typedef enum { TSUM_HEADER_DETECT, TSUM_HEADER_PRESENT, TSUM_HEADER_ABSENT } tsum_header_choice;
typedef enum { TSUM_TOTALS_REFUSE, TSUM_TOTALS_SKIP, TSUM_TOTALS_ADD } tsum_totals_choice;

/* A field is 0 if its option was not given. */
typedef struct {
    truesum_op op; /* SUM, MEAN or NORM */
    truesum_type dtype;
    bool skip_nan;
    int threads;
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

bool tsum_parse_arguments(int argc, char **argv, tsum_settings *settings);

extern const char tsum_help[];

#endif
