/* The first two bytes choose the options, and the rest is the file. */
#include <stdlib.h>

#include "cli/text/number.h"
#include "cli/text/window.h"
#include "harness.h"

static tsum_settings choose_settings(unsigned layout, unsigned sum) {
    static const char *const columns[] = {NULL, "1", "2", "v"};
    static const truesum_type types[] = {0, TRUESUM_F32, TRUESUM_F64, TRUESUM_F16};
    tsum_settings settings = {.op = sum & 1 ? TRUESUM_MEAN : TRUESUM_SUM,
                              .parse = types[(sum >> 1) % 3],
                              .dtype = types[sum >> 3 & 3],
                              .skip_lines = sum >> 5 & 1,
                              .totals = (sum >> 6) % 3,
                              .column = columns[layout & 3],
                              .column_number = (layout & 3) % 3,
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
    if (size < 2) return 0;
    compare_scanners(data + 2, size - 2, data[0] & 1 ? ',' : '.');
    tsum_settings settings = choose_settings(data[0], data[1]);
    tsum_subtotal total;
    (void)fuzz_read(tsum_read_text, data + 2, size - 2, &settings, &total);
    free(total.decimal);
    return 0;
}
