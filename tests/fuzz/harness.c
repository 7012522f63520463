#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/output/output.h"

bool fuzz_read(tsum_reader *reader, const void *data, size_t size, const tsum_settings *settings,
               tsum_subtotal *total) {
    int fd = memfd_create("input", 0);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size) abort();
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    tsum_input input;
    if (!tsum_input_open(&input, path)) abort();
    if (size % 2) input.size = -1; /* as a pipe's is */

    *total = (tsum_subtotal){0};
    tsum_result result = {0};
    bool ok = reader(&input, settings, total);
    if (ok && (total->count < 0 || total->skipped < 0)) abort();
    if (ok && tsum_make_result(total, settings, &result) && !*result.value) abort();
    free(result.value);
    tsum_input_close(&input);
    (void)close(fd);
    return ok;
}
