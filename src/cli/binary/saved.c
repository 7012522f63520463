/* Reads saved accumulators. */
#include <string.h>

#include "cli/message.h"
#include "cli/readers.h"

static bool check_kind(const tsum_subtotal *saved, truesum_op op) {
    int64_t squares = saved->parts[0].words[TRUESUM_ACC_SQUARES];
    if (squares > 0 && squares < saved->count)
        return TSUM_REFUSE("the saved sum mixes squares with plain terms");
    if (op == TRUESUM_NORM && squares < saved->count)
        return TSUM_REFUSE(
            "--norm needs saved squares, and this is a plain sum; save it with --norm");
    return true;
}

/* Several may follow each other, as `cat` leaves them. */
bool tsum_read_saved(tsum_input *input, const tsum_settings *settings, tsum_subtotal *total) {
    for (;;) {
        unsigned char bytes[TRUESUM_ACC_BYTES];
        size_t got = 0;
        if (!tsum_input_read(input, bytes, sizeof bytes, &got)) return false;
        if (got == 0) return true;
        if (total->type && memcmp(bytes, TSUM_SAVED_MAGIC, 1) != 0)
            return TSUM_REFUSE("the file goes on after its saved sum");
        tsum_subtotal saved = {.type = TRUESUM_F64};
        if (!tsum_succeeded(truesum_acc_from_bytes(saved.parts, bytes, got))) return false;
        saved.count = saved.parts[0].words[TRUESUM_ACC_COUNT];
        if (!check_kind(&saved, settings->op) || !tsum_subtotal_merge(total, &saved)) return false;
    }
}
