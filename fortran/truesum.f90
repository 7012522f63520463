! truesum for Fortran: the exact sum, rounded once, of arrays of any rank.
!
! This is Fortran 2018, and goes with truesum_bridge.c. Every procedure is pure and thread-safe.
! A failure stops the program with a message, unless the call has a stat argument.
!
! SPDX-License-Identifier: Apache-2.0
module truesum
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_int8_t, c_int64_t, c_size_t
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  implicit none
  private

  public :: truesum_sum, truesum_mean, truesum_dot
  public :: truesum_sum_into, truesum_mean_into, truesum_dot_into
  public :: truesum_acc, truesum_acc_words, truesum_acc_bytes
  public :: truesum_acc_add, truesum_acc_add_products, truesum_acc_merge, truesum_acc_normalize
  public :: truesum_acc_sum, truesum_acc_mean, truesum_acc_divide, truesum_acc_count
  public :: truesum_acc_to_bytes, truesum_acc_from_bytes

  ! As in truesum.h, except that words are numbered from 1.
  integer, parameter :: truesum_acc_words = 144, truesum_acc_bytes = 580, count_word = 137
  integer(c_int), parameter :: op_sum = 1, op_mean = 2, op_dot = 3, op_average = 8

  ! An exact total and its count, which starts empty. Adding the words of accumulators merges them.
  ! It has no type-bound procedures, since MPI would then refuse an array of them as a buffer.
  type, bind(c) :: truesum_acc
    integer(c_int64_t) :: words(truesum_acc_words) = 0
  end type

  type, bind(c) :: outcome
    integer(c_int) :: status, length
    character(kind=c_char) :: message(512)
  end type

  interface truesum_sum
    module procedure sum_real32, sum_real64, sum_complex_real32, sum_complex_real64
    module procedure sum_int8, sum_int16, sum_int32, sum_int64
  end interface

  interface truesum_mean
    module procedure mean_real32, mean_real64, mean_complex_real32, mean_complex_real64
    module procedure mean_int8, mean_int16, mean_int32, mean_int64
  end interface

  ! A complex x is conjugated, as in DOT_PRODUCT.
  interface truesum_dot
    module procedure dot_real32, dot_real64, dot_complex_real32, dot_complex_real64
    module procedure dot_int8, dot_int16, dot_int32, dot_int64
    module procedure dot_real32_real64, dot_real64_real32
  end interface

  ! These three give a real64, or a real of the kind of mold.
  interface truesum_acc_sum
    module procedure acc_sum_real32, acc_sum_real64
  end interface

  interface truesum_acc_mean
    module procedure acc_mean_real32, acc_mean_real64
  end interface

  ! The exact quotient of two totals: a weighted mean.
  interface truesum_acc_divide
    module procedure acc_divide_real32, acc_divide_real64
  end interface

  interface
    pure subroutine tsum_fortran_reduce(op, out, x, y, dim, mask, result) bind(c)
      import :: c_int, outcome
      integer(c_int), value :: op
      type(*), intent(inout) :: out(..)
      type(*), intent(in) :: x(..)
      type(*), intent(in), optional :: y(..), mask(..)
      integer(c_int), intent(in), optional :: dim
      type(outcome), intent(out) :: result
    end subroutine

    pure subroutine tsum_fortran_to_bytes(acc, bytes, result) bind(c)
      import :: c_int8_t, outcome, truesum_acc
      type(truesum_acc), intent(in) :: acc
      integer(c_int8_t), intent(out) :: bytes(*)
      type(outcome), intent(out) :: result
    end subroutine

    pure subroutine tsum_fortran_from_bytes(acc, bytes, size, result) bind(c)
      import :: c_int8_t, c_size_t, outcome, truesum_acc
      type(truesum_acc), intent(inout) :: acc
      integer(c_int8_t), intent(in) :: bytes(*)
      integer(c_size_t), value :: size
      type(outcome), intent(out) :: result
    end subroutine
  end interface

