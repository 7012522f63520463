! The Fortran module, on values whose exact results are known.
program test_module
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, logical_kinds, real32, real64
  use truesum
  implicit none
  integer, parameter :: sp = real32, dp = real64
  integer, parameter :: bad_value = 1, bad_type = 2, bad_axis = 3, bad_format = 7
  integer :: failures = 0, stat
  character(200) :: errmsg

  call test_types()
  call test_products()
  call test_ranks()
  call test_sections()
  call test_masks()
  call test_empty_arrays()
  call test_dim()
  call test_accumulators()
  call test_arrays_of_accumulators()
  call test_weighted_means()
  call test_saving()
  call test_errors()
  if (failures > 0) error stop

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '(2a)', 'failed: ', what
    failures = failures + 1
  end subroutine

  subroutine check_error(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words
    call check(stat == status .and. index(errmsg, words) > 0, words // ', not ' // trim(errmsg))
    errmsg = ''
  end subroutine

  logical function is_nan(x)
    real(dp), intent(in) :: x
    is_nan = ieee_is_nan(x)
  end function

  ! Small whole numbers, which SUM adds exactly too.
  pure function numbers(n)
    integer, intent(in) :: n
    real(dp) :: numbers(n)
    integer :: i
    numbers = [(mod(i * i * 31, 1009) - 500, i = 1, n)]
  end function

  subroutine test_types()
    real(sp), parameter :: past_a_tie(3) = [1.0_sp, 2.0_sp**(-24), 2.0_sp**(-60)]
    real(dp), parameter :: most = huge(1.0_dp)
    real(dp) :: wide

    call check(truesum_sum(past_a_tie) == 1 + 2.0_sp**(-23), 'real32 is rounded once')
    call check(truesum_sum([1e300_dp, 3.0_dp, -1e300_dp]) == 3, 'real64')
    call check(truesum_sum([most, most, -most]) == most, 'only the last rounding can overflow')
    call check(truesum_sum([most, most]) > most, 'an overflow')
    call check(truesum_mean([most, most]) == most, 'the mean of large values')
    call check(truesum_mean([1e30_sp, 6.0_sp, -1e30_sp]) == 2, 'a real32 mean')
    call check(truesum_sum([(1e30, 1), (2, 1e30), (-1e30, -1e30)]) == (2, 1), 'complex real32')
    call check(truesum_mean([(1e30, 3), (6, 1e30), (-1e30, -1e30)]) == (2, 1), 'a complex mean')
    call check(truesum_sum([(1d300, 1), (2, 5d0), (-1d300, 0)]) == (2, 6), 'complex real64')
    call check(truesum_mean([(1d300, 1), (3, 5d0), (-1d300, 0)]) == (1, 2), 'its mean')

    call check(truesum_sum(spread(-100_int8, 1, 3)) == -300, 'int8')
    call check(truesum_sum(spread(-30000_int16, 1, 3)) == -90000, 'int16')
    call check(truesum_sum(spread(huge(1_int32), 1, 2)) == 2_int64**32 - 2, 'int32')
    call check(truesum_sum([2_int64**53, 1_int64]) == 2_int64**53 + 1, 'int64')
    call check(truesum_mean([1_int8, 2_int8]) == 1.5, 'an int8 mean')
    call check(truesum_mean([1_int16, 2_int16]) == 1.5, 'an int16 mean')
    call check(truesum_mean([1, 1, 0]) == 2 / 3.0_dp, 'an int32 mean')
    call check(truesum_mean(spread(huge(1_int64), 1, 4)) == 2.0_dp**63, 'an int64 mean')

    call check(kind(truesum_sum([1.0_sp])) == sp .and. kind(truesum_sum([1])) == int64, 'kinds')
    call truesum_sum_into(wide, [2.0_sp**28, 1.0_sp])
    call check(wide == 2**28 + 1, 'a result that is wider than x')
  end subroutine

  subroutine test_products()
    real(sp), parameter :: a = 1 + epsilon(1.0_sp)
    real(dp), parameter :: b = 1 + epsilon(1.0_dp)
    complex(dp), parameter :: u(2) = [(1, 2), (3, -4)], v(2) = [(5, 7), (-2, 1)]
    real(dp) :: table(2, 3)

    call check(truesum_dot([a, 1.0_sp], [a, 1 - 2 * a]) == (a - 1)**2, 'real32 products')
    call check(truesum_dot([b, 1.0_dp], [b, 1 - 2 * b]) == (b - 1)**2, 'real64 products')
    call check(truesum_dot([a, -1.0_sp], [b, real(a, dp)]) == a * (b - 1), 'real32 with real64')
    call check(truesum_dot([b, real(a, dp)], [a, -1.0_sp]) == a * (b - 1), 'real64 with real32')
    call check(truesum_dot(u, v) == dot_product(u, v), 'x is conjugated')
    call check(truesum_dot(cmplx(u, kind=sp), cmplx(v, kind=sp)) == dot_product(u, v), 'in real32')
    call check(truesum_dot([100_int8], [-100_int8]) == -10000, 'int8 products')
    call check(truesum_dot([30000_int16], [30000_int16]) == 900000000, 'int16 products')
    call check(truesum_dot([2**30, 1], [2**30, 1]) == 2_int64**60 + 1, 'int32 products')
    call check(truesum_dot([2_int64**40], [3_int64]) == 3 * 2_int64**40, 'int64 products')

    table = reshape(numbers(6), shape(table))
    call check(truesum_dot(table, table, table > 0) == sum(table**2, table > 0), 'a masked dot')
    call check(truesum_dot(table, 3.0_dp) == 3 * sum(table), 'a scalar y')
  end subroutine

  subroutine test_ranks()
    real(dp) :: seven(2, 1, 3, 2, 1, 2, 2), fifteen(2, 1, 1, 1, 1, 1, 3, 1, 1, 1, 1, 1, 1, 1, 2)
    real(dp), allocatable :: shifted(:, :)

    seven = reshape(numbers(size(seven)), shape(seven))
    fifteen = reshape(numbers(size(fifteen)), shape(fifteen))
    allocate (shifted(-3:-1, 0:4), source=reshape(numbers(15), [3, 5]))
    call check(truesum_sum(2.5_dp) == 2.5, 'a scalar')
    call check(truesum_sum(seven) == sum(seven), 'rank 7')
    call check(truesum_sum(fifteen) == sum(fifteen), 'rank 15')
    call check(truesum_sum(shifted) == sum(shifted), 'other lower bounds')
  end subroutine

  subroutine test_sections()
    type :: particle
      real(sp) :: charge
      real(dp) :: mass
    end type
    type(particle), target :: particles(9)
    real(dp), pointer :: masses(:)
    real(dp) :: x(9, 8, 7), totals(8)
    complex(dp) :: z(9)
    integer :: j

    x = reshape(numbers(size(x)), shape(x))
    call check(truesum_sum(x(2:8, 2:7, :)) == sum(x(2:8, 2:7, :)), 'without the halo')
    call check(truesum_sum(x(9:1:-2, 3, ::3)) == sum(x(9:1:-2, 3, ::3)), 'strides of either sign')
    call check(truesum_sum(x([7, 1, 1], :, 2)) == sum(x([7, 1, 1], :, 2)), 'a vector subscript')
    call check(truesum_dot(x(:7, 1, 1), x(2, 3, 7:1:-1)) == sum(x(:7, 1, 1) * x(2, 3, 7:1:-1)), &
               'two layouts')
    call check(truesum_dot(transpose(x(:7, 1, :)), x(:7, 2, :)) &
               == sum(transpose(x(:7, 1, :)) * x(:7, 2, :)), 'a transpose')

    particles%charge = 1
    particles%mass = x(:, 1, 1)
    masses => particles(::2)%mass
    z = cmplx(x(:, 1, 1), x(:, 2, 1), dp)
    call check(truesum_sum(particles%mass) == sum(x(:, 1, 1)), 'a component')
    call check(truesum_sum(masses) == sum(x(::2, 1, 1)), 'a pointer to components')
    call check(truesum_sum(z(::4)) == sum(z(::4)), 'a complex section')

    do concurrent(j=1:8)
      totals(j) = truesum_sum(x(:, j, :))
    end do
    call check(all(totals == sum(sum(x, 3), 1)), 'the functions are pure')
  end subroutine

  real(dp) function sum_if(x, mask)
    real(dp), intent(in) :: x(:, :)
    logical, intent(in), optional :: mask(:, :)
    sum_if = truesum_sum(x, mask)
  end function

  subroutine test_masks()
    real(dp) :: x(6, 5), want
    logical :: mask(6, 5)

    x = reshape(numbers(size(x)), shape(x))
    mask = x > 0
    want = sum(x, mask)
    call check(truesum_sum(x, mask) == want, 'a mask')
    call check(truesum_sum(x, mask=logical(mask, logical_kinds(1))) == want, 'a mask of bytes')
    call check(truesum_sum(x, mask=logical(mask, logical_kinds(4))) == want, 'a wide mask')
    call check(truesum_sum(x(::2, :), mask(6:1:-2, :)) == sum(x(::2, :), mask(6:1:-2, :)), &
               'a section as the mask')
    call check(truesum_sum(x, .true.) == sum(x) .and. truesum_sum(x, .false.) == 0, 'a scalar mask')
    call check(truesum_mean(x, mask) == want / count(mask), 'a mean counts what the mask keeps')
    call check(sum_if(x) == sum(x) .and. sum_if(x, mask) == want, 'an optional mask passed on')

    where (.not. mask) x = truesum_mean(x, .false.)
    call check(is_nan(truesum_sum(x)), 'a NaN spoils the sum')
    call check(truesum_sum(x, .not. ieee_is_nan(x)) == want, 'unless it is masked')
  end subroutine

  subroutine test_empty_arrays()
    real(dp) :: x(4, 3), totals(3)

    x = 1
    totals = 1
    call check(truesum_sum(x(3:2, 1)) == 0 .and. truesum_sum([real(sp) ::]) == 0, 'no terms')
    call check(truesum_sum(x(4:2, :)) == 0 .and. truesum_sum(x(4:1, 1)) == 0, 'reversed bounds')
    call check(truesum_sum(x(:, 1:0), x(:, 1:0) > 0) == 0, 'an empty mask')
    call check(truesum_dot([real(sp) ::], [real(sp) ::]) == 0, 'no products')
    call check(is_nan(truesum_mean(x(:, 1:0))), 'the mean of nothing')
    call truesum_sum_into(totals, x(1:0, :), dim=1)
    call check(all(totals == 0), 'an empty dim')
    call truesum_sum_into(totals(1:0), x(1:0, :), dim=2)
  end subroutine

  subroutine test_dim()
    real(dp) :: x(4, 3, 5), first(3, 5), second(4, 5), third(4, 6), total
    real(sp) :: narrow(1)
    integer(int64) :: counts(2)

    x = reshape(numbers(size(x)), shape(x))
    call truesum_sum_into(first, x, 1)
    call check(all(first == sum(x, 1)), 'dim 1')
    call truesum_sum_into(second, x, 2, x > 0)
    call check(all(second == sum(x, 2, x > 0)), 'dim 2, with a mask')
    third = -1
    call truesum_mean_into(third(:, 5:1:-2), x(:, :, 2:), dim=3)
    call check(all(third(:, 5:1:-2) == sum(x(:, :, 2:), 3) / 4), 'dim 3, into a section')
    call check(all(third(:, 2::2) == -1), 'the gaps of the section')
    call truesum_dot_into(first, x, x(4:1:-1, :, :), dim=1)
    call check(all(first == sum(x * x(4:1:-1, :, :), 1)), 'products along a dim')
    call truesum_sum_into(total, x(:, 1, 1), dim=1)
    call check(total == sum(x(:, 1, 1)), 'the dim of a vector')
    call truesum_sum_into(narrow, reshape([1.0_dp, 2.0_dp**(-24), 2.0_dp**(-60)], [1, 3]), dim=2)
    call check(narrow(1) == 1 + 2.0_sp**(-23), 'a narrower result is rounded once')
    call truesum_sum_into(counts, reshape([1, 2, 3, 4], [2, 2]), dim=2)
    call check(all(counts == [4, 6]), 'integers along a dim')
  end subroutine

  subroutine test_accumulators()
    type(truesum_acc) :: acc, other, by_words

    call check(truesum_acc_count(acc) == 0 .and. truesum_acc_sum(acc) == 0, 'it starts empty')
    call truesum_acc_add(acc, [1e300_dp, 1.0_dp, 9.0_dp], mask=[.true., .true., .false.])
    call truesum_acc_add(acc, 2.0_sp**(-24))
    call truesum_acc_add(other, reshape([5, -5], [1, 2]))
    call truesum_acc_add_products(other, [-1e300_dp, 2.0_dp**(-30)], [1.0_dp, 2.0_dp**(-30)])
    call truesum_acc_add(other, 0)
    by_words%words = acc%words + other%words
    call truesum_acc_merge(acc, other)

    call check(truesum_acc_count(acc) == 8, 'the count')
    call check(truesum_acc_sum(acc) == 1 + 2.0_dp**(-24), 'the total')
    call check(truesum_acc_sum(acc, mold=1.0_dp) == 1 + 2.0_dp**(-24), 'as a real64')
    call check(truesum_acc_sum(acc, mold=1.0_sp) == 1 + 2.0_sp**(-23), 'as a real32')
    call check(truesum_acc_mean(acc) == (1 + 2.0_dp**(-24)) / 8, 'the mean')
    call check(truesum_acc_mean(acc, 1.0_sp) == (1 + 2.0_sp**(-23)) / 8, 'the mean as a real32')

    by_words%words(70:71) = by_words%words(70:71) + [2_int64**32, -1_int64]
    call truesum_acc_normalize(by_words)
    call check(all(by_words%words == acc%words), 'adding words merges')
    acc = truesum_acc()
    call check(all(acc%words == 0), 'emptying')
  end subroutine

  subroutine test_arrays_of_accumulators()
    type(truesum_acc) :: rows(3), more(3)
    real(dp) :: x(3, 8), total

    x = reshape(numbers(size(x)), shape(x))
    call truesum_acc_add(rows, x(:, :5), dim=2)
    call truesum_acc_add(more, x(:, 6), dim=1, stat=stat, errmsg=errmsg)
    call check_error(bad_value, 'acc has shape [3], but must have shape []')
    call truesum_acc_add(more, x(:, 6:), dim=2)
    call truesum_acc_merge(rows, more)
    call check(all(truesum_acc_mean(rows) == sum(x, 2) / 8), 'a mean for each row')
    call check(all(truesum_acc_count(rows) == 8), 'a count for each row')
    call check(storage_size(rows) == 64 * truesum_acc_words, 'nothing but words')
    call truesum_sum_into(total, rows)
    call check(total == sum(x), 'the sum of accumulators')
  end subroutine

  subroutine test_weighted_means()
    real(sp), parameter :: x(3) = [1e30_sp, 7.0_sp, -1e30_sp]
    real(dp), parameter :: w(3) = 0.1_dp
    type(truesum_acc) :: products, weights

    call check(is_nan(truesum_acc_divide(products, weights)), 'no weight')
    call truesum_acc_add_products(products, x, w)
    call truesum_acc_add(weights, w)
    call check(truesum_acc_divide(products, weights) == 7 / 3.0_dp, 'a weighted mean')
    call check(truesum_acc_divide(products, weights, 1.0_sp) == 7 / 3.0_sp, 'as a real32')
  end subroutine

  subroutine test_saving()
    type(truesum_acc) :: acc, loaded
    integer(int8) :: bytes(truesum_acc_bytes)

    call truesum_acc_add(acc, [1e300_dp, 0.1_dp])
    bytes = truesum_acc_to_bytes(acc)
    call check(transfer(bytes(2:8), 'TRUESUM') == 'TRUESUM', 'the saved form')
    call truesum_acc_from_bytes(loaded, bytes)
    call check(all(loaded%words == acc%words), 'loading')
    call truesum_acc_from_bytes(loaded, bytes(:100), stat, errmsg)
    call check_error(bad_format, '100')
    bytes(300) = not(bytes(300))
    call truesum_acc_from_bytes(loaded, bytes, stat, errmsg)
    call check_error(bad_format, 'checksum')
    call check(all(loaded%words == acc%words), 'a failed load changes nothing')
  end subroutine

  subroutine sum_assumed_size(x, total)
    real(dp), intent(in) :: x(2, *)
    real(dp), intent(inout) :: total
    call truesum_sum_into(total, x, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine test_errors()
    real(dp) :: x(2, 3), total, pair(2)
    type(truesum_acc) :: acc
    integer(int32) :: whole
    character(4) :: short

    x = 1
    total = 7
    call truesum_sum_into(pair, x, dim=0, stat=stat, errmsg=errmsg)
    call check_error(bad_axis, 'dim is 0, but x has rank 2')
    call truesum_mean_into(pair, x, dim=3, stat=stat, errmsg=errmsg)
    call check_error(bad_axis, 'dim is 3')
    call truesum_sum_into(pair, x, dim=1, stat=stat, errmsg=errmsg)
    call check_error(bad_value, 'result has shape [2], but must have shape [3]')
    call truesum_sum_into(total, x, mask=x(:1, :) > 0, stat=stat, errmsg=errmsg)
    call check_error(bad_value, 'mask has shape [1, 3], but must have shape [2, 3]')
    call truesum_dot_into(total, x, x(1, :), stat=stat, errmsg=errmsg)
    call check_error(bad_value, 'y has shape [3], but must have shape [2, 3]')
    call truesum_sum_into(total, x, mask=2, stat=stat, errmsg=errmsg)
    call check_error(bad_type, 'mask must be logical')
    call truesum_sum_into(total, x > 0, stat=stat, errmsg=errmsg)
    call check_error(bad_type, 'x must be real')
    call truesum_sum_into(whole, x, stat=stat, errmsg=errmsg)
    call check_error(bad_type, 'float64 cannot give int32')
    call truesum_acc_add(acc, (1.0, 2.0), stat=stat, errmsg=errmsg)
    call check_error(bad_type, 'complex')
    call sum_assumed_size(x, total)
    call check_error(bad_value, 'assumed size')
    call check(total == 7 .and. truesum_acc_count(acc) == 0, 'a failure changes nothing')

    call truesum_sum_into(total, x, dim=9, stat=stat, errmsg=short)
    call check(short == 'dim', 'a short errmsg')
    call truesum_sum_into(total, x, stat=stat, errmsg=short)
    call check(stat == 0 .and. short == 'dim' .and. total == 6, 'success leaves errmsg alone')
  end subroutine
end program
