/* One call, a reduction along an axis, and a running total.
 *
 *     cc sum.c $(pkg-config --cflags --libs truesum) && ./a.out */
#include <stdio.h>
#include <stdlib.h>
#include <truesum.h>

static void check(truesum_status status) {
    if (status == TRUESUM_OK) return;
    (void)fprintf(stderr, "%s\n", truesum_last_error());
    exit(EXIT_FAILURE);
}

int main(void) {
    /* Added from left to right, the first column comes to 0. */
    const float table[3][2] = {{1e30F, 1}, {3, 2}, {-1e30F, 6}};
    printf("sum %g\n", truesum_sum_f32(&table[0][0], 6));

    float means[2];
    const int64_t shape[] = {3, 2};
    const int axis = 0;
    truesum_view x = {.data = table, .type = TRUESUM_F32, .ndim = 2, .shape = shape};
    truesum_view out = {.data = means, .type = TRUESUM_F32, .ndim = 1, .shape = &shape[1]};
    check(truesum_reduce(TRUESUM_MEAN, &x, NULL, &axis, 1, &out, NULL));
    printf("column means %g %g\n", means[0], means[1]);

    truesum_acc acc = {{0}};
    double total;
    for (int row = 0; row < 3; row++) check(truesum_acc_add_f32(&acc, table[row], 2));
    check(truesum_acc_round(&acc, TRUESUM_SUM, TRUESUM_F64, &total));
    printf("row by row %g\n", total);
    return 0;
}
