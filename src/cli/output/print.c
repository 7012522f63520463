/* The results on standard output, as rows or as JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/output/output.h"
#include "cli/text/characters.h"

/* A byte that is not UTF-8 becomes a lone surrogate, as in Python's file names. */
static void print_json_string(const char *text) {
    putchar('"');
    for (tsum_string rest = tsum_span_of(text); !tsum_is_empty(rest);) {
        const char *start = rest.begin;
        uint32_t code = 0;
        if (!tsum_take_utf8(&rest, &code))
            printf("\\udc%02" PRIx32, code);
        else if (tsum_is_control(code))
            printf("\\u%04" PRIx32, code);
        else
            printf("%s%.*s", code == '"' || code == '\\' ? "\\" : "", (int)(rest.begin - start),
                   start);
    }
    putchar('"');
}

/* The value is a string: JSON has no NaN, and most parsers would round a long number. */
static void print_json_fields(const tsum_result *result) {
    printf("\"value\": \"%s\", \"type\": \"%s\", \"count\": %" PRId64 ", \"skipped\": %" PRId64,
           result->value, result->type, result->count, result->skipped);
}

static void print_json(const tsum_result *results, const tsum_settings *settings) {
    static const char *const names[] = {
        [TRUESUM_SUM] = "sum", [TRUESUM_MEAN] = "mean", [TRUESUM_NORM] = "norm"};
    printf("{\"operation\": \"%s\", ", names[settings->op]);
    print_json_fields(&results[settings->file_count]);
    printf(", \"files\": [");
    for (int i = 0; i < settings->file_count; i++) {
        printf("%s{\"file\": ", i ? ", " : "");
        print_json_string(settings->files[i]);
        printf(", ");
        print_json_fields(&results[i]);
        putchar('}');
    }
    puts("]}");
}

/* A byte that is not UTF-8 is a control character if it is one in Latin-1. */
static bool has_control(tsum_string text) {
    uint32_t code = ' ';
    while (!tsum_is_empty(text) && !tsum_is_control(code)) (void)tsum_take_utf8(&text, &code);
    return tsum_is_control(code);
}

static void print_row(const char *value, const char *name) {
    bool quoted = has_control(tsum_span_of(name));
    printf("%s  %s", value, quoted ? "" : name);
    if (quoted) print_json_string(name);
    putchar('\n');
}

void tsum_print_results(const tsum_result *results, const tsum_settings *settings) {
    int count = settings->file_count;
    if (settings->json) {
        print_json(results, settings);
    } else if (count == 1) {
        puts(results->value);
    } else {
        for (int i = 0; i < count; i++) print_row(results[i].value, settings->files[i]);
        print_row(results[count].value, "total");
    }
}
