"""The route for arrays whose memory can be read: take views, make the result, and run."""

import operator
import sys
from typing import Any

from .. import _native
from .._codes import ACC, AVERAGE, BOOL, CPU, CUMSUM, I64, NEGATED, TYPES, type_code
from .._cuda import Queue
from .._labels import check_keyed_labels, check_labels, check_weighted_labels
from .._libraries import library_of
from .._libraries.base import Library
from .._native import View
from .._request import (
    Request,
    Shape,
    axes_after_weights,
    check_out,
    check_where_along,
    lay_along,
    lay_out,
)


def reduce(request: Request, element_type: int | None = None) -> Any:
    """`element_type` overrides the request's, and may be ACC."""
    library = library_of(request.x)
    x = library.view(request.x)
    request = settle_keys(library, request)
    with Queue(library, x) as queue:
        y = view_of_input(request.y, queue)
        refuse_hidden(request.offsets, "offsets")
        refuse_hidden(request.start, "target")
        offsets = view_of_input(offsets_as_array(library, request, x.shape), queue)
        keys, start = view_of_input(request.keys, queue), view_of_input(request.start, queue)
        if request.op == CUMSUM and start is not None and start.type == I64:
            start.retype(ACC)  # the earlier terms are in accumulators
        axes, shape = lay_out(
            request.axis, request.keepdims, x, y, offsets, keys, request.groups, start, request.op
        )
        element_type = element_type or _result_type(library, request, x, y, start)
        if request.out is None:
            result, out = new_result(library, shape, element_type, request.x, queue)
        else:
            owner = library_of(request.out)
            out = queue.admit(owner, owner.view_of_out(request.out))
            check_out(request, out.shape, TYPES[out.type].name, shape, TYPES[element_type].name)
        run(request, queue, out, x, y, axes, offsets, keys, start)
    if request.out is None:
        return library.deliver(result, request.x, queue.device, queue.stream)
    return request.out


def _result_type(
    library: Library, request: Request, x: View, y: View | None, start: View | None
) -> int:
    if start is not None and request.op != CUMSUM:
        return start.type
    if request.dtype is None:
        return library.default_type(request.op, x.type, None if y is None else y.type)
    return type_code(request.dtype)


def run(
    request: Request,
    queue: Queue,
    out: View,
    x: View,
    y: View | None,
    axes: Shape | None = None,
    offsets: View | None = None,
    keys: View | None = None,
    start: View | None = None,
) -> None:
    """Reduces the views of a request's operands into out, under the request's masks."""
    if keys is not None and axes:
        check_keyed_labels(request, len(x.shape) - 1 - axes[0], len(keys.shape) == 1)
    elif y is not None and request.op == AVERAGE:
        later_axes = axes_after_weights(axes, x.shape, y.shape)
        check_weighted_labels(request, later_axes)
        if later_axes and hidden_masks(request, request.where):
            request = request._replace(y=_laid_in_numpy(request.y, later_axes))
    elif y is not None or request.where is not None:
        check_labels(x=request.x, y=request.y, where=request.where)
    where = where_as_array(library_of(request.x), request)
    where = None if where is None else library_of(where).as_mask(where)
    mask = view_of_input(where, queue)
    if mask is not None and keys is not None and axes and len(keys.shape) == 1:
        check_where_along(mask.shape, x.shape, axes[0])
    hidden = hidden_masks(request, where)
    if len(hidden) == 1 and mask is None:
        mask = library_of(hidden[0]).view(hidden[0]).toggle(NEGATED)
    elif hidden and (mask is None or (mask.device, mask.type) == (CPU, BOOL)):
        from .. import _hidden  # these need NumPy
        from . import masks

        if keys is None or not axes:
            where = _hidden.as_array(True if mask is None else where)
            masks.run(request._replace(where=where), out, x, y, hidden, axes)
            return
        along = (axes[0], len(x.shape)) if len(keys.shape) == 1 else None
        mask = _hidden.view_of_mask(hidden, where, along)
    operands = (x, y, mask, axes, offsets, keys, start)
    _native.reduce(request.op, request.flags, out, queue.stream, *operands, request.correction)


