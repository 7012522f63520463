#include "cpu/float_mode.h"

#include <pthread.h>

static bool rounds_upward;

static void try_rounding_upward(void) {
    volatile double sum = 1;
    tsum_round_upward(true);
    sum += 0x1p-60;
    tsum_round_upward(false);
    rounds_upward = sum > 1;
}

bool tsum_can_round_upward(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, try_rounding_upward);
    return rounds_upward;
}