contains

  pure subroutine report(result, stat, errmsg)
    type(outcome), intent(in) :: result
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(size(result%message)) :: message

    if (present(stat)) stat = result%status
    if (result%status == 0) return
    message = transfer(result%message, message)
    if (.not. present(stat)) error stop 'truesum: ' // message(:result%length)
    if (present(errmsg)) errmsg = message(:result%length)
  end subroutine

  pure subroutine reduce(op, out, x, y, dim, mask, stat, errmsg)
    integer(c_int), intent(in) :: op
    type(*), intent(inout) :: out(..)
    type(*), intent(in) :: x(..)
    type(*), intent(in), optional :: y(..), mask(..)
    integer, intent(in), optional :: dim
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: result

    if (present(dim)) then
      call tsum_fortran_reduce(op, out, x, y, int(dim, c_int), mask, result)
    else
      call tsum_fortran_reduce(op, out, x, y, mask=mask, result=result)
    end if
    call report(result, stat, errmsg)
  end subroutine

  ! ---- Into a result of any type: a scalar, or x's shape without dim ------------------------------

  pure subroutine truesum_sum_into(result, x, dim, mask, stat, errmsg)
    type(*), intent(inout) :: result(..)
    type(*), intent(in) :: x(..)
    integer, intent(in), optional :: dim
    type(*), intent(in), optional :: mask(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call reduce(op_sum, result, x, dim=dim, mask=mask, stat=stat, errmsg=errmsg)
  end subroutine

  pure subroutine truesum_mean_into(result, x, dim, mask, stat, errmsg)
    type(*), intent(inout) :: result(..)
    type(*), intent(in) :: x(..)
    integer, intent(in), optional :: dim
    type(*), intent(in), optional :: mask(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call reduce(op_mean, result, x, dim=dim, mask=mask, stat=stat, errmsg=errmsg)
  end subroutine

  pure subroutine truesum_dot_into(result, x, y, dim, mask, stat, errmsg)
    type(*), intent(inout) :: result(..)
    type(*), intent(in) :: x(..), y(..)
    integer, intent(in), optional :: dim
    type(*), intent(in), optional :: mask(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call reduce(op_dot, result, x, y, dim, mask, stat, errmsg)
  end subroutine

  ! ---- Accumulators -------------------------------------------------------------------------------

  pure subroutine truesum_acc_add(acc, x, dim, mask, stat, errmsg)
    type(truesum_acc), intent(inout) :: acc(..)
    type(*), intent(in) :: x(..)
    integer, intent(in), optional :: dim
    type(*), intent(in), optional :: mask(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call reduce(op_sum, acc, x, dim=dim, mask=mask, stat=stat, errmsg=errmsg)
  end subroutine

  pure subroutine truesum_acc_add_products(acc, x, y, dim, mask, stat, errmsg)
    type(truesum_acc), intent(inout) :: acc(..)
    type(*), intent(in) :: x(..), y(..)
    integer, intent(in), optional :: dim
    type(*), intent(in), optional :: mask(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call reduce(op_dot, acc, x, y, dim, mask, stat, errmsg)
  end subroutine

  elemental subroutine truesum_acc_merge(acc, other)
    type(truesum_acc), intent(inout) :: acc
    type(truesum_acc), intent(in) :: other
    call reduce(op_sum, acc, other)
  end subroutine

  ! Restores the room for carries that adding words, as in an all-reduce, uses up.
  elemental subroutine truesum_acc_normalize(acc)
    type(truesum_acc), intent(inout) :: acc
    call reduce(op_sum, acc, truesum_acc())
  end subroutine

  elemental integer(int64) function truesum_acc_count(acc) result(count)
    type(truesum_acc), intent(in) :: acc
    count = acc%words(count_word)
  end function

  pure function truesum_acc_to_bytes(acc) result(bytes)
    type(truesum_acc), intent(in) :: acc
    integer(int8) :: bytes(truesum_acc_bytes)
    type(outcome) :: result
    call tsum_fortran_to_bytes(acc, bytes, result)
    call report(result)
  end function

  pure subroutine truesum_acc_from_bytes(acc, bytes, stat, errmsg)
    type(truesum_acc), intent(inout) :: acc
    integer(int8), intent(in) :: bytes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: result
    call tsum_fortran_from_bytes(acc, bytes, size(bytes, kind=c_size_t), result)
    call report(result, stat, errmsg)
  end subroutine

  ! ---- The specific functions, which only fix the type of the result ------------------------------

  elemental function acc_sum_real32(acc, mold) result(total)
    type(truesum_acc), intent(in) :: acc
    real(real32), intent(in) :: mold
    real(kind(mold)) :: total
    call reduce(op_sum, total, acc)
  end function

  elemental function acc_sum_real64(acc, mold) result(total)
    type(truesum_acc), intent(in) :: acc
    real(real64), intent(in), optional :: mold
    real(kind(mold)) :: total
    call reduce(op_sum, total, acc)
  end function

  elemental function acc_mean_real32(acc, mold) result(total)
    type(truesum_acc), intent(in) :: acc
    real(real32), intent(in) :: mold
    real(kind(mold)) :: total
    call reduce(op_mean, total, acc)
  end function

  elemental function acc_mean_real64(acc, mold) result(total)
    type(truesum_acc), intent(in) :: acc
    real(real64), intent(in), optional :: mold
    real(kind(mold)) :: total
    call reduce(op_mean, total, acc)
  end function

  elemental function acc_divide_real32(acc, denominator, mold) result(total)
    type(truesum_acc), intent(in) :: acc, denominator
    real(real32), intent(in) :: mold
    real(kind(mold)) :: total
    call reduce(op_average, total, acc, denominator)
  end function

  elemental function acc_divide_real64(acc, denominator, mold) result(total)
    type(truesum_acc), intent(in) :: acc, denominator
    real(real64), intent(in), optional :: mold
    real(kind(mold)) :: total
    call reduce(op_average, total, acc, denominator)
  end function

  pure real(real32) function sum_real32(x, mask) result(total)
    real(real32), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_sum, total, x, mask=mask)
  end function

  pure real(real64) function sum_real64(x, mask) result(total)
    real(real64), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_sum, total, x, mask=mask)
  end function

  pure complex(real32) function sum_complex_real32(x, mask) result(total)
    complex(real32), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_sum, total, x, mask=mask)
  end function

  pure complex(real64) function sum_complex_real64(x, mask) result(total)
    complex(real64), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_sum, total, x, mask=mask)
  end function

  pure integer(int64) function sum_int8(x, mask) result(total)
    integer(int8), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_sum, total, x, mask=mask)
  end function

  pure integer(int64) function sum_int16(x, mask) result(total)
    integer(int16), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_sum, total, x, mask=mask)
  end function

  pure integer(int64) function sum_int32(x, mask) result(total)
    integer(int32), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_sum, total, x, mask=mask)
  end function

  pure integer(int64) function sum_int64(x, mask) result(total)
    integer(int64), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_sum, total, x, mask=mask)
  end function

  pure real(real32) function mean_real32(x, mask) result(total)
    real(real32), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_mean, total, x, mask=mask)
  end function

  pure real(real64) function mean_real64(x, mask) result(total)
    real(real64), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_mean, total, x, mask=mask)
  end function

  pure complex(real32) function mean_complex_real32(x, mask) result(total)
    complex(real32), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_mean, total, x, mask=mask)
  end function

  pure complex(real64) function mean_complex_real64(x, mask) result(total)
    complex(real64), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_mean, total, x, mask=mask)
  end function

  pure real(real64) function mean_int8(x, mask) result(total)
    integer(int8), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_mean, total, x, mask=mask)
  end function

  pure real(real64) function mean_int16(x, mask) result(total)
    integer(int16), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_mean, total, x, mask=mask)
  end function

  pure real(real64) function mean_int32(x, mask) result(total)
    integer(int32), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_mean, total, x, mask=mask)
  end function

  pure real(real64) function mean_int64(x, mask) result(total)
    integer(int64), intent(in) :: x(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_mean, total, x, mask=mask)
  end function

  pure real(real32) function dot_real32(x, y, mask) result(total)
    real(real32), intent(in) :: x(..), y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function

  pure real(real64) function dot_real64(x, y, mask) result(total)
    real(real64), intent(in) :: x(..), y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function

  pure complex(real32) function dot_complex_real32(x, y, mask) result(total)
    complex(real32), intent(in) :: x(..), y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function

  pure complex(real64) function dot_complex_real64(x, y, mask) result(total)
    complex(real64), intent(in) :: x(..), y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function

  pure integer(int64) function dot_int8(x, y, mask) result(total)
    integer(int8), intent(in) :: x(..), y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function

  pure integer(int64) function dot_int16(x, y, mask) result(total)
    integer(int16), intent(in) :: x(..), y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function

  pure integer(int64) function dot_int32(x, y, mask) result(total)
    integer(int32), intent(in) :: x(..), y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function

  pure integer(int64) function dot_int64(x, y, mask) result(total)
    integer(int64), intent(in) :: x(..), y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function

  pure real(real64) function dot_real32_real64(x, y, mask) result(total)
    real(real32), intent(in) :: x(..)
    real(real64), intent(in) :: y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function

  pure real(real64) function dot_real64_real32(x, y, mask) result(total)
    real(real64), intent(in) :: x(..)
    real(real32), intent(in) :: y(..)
    type(*), intent(in), optional :: mask(..)
    call reduce(op_dot, total, x, y, mask=mask)
  end function
end module
