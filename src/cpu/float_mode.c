#include "cpu/float_mode.h"

#include <pthread.h>

static bool rounds_upward;

static void try_rounding_upward(void) {
    volatile double sum = 1;
    volatile double huge = 0x1p1023;
    tsum_round_upward(true);
    sum += 0x1p-60;
    huge += huge;
    bool has_flags = tsum_has_overflowed();
    tsum_round_upward(false);
    rounds_upward = sum > 1 && has_flags;
}

bool tsum_can_round_upward(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, try_rounding_upward);
    return rounds_upward;
}