def hidden_masks(request: Request, where: Any) -> list[Any]:
    operands = (request.x, request.y, request.keys, where)
    return [h for a in operands if a is not None and (h := library_of(a).hidden(a)) is not None]


def _laid_in_numpy(weights: Any, later_axes: int) -> Any:
    """The extension lays the view of a vector along its axis, but masks are combined in NumPy."""
    library: Any = library_of(weights)
    if library.hidden(weights) is None:
        if not hasattr(library, "as_array"):  # then only its view is read
            return weights
        weights = library.as_array(weights)
    return lay_along(weights, 0, 1 + later_axes)


def new_result(
    library: Library, shape: Shape, element_type: int, like: Any, queue: Queue
) -> tuple[Any, View]:
    result, view = library.new_result(shape, element_type, like)
    return result, queue.admit(library, view)


def view_of_input(array: Any, queue: Queue) -> View | None:
    if array is None:
        return None
    library = library_of(array)
    if library.needs_gradient(array):
        raise TypeError("a tensor that requires a gradient can be paired only with another tensor")
    return queue.admit(library, library.view(array))


def refuse_hidden(array: Any, name: str) -> None:
    if array is not None and library_of(array).has_hidden(array):
        raise ValueError(f"{name} has masked elements, which stand for no value; fill them")


def settle_keys(library: Library, request: Request) -> Request:
    """The request with its keys, if it has any, as an array, and a known number of groups."""
    keys = request.keys
    if isinstance(keys, (list, tuple, range)):
        keys = library.from_list(ints_of_keys(keys), I64, request.x)
        request = request._replace(keys=keys)
    if keys is None or request.groups is not None or request.start is not None:
        return request
    return request._replace(groups=count_groups(library_of(keys).largest_key(keys)))


def ints_of_keys(keys: Any) -> Any:
    """A library would truncate floats as it made an array of ints."""
    if isinstance(keys, (list, tuple, range)):
        return [ints_of_keys(key) for key in keys]
    return int_of_key(keys)


def int_of_key(key: Any) -> int:
    if isinstance(key, bool) or not (isinstance(key, int) or hasattr(key, "__index__")):
        raise TypeError(f"keys must be integers, not {type(key).__name__}")
    return operator.index(key)


def count_groups(largest_key: int) -> int:
    if largest_key >= sys.maxsize:
        raise ValueError(f"the largest key is {largest_key}, and no array has that many groups")
    return max(largest_key + 1, 0)


def _int_of_offset(offset: Any) -> int:
    """operator.index would make an int a constant of compiled code."""
    return offset if type(offset) is int else operator.index(offset)


def offsets_as_array(library: Library, request: Request, shape: Shape) -> Any:
    if not isinstance(request.offsets, (list, tuple, range)):
        return request.offsets
    offsets = [_int_of_offset(offset) for offset in request.offsets]
    if shape and any(a > b for a, b in zip([0, *offsets], [*offsets, shape[0]], strict=True)):
        raise ValueError(
            f"offsets must never decrease, and must lie between 0 and x's length, {shape[0]}"
        )
    return library.from_list(offsets, I64, request.x)


def where_as_array(library: Library, request: Request) -> Any:
    where = request.where
    if where is True:
        return None
    if isinstance(where, (bool, list, tuple)):
        _check_bools(where)
        return library.from_list(where, BOOL, request.x)
    return where


def _check_bools(values: Any) -> None:
    if isinstance(values, (list, tuple)):
        for value in values:
            _check_bools(value)
    elif not isinstance(values, bool) and getattr(values, "dtype", None) != "bool":
        raise TypeError(f"where must be bool, not {type(values).__name__}")
