"""Any other object with DLPack or the buffer protocol."""

import array
import string
import struct
from typing import Any

from .. import _native
from .._codes import BOOL, C64, C128, CPU, F32, F64, TYPE_NAMES, U64
from .._cuda import DeviceWords, Queue
from .._native import View
from .._request import Shape
from . import library_named, library_of
from .base import Library

_DLPACK_GPUS = (2, 13)  # CUDA's device memory and managed memory
_DLPACK_LEGACY_STREAM = 1


def export(x: Any) -> View:
    """x's memory, which its library is asked to have ready for the legacy stream."""
    on_gpu = x.__dlpack_device__()[0] in _DLPACK_GPUS
    options = {"stream": _DLPACK_LEGACY_STREAM} if on_gpu else {}
    try:
        capsule = x.__dlpack__(**options, max_version=(1, 0), copy=False)
    except TypeError:
        capsule = x.__dlpack__(**options)  # from before DLPack 1.0
    return _native.view_of(capsule)


class _Number:
    """Room for one result, for an input that has no library to make arrays with."""

    def __init__(self, element_type: int, device: int) -> None:
        self.type = element_type
        self.device = device
        self.on_gpu = None if device == CPU else DeviceWords(device)
        self.on_host = array.array("q", [0, 0])

    def view(self) -> View:
        address = self.on_gpu.address if self.on_gpu else self.on_host.buffer_info()[0]
        return _native.view_at(self, address, self.type, (), (), self.device)

    def value(self, stream: int) -> int | float | complex:
        data = (self.on_gpu.download(stream) if self.on_gpu else self.on_host).tobytes()
        name = TYPE_NAMES[self.type]
        if self.type in (C64, C128):
            part, layout = (F32, "<2I") if self.type == C64 else (F64, "<2Q")
            real, imag = (_native.widen_bits(b, part) for b in struct.unpack_from(layout, data))
            return complex(real, imag)
        size = int(name.lstrip(string.ascii_lowercase)) // 8
        bits = int.from_bytes(data[:size], "little", signed=name.startswith("int"))
        return bits if self.type <= U64 else _native.widen_bits(bits, self.type)


def _namespace(x: Any) -> Any:
    return x.__array_namespace__() if hasattr(x, "__array_namespace__") else None


class Foreign(Library):
    lends_memory = True

    def view(self, x: Any) -> View:
        return export(x) if hasattr(x, "__dlpack__") else _native.view_of(x)

    def _device(self, like: Any) -> int:
        return like if isinstance(like, int) else self.view(like).device

    def empty(self, shape: Shape, element_type: int, like: Any) -> Any:
        if namespace := _namespace(like):
            dtype = getattr(namespace, TYPE_NAMES[element_type], None)
            if dtype is None:
                raise TypeError(f"x's library has no {TYPE_NAMES[element_type]}; pass dtype")
            return namespace.empty(shape, dtype=dtype, device=like.device)
        device = self._device(like)
        if not shape:
            return _Number(element_type, device)
        if device != CPU:
            raise TypeError(f"truesum cannot make a {type(like).__name__} for the result; pass out")
        return library_named("numpy").empty(shape, element_type, like)

    def from_list(self, values: Any, element_type: int, like: Any) -> Any:
        if namespace := _namespace(like):
            dtype = getattr(namespace, TYPE_NAMES[element_type])
            return namespace.asarray(values, dtype=dtype, device=like.device)
        if element_type == BOOL:
            return library_named("numpy").from_list(values, element_type, like)
        return array.array("q", values)

    def stand_in(self, x: Any) -> Any:
        return self.empty((0,), F32, x) if _namespace(x) else self._device(x)

    def view_of_result(self, result: Any) -> View:
        return result.view() if isinstance(result, _Number) else library_of(result).view(result)

    def deliver(self, result: Any, queue: Queue, like: Any) -> Any:
        if isinstance(result, _Number):
            return result.value(queue.stream)
        queue.wait()  # its library's stream is unknown
        return result


LIBRARY = Foreign()
