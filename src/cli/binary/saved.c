/* Reads saved accumulators. */
#include <string.h>

#include "cli/message.h"
#include "cli/readers.h"

static bool check_kind(tsum_tally saved, tsum_statistic op) {
    if (saved.squares > 0 && saved.squares < saved.count)
        return TSUM_REFUSE("the saved sum mixes squares with plain terms");
    if (op == TSUM_OP_NORM && saved.squares < saved.count)
        return TSUM_REFUSE(
            "--norm needs saved squares, and this is a plain sum; save it with --norm");
    return true;
}

static bool add_saved(tsum_subtotal *total, const truesum_acc *acc, tsum_statistic op) {
    tsum_tally tally = tsum_read_tally(acc->words);
    tsum_subtotal saved = {
        .type = TRUESUM_F64, .count = tally.count, .has_squares = tally.squares > 0};
    tsum_subtotal_add_acc(&saved, 0, acc);
    bool ok = check_kind(tally, op) && tsum_subtotal_merge(total, &saved);
    tsum_subtotal_free(&saved);
    return ok;
}

/* Several may follow each other, as `cat` leaves them. */
bool tsum_read_saved(tsum_input *input, tsum_ledger *ledger) {
    const tsum_settings *settings = ledger->settings;
    if (tsum_is_spread(settings) || settings->key.text || ledger->width > 1)
        return TSUM_MISUSE(
            "a saved sum is one total; --var, --std, --by and a repeated -c need the "
            "numbers themselves");
    tsum_subtotal *total = tsum_ledger_take_file(ledger);
    for (;;) {
        unsigned char bytes[TRUESUM_ACC_BYTES];
        size_t got = 0;
        if (!tsum_input_read(input, bytes, sizeof bytes, &got)) return false;
        if (got == 0) return true;
        if (total->type && memcmp(bytes, TSUM_SAVED_MAGIC, 1) != 0)
            return TSUM_REFUSE("the file goes on after its saved sum");
        truesum_acc acc;
        if (!tsum_succeeded(truesum_acc_from_bytes(&acc, bytes, got)) ||
            !add_saved(total, &acc, settings->op))
            return false;
    }
}
