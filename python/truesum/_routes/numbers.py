"""Lists and other iterables of Python numbers."""

import sys
from collections.abc import Iterator
from typing import Any

from .. import _native
from .._codes import BF16, C64, DOT, F16, F32, F64, SKIP_NAN, SUM, type_code
from .._libraries.base import Library
from .._native import View
from .._request import Request, normalize_axes


def is_number(item: Any) -> bool:
    return isinstance(item, (float, int, getattr(sys.modules.get("numpy"), "generic", ())))


def _to_float_or_int(item: Any) -> float | int:
    """Takes only what converts with no loss: NumPy's real scalars."""
    if not is_number(item) or (code := type_code(item.dtype)) >= C64:
        raise TypeError(
            f"an iterable must hold floats and ints, not {type(item).__name__}; convert each "
            "item, or make one array of them"
        )
    if code in (F16, BF16, F32):
        return _native.widen_bits(int.from_bytes(item.tobytes(), "little"), code)
    return int(item)


def iterate(values: Any) -> Iterator[Any]:
    if isinstance(values, (float, int)):
        return iter((values,))
    try:
        if not isinstance(values, str):
            iterator: Iterator[Any] = iter(values)
            return iterator
    except TypeError:
        pass
    raise TypeError(
        f"expected an array or an iterable of numbers, not {type(values).__name__}; the types of "
        f"arrays are {_native.SUPPORTED_TYPES}"
    )


def words_of(op: int, x: Any, y: Any = None) -> bytes:
    """The words of an accumulator."""
    ys = None if y is None else iterate(y)
    return _native.total_of_numbers(op, iterate(x), ys, _to_float_or_int)


class Numbers(Library):
    def view(self, x: Any) -> View:
        raise TypeError(f"expected an array, not {type(x).__name__}; make an array of it")

    def reduce(self, request: Request) -> float:
        needs_array = (
            request.keepdims
            or request.out is not None
            or request.offsets is not None
            or not (request.where is None or request.where is True)
            or normalize_axes(request.axis, 1) != (0,)
        )
        if needs_array:
            raise TypeError(
                f"a {type(request.x).__name__} gives a single float, with no axes, keepdims, out, "
                "where or segments; make it an array"
            )
        if len(getattr(request.y, "shape", ())) > 1:  # a table would give its columns' labels
            raise ValueError(f"x is a vector, but y has shape {request.y.shape}; make x an array")
        element_type = F64 if request.dtype is None else type_code(request.dtype)
        if not F16 <= element_type <= F64:
            raise TypeError("an iterable gives a float, so dtype must be a float type")
        op = request.op & ~SKIP_NAN
        total = words_of(request.op, request.x, request.y)
        return _native.round_total(total, SUM if op == DOT else op, element_type)


LIBRARY = Numbers()
