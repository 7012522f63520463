"""CuPy arrays."""

from typing import Any

import cupy

from .. import _native
from .._codes import BYTE_SWAPPED, type_code
from .._native import View
from .._request import Shape
from .base import Library, require_version
from .numpy import numpy_type

require_version(cupy, "13.0")


class CuPy(Library):
    def view(self, x: Any) -> View:
        # DLPack counts strides in elements, so it cannot describe a field of a packed record.
        memory, dtype = x.data, x.dtype
        view = _native.view_at(
            x, memory.ptr, type_code(dtype), x.shape, x.strides, memory.device_id
        )
        return view if dtype.isnative else view.toggle(BYTE_SWAPPED)

    def empty(self, shape: Shape, element_type: int, like: Any) -> Any:
        with getattr(like, "device", like):
            return cupy.empty(shape, numpy_type(element_type))

    def from_list(self, values: Any, element_type: int, like: Any) -> Any:
        with like.device:
            return cupy.array(values, numpy_type(element_type))

    def place_weights(self, weights: Any, like: Any) -> Any:
        with like.device:
            return cupy.asarray(weights)

    def stream(self, device: int) -> int:
        return int(cupy.cuda.get_current_stream(device).ptr)

    def stand_in(self, x: Any) -> Any:
        return cupy.cuda.Device(x.data.device_id)


LIBRARY = CuPy()
