"""Calls in which a NumPy masked array meets another mask.

The C library takes one mask, so they must be combined. Broadcast together they can be far larger
than any operand, so a long call is halved until each part's mask is small. A keyed sum's
are combined whole, which takes at most a byte for each element of x.
"""

import functools
import math
from typing import Any

import numpy

from .. import _native
from .._codes import ACC, ACCUMULATE, INTEGERS, NEGATED, OPERATIONS, SUM, TYPES
from .._libraries import library_of
from .._libraries.numpy import LIBRARY
from .._native import View
from .._request import Request, Shape, lay_out

_MAX_MASK = 1 << 18
# A summed axis is cut only for this few outputs, as each then needs accumulators of a kilobyte.
_MAX_PARTIALS = 64


def as_array(where: Any) -> Any:
    """`where` is True, or any library's array of bools on the CPU."""
    array = numpy.asarray(where)
    # If it has only DLPack, NumPy takes it for an object.
    return array if array.dtype == bool else numpy.from_dlpack(where)


def view_of_mask(hidden: list[Any], where: Any) -> View:
    """`where` chooses terms, and each of the others hides some."""
    left_out = functools.reduce(numpy.logical_or, hidden, numpy.logical_not(where))
    return LIBRARY.view(left_out).toggle(NEGATED)


def _reduce(request: Request, arrays: list[Any], axes: Shape, out_type: int) -> Any:
    """The arrays are x, y, where and the masks, all of one shape. The summed axes are kept."""
    x, y, where, *hidden = arrays
    shape = lay_out(axes, True, x)[1]
    if x.size <= _MAX_MASK:
        result, out = LIBRARY.new_result(shape, out_type, None)
        views = LIBRARY.view(x), None if request.y is None else LIBRARY.view(y)
        _native.reduce(request.op, request.flags, out, 0, *views, view_of_mask(hidden, where), axes)
        return result

    lengths = x.shape if math.prod(shape) <= _MAX_PARTIALS else shape
    axis = lengths.index(max(lengths))
    halves = zip(*[numpy.array_split(array, 2, axis) for array in arrays], strict=True)
    # An integer result wraps, so its halves can be added as they are.
    half_type = out_type if axis not in axes or out_type in INTEGERS else ACC
    both = numpy.concatenate([_reduce(request, list(h), axes, half_type) for h in halves], axis)
    if axis not in axes:
        return both
    result, out = LIBRARY.new_result(shape, out_type, None)
    partials = LIBRARY.view(both).retype(half_type)
    _native.reduce(OPERATIONS[request.op].finish, 0, out, 0, partials, None, None, (axis,))
    return result


def run(
    request: Request, out: View, x: View, y: View | None, hidden: list[Any], axes: Shape | None
) -> None:
    """request.where is from as_array."""
    where = request.where
    operands = [request.x, request.x if request.y is None else request.y]
    must_split = numpy.broadcast(where, *hidden).size > _MAX_MASK
    # There is no complex accumulator. Nor is there a complex dot, so that mask is no larger than x.
    can_split = TYPES[x.type].family != "complex" and all(
        library_of(a) is LIBRARY for a in operands
    )
    if not (must_split and can_split):
        _native.reduce(request.op, request.flags, out, 0, x, y, view_of_mask(hidden, where), axes)
        return

    operands = [LIBRARY.as_array(operand) for operand in operands]
    shape = numpy.broadcast(*operands).shape
    arrays = [numpy.broadcast_to(array, shape) for array in (*operands, where, *hidden)]
    axes = tuple(range(len(shape))) if axes is None else axes
    result = _reduce(request._replace(flags=request.flags & ~ACCUMULATE), arrays, axes, out.type)
    # A sum over no axes copies it to out. Floats go as integers, since a sum would turn -0 into 0.
    if out.type == ACC:
        source = LIBRARY.view(result.reshape(*out.shape, _native.ACC_WORDS)).retype(ACC)
    else:
        source = LIBRARY.view(result.reshape(out.shape).view(f"u{result.itemsize}"))
        out.retype(source.type)
    _native.reduce(SUM, request.flags & ACCUMULATE, out, 0, source, None, None, ())
