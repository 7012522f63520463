/* The truesum command. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/private.h"
#include "cli/commands/subcommands.h"
#include "cli/message.h"
#include "cli/output/result.h"
#include "cli/output/save.h"
#include "cli/readers.h"

static bool add_file(const char *path, const tsum_settings *settings, tsum_subtotal *all,
                     tsum_result *result) {
    tsum_input input;
    tsum_subtotal total = {0};
    bool ok = tsum_input_open(&input, path) && tsum_read_any(&input, settings, &total) &&
              tsum_subtotal_merge(all, &total, input.name) &&
              tsum_make_result(&total, settings, input.name, result);
    tsum_input_close(&input);
    tsum_subtotal_free(&total);
    return ok;
}

static bool flush_output(void) {
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           TSUM_REFUSE("cannot write the result: %s", strerror(errno));
}

/* Nothing is printed unless every file is good, and nothing is saved unless it was printed. */
static void sum_files(const tsum_settings *settings) {
    int count = settings->file_count;
    tsum_result *results = tsum_allocate((size_t)count + 1, sizeof *results);
    tsum_subtotal all = {0};
    bool ok =
        !settings->cuda ||
        tsum_succeeded(tsum_open_card(settings->cuda_device, &(tsum_card){0}), "--device cuda");
    for (int i = 0; ok && i < count; i++)
        ok = add_file(settings->files[i], settings, &all, &results[i]);
    tsum_clear_progress();
    if (count == 1)
        results[1] = results[0];
    else
        ok = ok && tsum_make_result(&all, settings, "total", &results[count]);
    if (ok && settings->save) ok = tsum_save_begin(&all, settings);
    bool saves_to_output = settings->save && strcmp(settings->save, "-") == 0;
    if (ok && !saves_to_output) tsum_print_results(results, settings);
    tsum_save_end(settings, ok && flush_output());

    for (int i = 0; i < count + (count > 1); i++) free(results[i].value);
    free(results);
    tsum_subtotal_free(&all);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "bench") == 0) return tsum_bench_main(argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "tune") == 0) return tsum_tune_main(argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "info") == 0) return tsum_info_main(argc - 1, argv + 1);
    (void)setvbuf(stderr, NULL, _IOLBF, 0); /* runs that share a log must not mix their lines */
    (void)signal(SIGXFSZ, SIG_IGN); /* a file-size limit is then a failed write, with a message */
    tsum_settings settings;
    if (!tsum_parse_arguments(argc, argv, &settings)) return tsum_exit_status();
    if (settings.help)
        printf("%s", tsum_help);
    else if (settings.version)
        printf("truesum %s\n", truesum_version());
    else
        sum_files(&settings);
    if (settings.help || settings.version) (void)flush_output();
    return tsum_exit_status();
}
