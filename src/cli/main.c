/* The truesum command. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/message.h"
#include "cli/output/output.h"
#include "cli/readers.h"

static bool add_file(const char *path, tsum_ledger *ledger) {
    tsum_input input;
    bool ok = tsum_input_open(&input, path) && tsum_read_any(&input, ledger) &&
              tsum_ledger_end_file(ledger);
    tsum_input_close(&input);
    return ok;
}

static bool flush_output(void) {
    tsum_set_subject(NULL);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           TSUM_REFUSE("cannot write the result: %s", strerror(errno));
}

/* Nothing is printed unless every file is good, and nothing is saved unless it was printed. */
static void sum_files(const tsum_settings *settings) {
    tsum_ledger ledger;
    tsum_ledger_open(&ledger, settings);
    tsum_set_subject("--device cuda");
    bool ok =
        !settings->cuda || tsum_succeeded(tsum_open_card(settings->cuda_device, &(tsum_card){0}));
    for (int i = 0; ok && i < settings->file_count; i++) ok = add_file(settings->files[i], &ledger);
    if (settings->file_count > 1) tsum_set_subject("total");
    ok = ok && tsum_ledger_check_columns(&ledger) && tsum_check_results(&ledger);
    tsum_set_subject(settings->save);
    if (ok && settings->save) ok = tsum_save_begin(&ledger);
    bool saves_to_output = settings->save && strcmp(settings->save, "-") == 0;
    if (ok && !saves_to_output) tsum_print_results(&ledger);
    ok = ok && flush_output();
    tsum_set_subject(settings->save);
    tsum_save_end(ok);
    tsum_ledger_free(&ledger);
}

static const struct {
    const char *name;
    const char *help;
    void (*run)(const tsum_settings *settings);
} COMMANDS[] = {[TSUM_SUM_FILES] = {NULL, tsum_help, sum_files},
                [TSUM_BENCH] = {"bench", tsum_bench_help, tsum_run_bench},
                [TSUM_TUNE] = {"tune", tsum_tune_help, tsum_run_tune},
                [TSUM_INFO] = {"info", tsum_info_help, tsum_run_info}};

int main(int argc, char **argv) {
    (void)setvbuf(stderr, NULL, _IOLBF, 0); /* runs that share a log must not mix their lines */
    (void)signal(SIGXFSZ, SIG_IGN); /* a file-size limit is then a failed write, with a message */
    tsum_command command = TSUM_SUM_FILES;
    for (tsum_command c = TSUM_BENCH; argc > 1 && c < sizeof COMMANDS / sizeof *COMMANDS; c++)
        if (strcmp(argv[1], COMMANDS[c].name) == 0) command = c;
    tsum_set_subject(COMMANDS[command].name);
    int named = command != TSUM_SUM_FILES;
    tsum_settings settings;
    if (!tsum_parse_arguments(command, argc - named, argv + named, &settings))
        return tsum_exit_status();
    if (settings.help)
        printf("%s", COMMANDS[command].help);
    else if (settings.version)
        printf("truesum %s\n", truesum_version());
    else
        COMMANDS[command].run(&settings);
    if (!tsum_exit_status()) (void)flush_output();
    return tsum_exit_status();
}
