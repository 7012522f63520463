/* truesum tune: runs the autotuner on each kind of card. */
#include <stdio.h>

#include "cli/commands/commands.h"

static void show_progress(const char *line) { (void)fprintf(stderr, "%s\n", line); }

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
        TSUM_TRY(tsum_tune(device, show_progress, &tuning));
        printf("saved %s\n", tuning.path);
    }
    return TRUESUM_OK;
}

void tsum_run_tune(const tsum_settings *settings) {
    (void)settings;
    truesum_status status = tune_cards();
    if (status != TRUESUM_OK)
        (void)TSUM_REFUSE("%s%s", status == TRUESUM_ERROR_NO_GPU ? "tuning needs a GPU: " : "",
                          truesum_last_error());
}
