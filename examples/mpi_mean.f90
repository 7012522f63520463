! An area-weighted mean over the ocean, with the same bits on any number of ranks.
!
!     mpifort mpi_mean.f90 $(pkg-config --cflags --libs truesum-fortran) && mpirun -n 3 ./a.out
program mpi_mean
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use mpi_f08
  use truesum
  implicit none

  integer, parameter :: longitudes = 360, latitudes = 180
  real(real32), allocatable :: temperature(:, :)
  real(real64), allocatable :: area(:, :)
  logical, allocatable :: ocean(:, :)
  type(truesum_acc) :: totals(2)
  integer :: rank, ranks, first, last, i, j

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)

  ! Each rank makes up one band of latitudes.
  first = rank * latitudes / ranks + 1
  last = (rank + 1) * latitudes / ranks
  allocate (temperature(longitudes, first:last), area(longitudes, first:last))
  allocate (ocean(longitudes, first:last))
  do concurrent(j=first:last, i=1:longitudes)
    area(i, j) = j * (latitudes + 1 - j) / 8190.0_real64
    temperature(i, j) = (1800 + mod(i * j, 311)) / 7.0_real32
    ocean(i, j) = mod(i + j, 10) < 7
  end do

  call truesum_acc_add_products(totals(1), temperature, area, mask=ocean)
  call truesum_acc_add(totals(2), area, mask=ocean)
  call MPI_Allreduce(MPI_IN_PLACE, totals, size(totals) * truesum_acc_words, MPI_INTEGER8, &
                     MPI_SUM, MPI_COMM_WORLD)
  call truesum_acc_normalize(totals)

  if (rank == 0) print '(g0.17, a, i0, a)', truesum_acc_divide(totals(1), totals(2)), ' K over ', &
    truesum_acc_count(totals(2)), ' cells'
  call MPI_Finalize()
end program
