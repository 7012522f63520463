"""JAX arrays that are concrete and on one device; _jax has the others.

JAX exposes no stream for these, so our work goes on the legacy one, ordered through DLPack.
"""

import math
from typing import Any, NamedTuple

import jax
import numpy

from .. import _native
from .._codes import CPU, TYPES, type_code
from .._cuda import order_streams
from .._native import View
from .._request import Shape
from .base import Library, is_older, refuse_to_count_groups, require_version
from .foreign import export
from .numpy import LIBRARY as NUMPY
from .numpy import numpy_type

require_version(jax, "0.4.18")
_OLDEST_TO_COMPILE = "0.8.0"

# Room for a small result is uploaded, which is quicker than compiling a fill for its shape.
_MAX_TO_UPLOAD = 1 << 14


class _Pending:
    """An array that our queued work has yet to fill.

    from_dlpack names a stream of JAX's when it asks for the memory, which is our one chance to make
    that stream wait for ours.
    """

    def __init__(self, array: Any, device: int, stream: int) -> None:
        self._array = array
        self._device = device
        self._stream = stream

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        if stream is None:
            _native.await_stream(self._device, self._stream)
        else:
            order_streams(self._device, first=self._stream, then=stream)
        return self._array.__dlpack__(stream=stream, **options)


class _Placement(NamedTuple):
    device: Any
    # A committed array is tied to its device, and JAX refuses to combine it with another's.
    is_committed: bool


def _placement_of(like: Any) -> _Placement:
    if isinstance(like, _Placement):
        return like
    return _Placement(next(iter(like.devices())), like._committed)


def _uncommitted(array: Any) -> Any:
    """The same memory. JAX's public ways to take over memory all commit it."""
    return type(array)(array.aval, array.sharding, [array], committed=False)


def _is_traced(x: Any) -> bool:
    return isinstance(x, jax.core.Tracer)


def result_dtype(element_type: int) -> Any:
    dtype = numpy.dtype(numpy_type(element_type))
    if jax.dtypes.canonicalize_dtype(dtype) != dtype:
        raise TypeError(
            f"the result would be {TYPES[element_type].name}, but JAX has 64-bit types off; "
            "pass a narrower dtype, or set jax_enable_x64"
        )
    return dtype


def narrowed(array: Any, name: str) -> Any:
    """A NumPy array that JAX will take as it is. JAX would narrow it in silence."""
    dtype = jax.dtypes.canonicalize_dtype(array.dtype.newbyteorder("="))
    with numpy.errstate(all="ignore"):
        narrow = array.astype(dtype, copy=False)
    if dtype.itemsize < array.itemsize and not numpy.array_equal(narrow, array, equal_nan=True):
        raise TypeError(
            f"{name} is {array.dtype.name}, but JAX has 64-bit types off, and {dtype.name} would "
            "change its values; convert it with jax.numpy.asarray, or set jax_enable_x64"
        )
    return narrow


class Jax(Library):
    lends_memory = True

    def needs_xla(self, x: Any) -> bool:
        """With an old JAX, `view` says what to do."""
        has_no_view = _is_traced(x) or len(x.devices()) != 1
        return has_no_view and not is_older(jax, _OLDEST_TO_COMPILE)

    def _refuse_view(self, x: Any) -> None:
        if _is_traced(x) and self.needs_xla(x):
            raise TypeError(
                "only truesum's functions take a traced JAX array; call truesum.sum or its like "
                "here, or add to the Accumulator outside jit, grad and vmap"
            )
        if _is_traced(x):
            raise TypeError(
                f"truesum needs JAX {_OLDEST_TO_COMPILE} or later for traced arrays, but "
                f"{jax.__version__} is loaded; upgrade it, or call it outside jit, grad and vmap"
            )
        if len(x.devices()) != 1:
            raise ValueError(
                "the array is spread over several devices; add to an Accumulator the data of those "
                "addressable_shards whose replica_id is 0, as the others are copies. From JAX "
                f"{_OLDEST_TO_COMPILE}, truesum's functions take the whole array"
            )

    def view(self, x: Any) -> View:
        self._refuse_view(x)
        element_type = type_code(x.dtype)
        return export(x).retype(element_type)  # older versions export bool as uint8

    def view_of_out(self, out: Any) -> View:
        raise TypeError("a JAX array is immutable, so it cannot be out")

    def empty(self, shape: Shape, element_type: int, like: Any) -> Any:
        dtype = result_dtype(element_type)
        device = _placement_of(like).device
        if device.platform == "cpu":
            return numpy.empty(shape, dtype)
        with jax.ensure_compile_time_eval():
            if math.prod(shape) <= _MAX_TO_UPLOAD:
                return jax.device_put(numpy.zeros(shape, dtype), device)
            return jax.numpy.zeros(shape, dtype, device=device)

    def from_list(self, values: Any, element_type: int, like: Any) -> Any:
        # With 64-bit types off, device_put would wrap a large int where NumPy refuses it.
        array = numpy.array(values, jax.dtypes.canonicalize_dtype(numpy_type(element_type)))
        device = _placement_of(like).device
        return array if device.platform == "cpu" else jax.device_put(array, device)

    def place_weights(self, weights: Any, like: Any) -> Any:
        if _is_traced(like) or len(like.devices()) != 1:
            return weights
        device = _placement_of(like).device
        if device.platform == "cpu":
            return weights
        with jax.ensure_compile_time_eval():
            return jax.device_put(narrowed(weights, "weights"), device)

    def largest_key(self, keys: Any) -> int:
        if not self.needs_xla(keys):
            return super().largest_key(keys)
        self.check_keys(type_code(keys.dtype), CPU)
        if _is_traced(keys):
            refuse_to_count_groups("while JAX traces them")
        return int(self.maximum(keys)) if keys.size else -1

    def maximum(self, keys: Any) -> Any:
        with jax.ensure_compile_time_eval():
            return keys.max()

    def stand_in(self, x: Any) -> Any:
        return _placement_of(x)

    def view_of_result(self, result: Any, like: Any) -> View:
        return (NUMPY if isinstance(result, numpy.ndarray) else self).view(result)

    def deliver(self, result: Any, like: Any, device: int, stream: int) -> Any:
        """As with JAX's own functions, the result is committed only if the input is."""
        place = _placement_of(like)
        if device == CPU:
            with jax.default_device(place.device):
                return jax.device_put(result, place.device if place.is_committed else None)
        if result.size:
            result = jax.dlpack.from_dlpack(_Pending(result, device, stream))
        return result if place.is_committed else _uncommitted(result)


LIBRARY = Jax()
