"""The methods of `x.truesum`. xarray's `reduce` sees to dimensions, coordinates and attributes."""

from collections.abc import Callable
from typing import Any

import numpy
import xarray

from .._request import Axis
from . import reductions
from .operands import is_on_disk
from .weighted import Weighted


def _variables_of(data: Any) -> list[Any]:
    arrays = data.data_vars.values() if isinstance(data, xarray.Dataset) else [data]
    return [array.variable for array in arrays]


def _reduce(data: Any, reduction: Callable[..., Any], dim: Any, **arguments: Any) -> Any:
    # `reduce` would load what is on disk, so it gets placeholders that take no memory. They are
    # complex because xarray reads `imag`, which for a real array is a new one of full size.
    data = data.copy(deep=False)
    on_disk = {}
    for variable in _variables_of(data):
        if is_on_disk(variable) and variable.dtype.kind not in reductions.OTHER_KINDS:
            original = variable.copy(deep=False)
            variable.data = numpy.broadcast_to(0j, variable.shape)
            on_disk[id(variable.data)] = original

    def reduce_values(values: Any, axis: Axis = None, **options: Any) -> Any:
        if values.dtype.kind in reductions.OTHER_KINDS:
            return reductions.by_xarray(reduction.__name__, values, axis, **options)
        x = on_disk.get(id(values), values)
        result = reduction(x, axis, **options)
        return values if result is x else result

    if isinstance(data, xarray.Dataset):
        arguments["numeric_only"] = True
    result = data.reduce(reduce_values, dim, **arguments)
    for variable in _variables_of(result):
        if id(variable.data) in on_disk:  # it had none of the dimensions
            variable.data = on_disk[id(variable.data)]
    return result


class Accessor:
    """Exact reductions, each rounded once, with the arguments of xarray's own."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def sum(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        min_count: int | None = None,
        keep_attrs: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """The exact sum; NaN where skipping NaNs leaves fewer than `min_count` terms."""
        return _reduce(
            self._data,
            reductions.sum,
            dim,
            skipna=skipna,
            min_count=min_count,
            keep_attrs=keep_attrs,
            **kwargs,
        )

    def mean(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        keep_attrs: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """The exact mean."""
        return _reduce(
            self._data, reductions.mean, dim, skipna=skipna, keep_attrs=keep_attrs, **kwargs
        )

    def var(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        ddof: int = 0,
        keep_attrs: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """The exact variance, which divides by the count less `ddof`."""
        return _reduce(
            self._data,
            reductions.var,
            dim,
            skipna=skipna,
            ddof=ddof,
            keep_attrs=keep_attrs,
            **kwargs,
        )

    def std(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        ddof: int = 0,
        keep_attrs: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """The exact root of the variance."""
        return _reduce(
            self._data,
            reductions.std,
            dim,
            skipna=skipna,
            ddof=ddof,
            keep_attrs=keep_attrs,
            **kwargs,
        )

    def cumsum(
        self,
        dim: Any = None,
        *,
        skipna: bool | None = None,
        keep_attrs: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Each prefix's exact sum. Over several dimensions too, it is rounded only once."""
        sums = _reduce(
            self._data, reductions.cumsum, dim, skipna=skipna, keep_attrs=keep_attrs, **kwargs
        )
        return sums.assign_coords(self._data.coords) if isinstance(sums, xarray.Dataset) else sums

    def weighted(self, weights: Any) -> Weighted:
        """Gives `sum` and `mean` with these weights: a DataArray that holds no NaN."""
        return Weighted(self._data, weights)
