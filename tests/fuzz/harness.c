#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/output/output.h"

/* Every number that is counted under a name is counted in the total too. */
static void check_counts(const tsum_ledger *ledger) {
    for (int column = 0; column < ledger->width; column++) {
        const tsum_subtotal *total = &tsum_total_row(ledger)[column];
        int64_t named = 0;
        for (int i = 0; i < ledger->names.count; i++)
            named += tsum_named_row(ledger, i)[column].count;
        if (total->count < 0 || total->skipped < 0 || (ledger->has_names && named != total->count))
            abort();
    }
}

bool fuzz_read(tsum_reader *reader, const void *data, size_t size, tsum_settings *settings,
               tsum_ledger *ledger) {
    static char *const files[] = {"input"};
    settings->files = files;
    settings->file_count = 1;
    int fd = memfd_create("input", 0);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size) abort();
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    tsum_input input;
    if (!tsum_input_open(&input, path)) abort();
    if (size % 2) input.size = -1; /* as a pipe's is */

    tsum_ledger_open(ledger, settings);
    bool ok =
        reader(&input, ledger) && tsum_ledger_end_file(ledger) && tsum_ledger_check_columns(ledger);
    if (ok) check_counts(ledger);
    if (ok && tsum_check_results(ledger)) tsum_print_results(ledger);
    tsum_input_close(&input);
    (void)close(fd);
    return ok;
}

int fuzz_arrays(tsum_reader *reader, const uint8_t *data, size_t size, bool may_be_packed) {
    static tsum_column_choice columns[] = {{"a", 0}, {"b.c", 0}};
    if (size == 0) return 0;
    tsum_settings settings = {.op = (data[0] & 7) % (TSUM_OP_STD + 1),
                              .skip_nan = data[0] & 8,
                              .json = data[0] & 16,
                              .columns = columns,
                              .column_count = (data[0] >> 5) % 3,
                              .threads = 1};
    tsum_ledger ledger;
    bool ok = fuzz_read(reader, data + 1, size - 1, &settings, &ledger);
    const tsum_subtotal *total = tsum_total_row(&ledger);
    if (ok && !may_be_packed && total->count + total->skipped >= (int64_t)size) abort();
    tsum_ledger_free(&ledger);
    return 0;
}
