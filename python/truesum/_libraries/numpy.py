"""NumPy arrays and scalars, and whatever converts to one through __array__."""

import sys
from typing import Any

import numpy

from .. import _native
from .._codes import BF16, BYTE_SWAPPED, TYPES, type_code
from .._native import View
from .._request import Shape
from .base import Library, require_version
from .conversion import converted

require_version(numpy, "1.23")


def numpy_type(element_type: int) -> Any:
    if element_type != BF16:
        return TYPES[element_type].name
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("NumPy has no bfloat16 of its own; install ml_dtypes") from None
    return ml_dtypes.bfloat16


class NumPy(Library):
    takes_blocks = True

    def as_array(self, x: Any) -> Any:
        return numpy.asarray(x) if isinstance(x, (numpy.ndarray, numpy.generic)) else converted(x)

    def view(self, x: Any) -> View:
        array = self.as_array(x)
        if type_code(array.dtype) != BF16:
            return _native.view_of(array)
        # The buffer protocol has no format for bfloat16.
        view = _native.view_of(array.view(numpy.uint16)).retype(BF16)
        return view if array.dtype.isnative else view.toggle(BYTE_SWAPPED)

    def view_of_out(self, out: Any) -> View:
        if not isinstance(out, numpy.ndarray):
            raise TypeError(f"out must be an array, not {type(out).__name__}")
        if self.has_hidden(out):
            raise ValueError("out has masked elements, which would hide the result; unmask them")
        return self.view(out)

    def empty(self, shape: Shape, element_type: int, like: Any) -> Any:
        return numpy.empty(shape, numpy_type(element_type))

    def from_list(self, values: Any, element_type: int, like: Any) -> Any:
        return numpy.array(values, numpy_type(element_type))

    def maximum(self, keys: Any) -> Any:
        if self.has_hidden(keys):
            return keys.max() if keys.count() else -1
        return self.as_array(keys).max()

    def hidden(self, x: Any) -> Any:
        masked = sys.modules.get("numpy.ma")
        if masked and isinstance(x, masked.MaskedArray) and x.mask is not masked.nomask:
            return x.mask
        return None

    def deliver(self, result: Any, like: Any, device: int, stream: int) -> Any:
        return result if result.ndim else result[()]


LIBRARY = NumPy()

_native.register_numpy(
    LIBRARY.empty,
    LIBRARY.default_type,
    numpy.ndarray,
    {code: numpy.dtype(row.name).type for code, row in TYPES.items() if code != BF16},
)
