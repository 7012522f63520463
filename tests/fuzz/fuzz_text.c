/* The first three bytes choose the options, and the rest is the file. */
#include <stdlib.h>

#include "cli/text/number.h"
#include "cli/text/window.h"
#include "harness.h"

static tsum_settings choose_settings(unsigned layout, unsigned sum, unsigned table) {
    static tsum_column_choice columns[] = {{NULL, 0}, {"1", 1}, {"2", 2}, {"v", 0}, {"w", 0}};
    static const tsum_column_choice keys[] = {{NULL, 0}, {"1", 1}, {"3", 3}, {"k", 0}};
    static const char *marks[] = {":", "-99"};
    static const tsum_statistic ops[] = {TSUM_OP_SUM, TSUM_OP_MEAN, TSUM_OP_VAR, TSUM_OP_STD};
    static const truesum_type types[] = {0, TRUESUM_F32, TRUESUM_F64, TRUESUM_F16};
    tsum_settings settings = {.op = ops[(sum & 1) | (table & 2)],
                              .parse = types[(sum >> 1) % 3],
                              .dtype = types[sum >> 3 & 3],
                              .skip_lines = sum >> 5 & 1,
                              .totals = (sum >> 6) % 3,
                              .columns = &columns[layout & 3],
                              .column_count = layout & 3 ? 1 + (table & 1) : 0,
                              .key = keys[table >> 2 & 3],
                              .missing_marks = marks,
                              .missing_mark_count = table & 16 ? 2 : 0,
                              .strip_flags = table & 32,
                              .footer_lines = table >> 6,
                              .json = layout >> 6 == 3,
                              .delimiter = "\0, ."[layout >> 2 & 3],
                              .decimal_mark = "\0,."[layout >> 4 & 3],
                              .header = (layout >> 6) % 3};
    if ((sum & 0x1f) == 0x1f) settings.encoding = layout & 4 ? "shift_jis" : "utf-7";
    return settings;
}

/* What the quick scanner takes, the full one must read as the same number. */
static void compare_scanners(const uint8_t *data, size_t size, char mark) {
    char text[64 + TSUM_WINDOW_PADDING] = {0};
    memcpy(text, data, size < 64 ? size : 64);
    tsum_addend plain;
    const char *end = tsum_scan_plain(text, mark, &plain);
    if (!end) return;
    tsum_number number;
    if (tsum_read_number((tsum_string){text, end}, &number) != TSUM_CELL_NUMBER) abort();
    tsum_reading reading = mark == '.' ? number.with_point : number.with_comma;
    tsum_u128 magnitude = 0;
    for (int i = 0; i < number.count; i++) magnitude = magnitude * 10 + (number.digits[i] - '0');
    if (!reading.fits || reading.exponent != plain.exponent || magnitude != plain.magnitude ||
        number.negative != plain.negative)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3) return 0;
    compare_scanners(data + 3, size - 3, data[0] & 1 ? ',' : '.');
    tsum_settings settings = choose_settings(data[0], data[1], data[2]);
    tsum_ledger ledger;
    (void)fuzz_read(tsum_read_text, data + 3, size - 3, &settings, &ledger);
    tsum_ledger_free(&ledger);
    return 0;
}
