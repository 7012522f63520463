! One call and a running total, through iso_c_binding.
!
!     gfortran sum.f90 $(pkg-config --libs truesum) && ./a.out
program exact_sum
  use, intrinsic :: iso_c_binding
  implicit none

  ! As in truesum.h. An accumulator is plain integers, so MPI_INTEGER8 and MPI_SUM merge them.
  integer(c_int), parameter :: truesum_mean = 2, truesum_f64 = 13, truesum_acc_words = 144

  interface
    real(c_double) function truesum_sum_f64(x, n) bind(c)
      import
      real(c_double), intent(in) :: x(*)
      integer(c_size_t), value :: n
    end function

    integer(c_int) function truesum_acc_add_f64(acc, x, n) bind(c)
      import
      integer(c_int64_t), intent(inout) :: acc(*)
      real(c_double), intent(in) :: x(*)
      integer(c_size_t), value :: n
    end function

    integer(c_int) function truesum_acc_round(acc, op, out_type, out) bind(c)
      import
      integer(c_int64_t), intent(in) :: acc(*)
      integer(c_int), value :: op, out_type
      real(c_double), intent(out) :: out
    end function
  end interface

  real(c_double) :: field(2, 2) = reshape([1d100, 3d0, -1d100, 7d0], [2, 2])
  integer(c_int64_t) :: acc(truesum_acc_words) = 0
  real(c_double) :: mean
  integer :: column

  print '(a, f0.1)', 'sum ', truesum_sum_f64(field, size(field, kind=c_size_t))

  do column = 1, size(field, 2)
    if (truesum_acc_add_f64(acc, field(:, column), size(field, 1, c_size_t)) /= 0) error stop
  end do
  if (truesum_acc_round(acc, truesum_mean, truesum_f64, mean) /= 0) error stop
  print '(a, f0.1)', 'mean ', mean
end program
