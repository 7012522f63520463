#include "cli/subtotal.h"

#include <stdlib.h>

#include "cli/message.h"

static bool has_squares(const tsum_subtotal *total) {
    return total->parts[0].words[TRUESUM_ACC_SQUARES] > 0;
}

static truesum_type common_type(truesum_type a, truesum_type b) {
    if (!a || !b || a == b) return a ? a : b;
    if (tsum_is_complex(a) || tsum_is_complex(b)) return TRUESUM_C128;
    if (!tsum_is_integer(a) || !tsum_is_integer(b)) return TRUESUM_F64;
    return tsum_is_signed_integer(a) || tsum_is_signed_integer(b) ? TRUESUM_I64 : TRUESUM_U64;
}

bool tsum_subtotal_merge(tsum_subtotal *total, const tsum_subtotal *other) {
    bool has_decimals = other->decimal && other->count;
    if ((has_decimals && total->type) || (other->type && total->decimal && total->count))
        return TSUM_MISUSE("decimal text and binary numbers have no common type; add --parse f64 "
                           "to round the text's cells first");
    if (total->count && other->count && has_squares(total) != has_squares(other))
        return TSUM_REFUSE(
            "cannot mix saved squares with plain sums; give --norm to every run or to none");
    if (__builtin_add_overflow(total->count, other->count, &total->count))
        return TSUM_REFUSE("the count would pass 2^63 - 1 terms");
    for (int part = 0; part < 2; part++)
        if (!tsum_succeeded(truesum_acc_merge(&total->parts[part], &other->parts[part])))
            return false;
    total->skipped += other->skipped;
    total->type = common_type(total->type, other->type);
    if (total->type) {
        free(total->decimal);
        total->decimal = NULL;
    } else if (other->decimal) {
        if (!total->decimal) total->decimal = tsum_decimal_new();
        tsum_decimal_merge(total->decimal, other->decimal);
    }
    return true;
}
