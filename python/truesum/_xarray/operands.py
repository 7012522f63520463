"""xarray's variables as operands of the public functions. What is on disk stays there."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy
import xarray
from xarray.core import indexing


def is_on_disk(variable: Any) -> bool:
    """Whether its `data` would load it. xarray has no public way to ask."""
    return hasattr(variable._data, "get_duck_array") and not variable._in_memory


class _Derived(xarray.backends.BackendArray):  # type: ignore[misc]
    """Computes each block as it is asked for, from the same block of a variable."""

    def __init__(
        self, variable: Any, sizes: Mapping[Hashable, int], function: Callable[[Any], Any]
    ) -> None:
        self.variable, self.dims, self.function = variable, tuple(sizes), function
        self.shape = tuple(sizes.values())
        self.dtype = function(numpy.empty(0, variable.dtype)).dtype

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> Any:
        spans = dict(zip(self.dims, key, strict=True))
        dims = [dim for dim in self.dims if isinstance(spans[dim], slice)]
        block = self.variable.isel(spans, missing_dims="ignore").compute()
        shape = numpy.broadcast_to(0, self.shape)[key].shape
        return self.function(block.set_dims(dims, shape).data)


def _derived(variable: Any, sizes: Mapping[Hashable, int], function: Callable[[Any], Any]) -> Any:
    data = indexing.LazilyIndexedArray(_Derived(variable, sizes, function))
    return xarray.Variable(tuple(sizes), data, encoding=variable.encoding)


def laid_out(variable: Any, sizes: Mapping[Hashable, int]) -> Any:
    """The operand, transposed and broadcast to have those dimensions."""
    if is_on_disk(variable):
        return _derived(variable, sizes, numpy.asarray)
    return variable.set_dims(sizes).data


def numbers_in(operand: Any) -> Any:
    """An operand that is true wherever this one is not NaN."""
    if isinstance(operand, xarray.Variable):
        return _derived(operand, operand.sizes, numbers_in)
    return operand == operand
