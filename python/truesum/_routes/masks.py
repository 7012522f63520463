"""Calls in which a NumPy masked array meets another mask.

Broadcast together the masks can be far larger than any operand, so a long call is halved until each
part's mask is small. A keyed sum's are combined whole, which takes at most a byte for each element
of x.
"""

import math
from typing import Any

import numpy

from .. import _native
from .._codes import ACC, ACCUMULATE, C128, SUM
from .._hidden import view_of_mask
from .._libraries import library_of
from .._libraries.numpy import LIBRARY
from .._native import View
from .._request import Request, Shape, lay_out
from .._unrounded import Partial, merge, partial_of_views, rounded

_MAX_MASK = 1 << 18
# A summed axis is cut only for this few outputs, as each may then need accumulators of a kilobyte.
_MAX_PARTIALS = 64


def _halves(arrays: list[Any], lengths: Shape) -> tuple[int, list[list[Any]]]:
    axis = lengths.index(max(lengths))
    halves = zip(*[numpy.array_split(array, 2, axis) for array in arrays], strict=True)
    return axis, [list(half) for half in halves]


def _views(request: Request, arrays: list[Any]) -> tuple[View, View | None, View]:
    x, y, where, *hidden = arrays
    return (
        LIBRARY.view(x),
        None if request.y is None else LIBRARY.view(y),
        view_of_mask(hidden, where),
    )


def _partial_of(request: Request, arrays: list[Any], out_type: int) -> Partial:
    x = arrays[0]
    if x.size <= _MAX_MASK:
        return partial_of_views(request, out_type, *_views(request, arrays))
    axes: Any = request.axis
    _, halves = _halves(arrays, tuple(n if a in axes else 0 for a, n in enumerate(x.shape)))
    return merge([_partial_of(request, half, out_type) for half in halves])


def _reduce(request: Request, arrays: list[Any], out_type: int) -> Any:
    """The arrays are x, y, where and the masks, all of one shape. The summed axes are kept."""
    x = arrays[0]
    axes, shape = lay_out(request.axis, True, x)
    if x.size <= _MAX_MASK:
        result, out = LIBRARY.new_result(shape, out_type, None)
        _run_whole(request, out, *_views(request, arrays), axes)
        return result
    if math.prod(shape) <= _MAX_PARTIALS:
        return rounded(_partial_of(request, arrays, out_type), request, out_type)
    axis, halves = _halves(arrays, shape)
    return numpy.concatenate([_reduce(request, half, out_type) for half in halves], axis)


def _run_whole(
    request: Request, out: View, x: View, y: View | None, mask: View, axes: Shape | None
) -> None:
    operands = (x, y, mask, axes, None, None, None)
    _native.reduce(request.op, request.flags, out, 0, *operands, request.correction)


def run(
    request: Request, out: View, x: View, y: View | None, hidden: list[Any], axes: Shape | None
) -> None:
    """request.where is from _hidden.as_array."""
    where = request.where
    operands = [request.x, request.x if request.y is None else request.y]
    must_split = numpy.broadcast(where, *hidden).size > _MAX_MASK
    # The copy below moves at most 8 bytes for an output.
    can_split = out.type != C128 and all(library_of(a) is LIBRARY for a in operands)
    if not (must_split and can_split):
        _run_whole(request, out, x, y, view_of_mask(hidden, where), axes)
        return

    operands = [LIBRARY.as_array(operand) for operand in operands]
    shape = numpy.broadcast(*operands).shape
    arrays = [numpy.broadcast_to(array, shape) for array in (*operands, where, *hidden)]
    axes = tuple(range(len(shape))) if axes is None else axes
    part = request._replace(flags=request.flags & ~ACCUMULATE, axis=axes)
    result = _reduce(part, arrays, out.type)
    # A sum over no axes copies it to out. Floats go as integers, since a sum would turn -0 into 0.
    if out.type == ACC:
        source = LIBRARY.view(result.reshape(*out.shape, _native.ACC_WORDS)).retype(ACC)
    else:
        source = LIBRARY.view(result.reshape(out.shape).view(f"u{result.itemsize}"))
        out.retype(source.type)
    _native.reduce(SUM, request.flags & ACCUMULATE, out, 0, source, None, None, ())
