"""What truesum needs from an array library, and the general route that is built on it."""

import itertools
import operator
from typing import Any

from .. import _native
from .._codes import BOOL, CPU, I64, NEGATED, TYPE_NAMES, default_type, type_code
from .._cuda import LEGACY_STREAM, Queue
from .._native import View
from .._request import Request, Shape, check_out, lay_out
from . import library_of


class Library:
    # The library cannot tell when our kernels have finished with its memory, so we must hold it.
    lends_memory = False
    has_unsigned_sums = True

    def view(self, x: Any) -> View:
        """x's memory. On a GPU, work queued on self.stream() may use it."""
        raise NotImplementedError

    def empty(self, shape: Shape, element_type: int, like: Any) -> Any:
        """A new array on the device of `like`."""
        raise NotImplementedError

    def from_list(self, values: Any, element_type: int, like: Any) -> Any:
        """The values of a mask or of offsets, as an array on the device of `like`."""
        raise NotImplementedError

    def stream(self, device: int) -> int:
        return LEGACY_STREAM

    def stand_in(self, x: Any) -> Any:
        """Something that will do as `like` in place of x, and does not keep x alive."""
        return None

    def hidden(self, x: Any) -> Any:
        """A bool array that is true where x's elements do not count, or None."""
        return None

    def needs_gradient(self, x: Any) -> bool:
        return False

    def view_of_out(self, out: Any) -> View:
        return self.view(out)

    def view_of_result(self, result: Any) -> View:
        """As view, for an array that came from empty."""
        return self.view(result)

    def deliver(self, result: Any, queue: Queue, like: Any) -> Any:
        """What the caller gets, once the work that fills an array from empty is on the queue."""
        return result

    def reduce(self, request: Request) -> Any:
        x = self.view(request.x)
        with Queue(self, x) as queue:
            y = view_of_input(request.y, queue)
            mask = self.view_of_mask(request, queue)
            offsets = view_of_input(self.offsets_as_array(request, x.shape), queue)
            axes, shape = lay_out(request.axis, request.keepdims, x, y, offsets)
            element_type = self.result_type(request, x.type)
            if request.out is None:
                result = self.empty(shape, element_type, request.x)
                out = queue.admit(self, self.view_of_result(result))
            else:
                library = library_of(request.out)
                out = queue.admit(library, library.view_of_out(request.out))
                check_out(out.shape, TYPE_NAMES[out.type], shape, TYPE_NAMES[element_type])
            _native.reduce(request.op, out, queue.stream, x, y, mask, axes, offsets)
        return self.deliver(result, queue, request.x) if request.out is None else request.out

    def result_type(self, request: Request, input_type: int) -> int:
        if request.dtype is not None:
            return type_code(request.dtype)
        return default_type(request.op, input_type, has_unsigned_sums=self.has_unsigned_sums)

    def where_as_array(self, request: Request) -> Any:
        where = request.where
        if where is True:
            return None
        if isinstance(where, (bool, list, tuple)):
            _check_bools(where)
            return self.from_list(where, BOOL, request.x)
        return where

    def offsets_as_array(self, request: Request, shape: Shape) -> Any:
        if not isinstance(request.offsets, (list, tuple, range)):
            return request.offsets
        offsets = [operator.index(offset) for offset in request.offsets]
        if shape and any(a > b for a, b in itertools.pairwise([0, *offsets, shape[0]])):
            raise ValueError(
                f"offsets must never decrease, and must lie between 0 and x's length, {shape[0]}"
            )
        return self.from_list(offsets, I64, request.x)

    def view_of_mask(self, request: Request, queue: Queue) -> View | None:
        where = self.where_as_array(request)
        hidden = self.hidden(request.x)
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


def _check_bools(values: Any) -> None:
    if isinstance(values, (list, tuple)):
        for value in values:
            _check_bools(value)
    elif not isinstance(values, bool) and getattr(values, "dtype", None) != "bool":
        raise TypeError(f"where must be bool, not {type(values).__name__}")


def view_of_input(array: Any, queue: Queue) -> View | None:
    if array is None:
        return None
    library = library_of(array)
    if library.needs_gradient(array):
        raise TypeError("a tensor that requires a gradient can be paired only with another tensor")
    return queue.admit(library, library.view(array))
