/* A program that knows only the installed library. It prints 1. */
#include <stdio.h>

#include <truesum.h>
#include <truesum_classic.h>

int main(void) {
    const double x[] = {1e100, 1, -1e100};
    return printf("%g\n", truesum_sum_f64(x, 3)) < 0 || !truesum_classic_method(0);
}
