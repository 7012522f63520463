"""Weighted sums and means, with xarray's rules for alignment and for the result's type."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy
import xarray

from .. import _functions
from .operands import is_on_disk, laid_out, numbers_in
from .reductions import OTHER_KINDS, skips_nan


def _refuse_nan(weights: Any) -> Any:
    if _functions.sum(numbers_in(weights)) != math.prod(weights.shape):
        raise ValueError(
            "`weights` cannot contain missing values; replace them with `weights.fillna(0)`"
        )
    return weights


def _checked(weights: Any) -> Any:
    if not isinstance(weights, xarray.DataArray):
        raise ValueError("`weights` must be a DataArray")
    if weights.chunks is None:
        _refuse_nan(laid_out(weights.variable, weights.sizes))
        return weights
    checked_later = weights.data.map_blocks(_refuse_nan, dtype=weights.dtype)
    return weights.copy(deep=False, data=checked_later)


def _summed_dims(dim: Any, dims: Iterable[Hashable]) -> list[Hashable]:
    known = tuple(dims)
    if dim is None or dim is ...:
        return list(known)
    named = list(dim) if isinstance(dim, Iterable) and not isinstance(dim, str) else [dim]
    if missing := tuple(name for name in named if name not in known):
        raise ValueError(f"Dimensions {missing} not found in the dimensions {known}")
    return [name for name in known if name in named]


def _result_type(x: Any, weights: Any, is_mean: bool) -> Any:
    """None stands for a 64-bit integer, where xarray's narrower one could overflow."""
    x, weights = (getattr(dtype, "numpy_dtype", dtype) for dtype in (x, weights))  # from pandas'
    products = numpy.result_type(x, weights)
    if not is_mean:
        return None if products.kind in "biu" else products
    # xarray counts bool weights in an int64, and then makes the total a float that can be NaN.
    if weights.kind in "biu":
        weights = numpy.float32 if weights.kind != "b" and weights.itemsize <= 2 else numpy.float64
    return numpy.result_type(products, weights)


def _kept_coords(arrays: list[Any], dims: list[Hashable]) -> Any:
    """A name goes if it is one of the dimensions, or lies along one in either array."""
    gone = {n for array in arrays for n, c in array.coords.items() if set(c.dims) & set(dims)}
    first, second = (
        a.coords.to_dataset().drop_vars(gone | set(dims), errors="ignore") for a in arrays
    )
    return first.coords.merge(second.coords).coords


def _reduce(array: Any, weights: Any, dim: Any, skipna: bool | None, is_mean: bool) -> Any:
    join = "exact" if xarray.get_options()["arithmetic_join"] == "exact" else "inner"
    array, weights = xarray.align(array, weights, join=join, copy=False)
    sizes = {**array.sizes, **weights.sizes}
    summed = _summed_dims(dim, sizes)

    if array.dtype.kind in OTHER_KINDS:
        raise TypeError(f"only numbers can be weighted, not {array.dtype}; drop that variable")

    x, w = array.variable.to_base_variable(), weights.variable.to_base_variable()
    if x.chunks is None and w.chunks is not None:
        x = x.chunk("auto")
    if x.chunks is not None and is_on_disk(w):
        w = w.chunk("auto")
    x = laid_out(x, sizes)
    w = laid_out(w, {name: w.sizes.get(name, 1) for name in sizes})
    options: dict[str, Any] = {
        "axis": tuple(list(sizes).index(name) for name in summed),
        "skip_nan": skips_nan(x, skipna),
        "dtype": _result_type(x.dtype, w.dtype, is_mean),
    }
    data = (
        _functions.average(x, weights=w, **options) if is_mean else _functions.dot(x, w, **options)
    )

    kept = [name for name in sizes if name not in summed]
    return xarray.DataArray(data, _kept_coords([array, weights], summed), kept)


class Weighted:
    """What `x.truesum.weighted(weights)` gives."""

    def __init__(self, data: Any, weights: Any) -> None:
        self._data, self._weights = data, _checked(weights)

    def _apply(self, dim: Any, skipna: bool | None, keep_attrs: bool | None, is_mean: bool) -> Any:
        arguments = (self._weights, dim, skipna, is_mean)
        if isinstance(self._data, xarray.Dataset):
            _summed_dims(dim, {**self._data.sizes, **self._weights.sizes})
            return self._data.map(_reduce, keep_attrs, arguments)
        name = object()  # which no coordinate has
        result = self._data.to_dataset(name=name).map(_reduce, keep_attrs, arguments)[name]
        result.name = self._data.name
        return result

    def sum(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """The exact sum of the products with the weights, rounded once."""
        return self._apply(dim, skipna, keep_attrs, is_mean=False)

    def mean(
        self, dim: Any = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Any:
        """The exact weighted mean, rounded once; NaN where the weights add up to 0."""
        return self._apply(dim, skipna, keep_attrs, is_mean=True)
