"""Any other object with DLPack or the buffer protocol."""

import array
from typing import Any

from .. import _native
from .._codes import BOOL, CPU, F32, INTEGERS, TYPES
from .._cuda import DeviceWords
from .._native import View
from .._request import Shape
from .base import Library, refuse_to_count_groups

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
        row = TYPES[self.type]
        bits = int.from_bytes(data[: row.size], "little", signed=row.family == "signed")
        if row.family == "complex":
            imag, real = divmod(bits, 256 ** TYPES[row.part].size)
            return complex(_native.widen_bits(real, row.part), _native.widen_bits(imag, row.part))
        return bits if self.type in INTEGERS else _native.widen_bits(bits, self.type)


def _namespace(x: Any) -> Any:
    return x.__array_namespace__() if hasattr(x, "__array_namespace__") else None


def _numpy() -> Library:
    """Imported late, since buffers and their whole sums work without NumPy."""
    from .numpy import LIBRARY

    return LIBRARY


class Foreign(Library):
    lends_memory = True

    def view(self, x: Any) -> View:
        return export(x) if hasattr(x, "__dlpack__") else _native.view_of(x)

    def _device(self, like: Any) -> int:
        return like if isinstance(like, int) else self.view(like).device

    def empty(self, shape: Shape, element_type: int, like: Any) -> Any:
        if namespace := _namespace(like):
            dtype = getattr(namespace, TYPES[element_type].name, None)
            if dtype is None:
                raise TypeError(f"x's library has no {TYPES[element_type].name}; pass dtype")
            return namespace.empty(shape, dtype=dtype, device=like.device)
        device = self._device(like)
        if not shape:
            return _Number(element_type, device)
        if device != CPU:
            raise TypeError(f"truesum cannot make a {type(like).__name__} for the result; pass out")
        return _numpy().empty(shape, element_type, like)

    def from_list(self, values: Any, element_type: int, like: Any) -> Any:
        if namespace := _namespace(like):
            dtype = getattr(namespace, TYPES[element_type].name)
            return namespace.asarray(values, dtype=dtype, device=like.device)
        if element_type == BOOL:
            return _numpy().from_list(values, element_type, like)
        return array.array("q", values)

    def maximum(self, keys: Any) -> Any:
        if namespace := _namespace(keys):
            return namespace.max(keys)
        if self._device(keys) != CPU:
            refuse_to_count_groups(f"from a {type(keys).__name__} on a GPU")
        import numpy

        if hasattr(keys, "__dlpack__"):
            return numpy.from_dlpack(keys).max()
        return numpy.asarray(memoryview(keys)).max()  # NumPy would take bytes for a string

    def stand_in(self, x: Any) -> Any:
        return self.empty((0,), F32, x) if _namespace(x) else self._device(x)

    def view_of_result(self, result: Any, like: Any) -> View:
        if isinstance(result, _Number):
            return result.view()
        return (self if _namespace(like) else _numpy()).view(result)

    def deliver(self, result: Any, like: Any, device: int, stream: int) -> Any:
        if isinstance(result, _Number):
            return result.value(stream)
        if device != CPU:  # its library's stream is unknown, so nothing else would wait for us
            _native.await_stream(device, stream)
        return result


LIBRARY = Foreign()
