"""The route for arrays whose memory can be read: take views, make the result, and run."""

import operator
from typing import Any

from .. import _native
from .._codes import BOOL, CPU, I64, NEGATED, TYPES, type_code
from .._cuda import Queue
from .._labels import check_labels
from .._libraries import library_of
from .._libraries.base import Library
from .._native import View
from .._request import Request, Shape, check_out, lay_out


def reduce(request: Request) -> Any:
    library = library_of(request.x)
    x = library.view(request.x)
    with Queue(library, x) as queue:
        y = view_of_input(request.y, queue)
        if library_of(request.offsets).has_hidden(request.offsets):
            raise ValueError("offsets has masked elements, which cannot bound a segment")
        offsets = view_of_input(offsets_as_array(library, request, x.shape), queue)
        axes, shape = lay_out(request.axis, request.keepdims, x, y, offsets)
        if request.dtype is None:
            element_type = library.default_type(request.op, x.type)
        else:
            element_type = type_code(request.dtype)
        if request.out is None:
            result, out = new_result(library, shape, element_type, request.x, queue)
        else:
            owner = library_of(request.out)
            out = queue.admit(owner, owner.view_of_out(request.out))
            check_out(out.shape, TYPES[out.type].name, shape, TYPES[element_type].name)
        run(request, queue, out, x, y, axes, offsets)
    if request.out is None:
        return library.deliver(result, request.x, queue.device, queue.stream)
    return request.out


def run(
    request: Request,
    queue: Queue,
    out: View,
    x: View,
    y: View | None,
    axes: Shape | None = None,
    offsets: View | None = None,
) -> None:
    """Reduces the views of a request's operands into out, under the request's masks."""
    if y is not None or request.where is not None:
        check_labels(x=request.x, y=request.y, where=request.where)
    where = where_as_array(library_of(request.x), request)
    mask = view_of_input(where, queue)
    operands = (request.x, request.y, where)
    hidden = [h for a in operands if a is not None and (h := library_of(a).hidden(a)) is not None]
    if len(hidden) == 1 and mask is None:
        mask = library_of(hidden[0]).view(hidden[0]).toggle(NEGATED)
    elif hidden and (mask is None or (mask.device, mask.type) == (CPU, BOOL)):
        from . import masks  # which needs NumPy

        masks.run(request._replace(where=True if mask is None else where), out, x, y, hidden, axes)
        return
    _native.reduce(request.op, request.flags, out, queue.stream, x, y, mask, axes, offsets)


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


def offsets_as_array(library: Library, request: Request, shape: Shape) -> Any:
    if not isinstance(request.offsets, (list, tuple, range)):
        return request.offsets
    offsets = [operator.index(offset) for offset in request.offsets]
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
