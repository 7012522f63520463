/* truesum tune: runs the autotuner on each kind of card. */
#include <stdio.h>
#include <string.h>

#include "api/private.h"
#include "cli/commands/subcommands.h"

static const char help[] =
    "usage: truesum tune\n"
    "\n"
    "Times launch settings on each kind of GPU, for a few seconds, and saves those that beat the\n"
    "defaults under $XDG_CACHE_HOME/truesum (or ~/.cache/truesum). No setting changes an exact\n"
    "result. CUDA_VISIBLE_DEVICES chooses the cards; delete the file to undo it.\n";

static void show_progress(void *unused, const char *line) {
    (void)unused;
    (void)fprintf(stderr, "%s\n", line);
}

static bool is_first_of_its_kind(int device, const tsum_card *card) {
    tsum_card other;
    for (int earlier = 0; earlier < device; earlier++)
        if (tsum_describe_card(earlier, &other) == TRUESUM_OK && tsum_same_kind(card, &other))
            return false;
    return true;
}

static truesum_status tune_cards(void) {
    int devices;
    TSUM_TRY(tsum_describe_driver(&(int){0}, &devices));
    for (int device = 0; device < devices; device++) {
        tsum_tuning tuning;
        TSUM_TRY(tsum_describe_card(device, &tuning.card));
        if (!is_first_of_its_kind(device, &tuning.card)) continue;
        (void)fprintf(stderr, "tuning cuda:%d, %s\n", device, tuning.card.name);
        TSUM_TRY(tsum_tune(device, show_progress, NULL, &tuning));
        printf("saved %s\n", tuning.path);
    }
    return TRUESUM_OK;
}

int tsum_tune_main(int argc, char **argv) {
    if (argc > 1) {
        bool asked = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
        (void)fputs(help, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    truesum_status status = tune_cards();
    if (status != TRUESUM_OK)
        (void)fprintf(stderr, "truesum tune: %s%s\n",
                      status == TRUESUM_ERROR_NO_GPU ? "tuning needs a GPU: " : "",
                      truesum_last_error());
    return status != TRUESUM_OK;
}
