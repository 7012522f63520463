"""xarray's rules for the values of one variable. Each function takes an operand and axes."""

import math
import numbers
from typing import Any

import numpy
import xarray

from .. import _functions
from .._request import Axis, normalize_axes
from .operands import numbers_in
from .summed_area import summed_area

# The kinds of type that truesum has no sums of: durations, dates, text and objects.
OTHER_KINDS = "mMSUTO"


def skips_nan(x: Any, skipna: bool | None) -> bool:
    # pandas' own types of integers may have nulls, which count as NaNs.
    may_have_nan = x.dtype.kind not in "biu" or not isinstance(x.dtype, numpy.dtype)
    return may_have_nan and (skipna is None or bool(skipna))


def sum(x: Any, axis: Axis, skipna: bool | None, min_count: int | None, dtype: Any = None) -> Any:
    if axis == ():
        return x
    if not (skipna or skips_nan(x, skipna)):
        return _functions.sum(x, axis, dtype=dtype)
    if min_count is None:
        return _functions.nansum(x, axis, dtype=dtype)
    if (x.dtype if dtype is None else numpy.dtype(dtype)).kind in "biu":  # which has no NaN
        dtype = numpy.float64
    total = _functions.nansum(x, axis, dtype=dtype)
    too_few = _functions.nansum(numbers_in(x), axis) < min_count
    return numpy.where(too_few, total.dtype.type(math.nan), total)


def mean(x: Any, axis: Axis, skipna: bool | None, dtype: Any = None) -> Any:
    if axis == ():
        return x
    return (_functions.nanmean if skips_nan(x, skipna) else _functions.mean)(x, axis, dtype=dtype)


def var(x: Any, axis: Axis, skipna: bool | None, ddof: int, dtype: Any = None) -> Any:
    function = _functions.nanvar if skips_nan(x, skipna) else _functions.var
    return function(x, axis, correction=ddof, dtype=dtype)


def std(x: Any, axis: Axis, skipna: bool | None, ddof: int, dtype: Any = None) -> Any:
    function = _functions.nanstd if skips_nan(x, skipna) else _functions.std
    return function(x, axis, correction=ddof, dtype=dtype)


def cumsum(x: Any, axis: Axis, skipna: bool | None, dtype: Any = None) -> Any:
    axes = normalize_axes(axis, x.ndim)
    if len(axes) > 1:
        return summed_area(x, axes, skips_nan(x, skipna), dtype)
    if not axes:
        return x
    return _functions.cumsum(x, axes[0], skip_nan=skips_nan(x, skipna), dtype=dtype)


def by_xarray(name: str, data: Any, axis: Axis, **options: Any) -> Any:
    """For the OTHER_KINDS. Numbers among them would be added inexactly, so they are refused."""
    if data.dtype.kind == "O" and data.size and axis != ():
        first = numpy.asarray(data[(slice(1),) * data.ndim]).item()
        if isinstance(first, numbers.Number):
            raise TypeError("the numbers have dtype object; convert them with astype")
    variable = xarray.Variable([f"axis{a}" for a in range(data.ndim)], data)
    return getattr(variable, name)(axis=axis, **options).data
