#include "cli/text/residue.h"

#include <math.h>

tsum_power_of_ten tsum_powers_of_ten[2 * TSUM_MAX_PLACE + 1];

void tsum_work_out_power(int exponent) {
    tsum_u128 power = 1;
    tsum_u128 square = 10;
    for (int bits = exponent + TSUM_MAX_PLACE; bits; bits >>= 1) {
        if (bits & 1) power = power * square % TSUM_PRIME;
        square = square * square % TSUM_PRIME;
    }
    tsum_powers_of_ten[exponent + TSUM_MAX_PLACE] =
        (tsum_power_of_ten){(tsum_residue)power, pow(10, exponent)};
}

tsum_residue tsum_residue_of_digits(const char *digits) {
    tsum_u128 residue = 0;
    for (; *digits; digits++) {
        if (residue >> 120) residue %= TSUM_PRIME;
        residue = residue * 10 + (unsigned)(*digits - '0');
    }
    return (tsum_residue)(residue % TSUM_PRIME);
}
