"""Prefix sums along several axes at once, each rounded once.

Rounding after each axis would round several times. So the values are cut into integer digits, whose
prefix sums are exact, and one dot product joins the digits again.
"""

import math
from typing import Any

import numpy

from .._functions import cumsum, dot

_DOUBLE_BITS, _INTEGER_BITS, _LEAST_EXPONENT = 53, 63, -1074


def _along_each(x: Any, axes: tuple[int, ...], dtype: Any = None) -> Any:
    for axis in axes:
        x = cumsum(x, axis, dtype=dtype)
    return x


def _of_reals(x: Any, axes: tuple[int, ...], dtype: Any) -> Any:
    is_finite = numpy.isfinite(x)
    rest = numpy.where(is_finite, x, 0).astype(numpy.float64)
    terms = math.prod(x.shape[axis] for axis in axes)
    digit_bits = min(_DOUBLE_BITS, _INTEGER_BITS - terms.bit_length())
    sums: list[Any] = []
    units = []
    while (largest := numpy.abs(rest).max(initial=0)) or not sums:
        unit = math.ldexp(1, max(math.frexp(largest)[1] - digit_bits, _LEAST_EXPONENT))
        with numpy.errstate(under="ignore"):
            digits = numpy.trunc(rest / unit)
        rest -= digits * unit
        sums.append(_along_each(digits.astype(numpy.int64), axes))
        units.append(unit)
    result = dot(numpy.stack(sums, -1), numpy.array(units), axis=-1, dtype=dtype)
    if is_finite.all():
        return result
    specials = _along_each(numpy.where(is_finite, 0, x), axes, dtype)
    return numpy.where(specials == 0, result, specials)


def _in_memory(x: Any, axes: tuple[int, ...], skip_nan: bool, result_type: Any) -> Any:
    if skip_nan:
        x = numpy.where(x == x, x, 0)
    if x.dtype.kind != "c":
        return _of_reals(x, axes, result_type)
    result = numpy.empty(x.shape, result_type)
    result.real, result.imag = (_of_reals(p, axes, result.real.dtype) for p in (x.real, x.imag))
    return result


def summed_area(x: Any, axes: tuple[int, ...], skip_nan: bool, dtype: Any) -> Any:
    # Asking for the prefix sums of nothing checks the types as every other call does.
    result_type = cumsum(numpy.empty(0, x.dtype), dtype=dtype).dtype
    if x.dtype.kind in "biu":
        if result_type.kind not in "iu":
            raise TypeError("over several dimensions, the cumsum of integers is an integer")
        return _along_each(x, axes, result_type)
    if not hasattr(x, "map_blocks"):
        return _in_memory(numpy.asarray(x), axes, skip_nan, result_type)
    whole = x.rechunk({axis: -1 if axis in axes else "auto" for axis in range(x.ndim)})
    sums = whole.map_blocks(_in_memory, axes, skip_nan, result_type, dtype=result_type)
    return sums.rechunk(x.chunks)
