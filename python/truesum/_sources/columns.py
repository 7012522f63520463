"""Arrow's columns and pandas' nullable ones, read where they lie."""

from typing import Any

import numpy

from .. import _native
from .._codes import TYPES
from .base import Column, Index

# Masks that meet are combined, so even one that is read in place is cut to this length.
_MAX_MASK = 1 << 20


class _Memory:
    """NumPy keeps this alive for as long as it uses the memory, and this keeps the column."""

    def __init__(self, column: _native.Column, address: int, length: int, dtype: Any) -> None:
        self.column = column
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "shape": (length,),
            "typestr": dtype.str,
        }


def _with_nulls(values: Any, nulls: Any) -> Any:
    return numpy.ma.MaskedArray(values, nulls) if nulls is not None and nulls.any() else values


class ArrowColumn(Column):
    def __init__(self, column: _native.Column) -> None:
        self._column = column
        self.shape = (column.length,)
        self.dtype = numpy.dtype(TYPES[column.type].name)
        self.may_have_nulls = column.may_have_nulls

    def block_end(self, start: int) -> int:
        return self._column.block_end(start)

    def read(self, index: Index) -> Any:
        column, start, stop = self._column, index[0].start, index[0].stop
        if start == stop:
            return numpy.empty(0, self.dtype)
        nulls = numpy.empty(stop - start, bool) if self.may_have_nulls else None
        if (address := column.address(start, stop)) is None:
            values = numpy.empty(stop - start, self.dtype)
            column.unpack(start, stop, values, nulls)
        else:
            values = numpy.asarray(_Memory(column, address, stop - start, self.dtype))
            column.unpack(start, stop, None, nulls)
        return _with_nulls(values, nulls)


class NullableColumn(Column):
    """pandas' own, which is two NumPy arrays. Its Arrow export would need pyarrow, and a copy."""

    def __init__(self, array: Any) -> None:
        self._values, self._nulls = array._data, array._mask
        self.shape, self.dtype = self._values.shape, self._values.dtype
        self.may_have_nulls = bool(self._nulls.any())

    def block_end(self, start: int) -> int:
        return min(start + _MAX_MASK, self.shape[0]) if self.may_have_nulls else self.shape[0]

    def read(self, index: Index) -> Any:
        return _with_nulls(self._values[index], self._nulls[index] if self.may_have_nulls else None)
