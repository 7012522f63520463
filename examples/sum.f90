! A sum, the means along a dimension, and a running total.
!
!     gfortran sum.f90 $(pkg-config --cflags --libs truesum-fortran) && ./a.out
program exact_sum
  use, intrinsic :: iso_fortran_env, only: real64
  use truesum
  implicit none

  real(real64) :: field(2, 3) = reshape([1d100, 1d0, 3d0, 2d0, -1d100, 6d0], [2, 3])
  real(real64) :: means(2)
  type(truesum_acc) :: acc
  integer :: column

  print '(a, f0.1)', 'sum ', truesum_sum(field)

  call truesum_mean_into(means, field, dim=2)
  print '(a, 2(1x, f0.1))', 'row means', means

  do column = 1, size(field, 2)
    call truesum_acc_add(acc, field(:, column))
  end do
  print '(a, f0.1)', 'column by column ', truesum_acc_sum(acc)
end program
