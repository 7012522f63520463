"""The route for arrays whose memory can be read: take views, make the result, and run."""

import operator
from typing import Any

from .. import _native
from .._codes import BOOL, CPU, I64, NEGATED, TYPES, default_type, type_code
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
        offsets = view_of_input(offsets_as_array(library, request, x.shape), queue)
        axes, shape = lay_out(request.axis, request.keepdims, x, y, offsets)
        if request.dtype is None:
            element_type = default_type(request.op, x.type, library.has_unsigned_sums)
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
    mask = _view_of_mask(request, queue)
    _native.reduce(request.op, request.flags, out, queue.stream, x, y, mask, axes, offsets)


def new_result(
    library: Library, shape: Shape, element_type: int, like: Any, queue: Queue
) -> tuple[Any, View]:
    """An array to fill and then deliver, and its view."""
    result = library.empty(shape, element_type, like)
    return result, queue.admit(library, library.view_of_result(result, like))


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


def _view_of_mask(request: Request, queue: Queue) -> View | None:
    library = library_of(request.x)
    where = where_as_array(library, request)
    hidden = library.hidden(request.x)
    for operand in (request.y, where):
        more = None if operand is None else library_of(operand).hidden(operand)
        if more is not None:
            hidden = more if hidden is None else hidden | more
    if hidden is None:
        return view_of_input(where, queue)
    if where is None:
        return library_of(hidden).view(hidden).toggle(NEGATED)
    given = library_of(where).view(where)
    if given.device != CPU or given.type != BOOL:
        return view_of_input(where, queue)  # to be refused
    return view_of_input(~hidden & where, queue)
