/* A global sum whose bits do not depend on the number of ranks, with a stock MPI_Allreduce.
 *
 *     mpicc mpi_sum.c $(pkg-config --cflags --libs truesum) && mpirun -n 3 ./a.out */
#include <mpi.h>
#include <stdio.h>
#include <truesum.h>

enum { TERMS = 100000 };

static void check(truesum_status status) {
    if (status == TRUESUM_OK) return;
    (void)fprintf(stderr, "%s\n", truesum_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    /* This rank's share of 1 - 1/2 + 1/3 - ... */
    static double share[TERMS];
    size_t count = 0;
    for (int k = rank + 1; k <= TERMS; k += ranks) share[count++] = (k % 2 ? 1.0 : -1.0) / k;

    truesum_acc acc = {{0}};
    check(truesum_acc_add_f64(&acc, share, count));
    MPI_Allreduce(MPI_IN_PLACE, acc.words, TRUESUM_ACC_WORDS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    check(truesum_acc_normalize(&acc));

    double total;
    check(truesum_acc_round(&acc, TRUESUM_SUM, TRUESUM_F64, &total));
    if (rank == 0) printf("%.17g\n", total);
    MPI_Finalize();
    return 0;
}
