"""A block's totals before they are rounded, in little memory.

A total is kept as a few doubles whose exact sum it is: usually one for float32 data, and two for
float64. One that doubles cannot hold, or that is on a GPU, takes an accumulator of a kilobyte.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy

from . import _native
from ._codes import (
    ACC,
    AVERAGE,
    F64,
    INTEGERS,
    MEAN,
    NORM_L1,
    OPERATIONS,
    SKIP_NAN,
    STD,
    SUM,
    TYPES,
    VAR,
)
from ._cuda import Queue
from ._libraries import library_of
from ._libraries.numpy import LIBRARY
from ._native import ACC_WORDS, View
from ._request import Request, Shape, broadcast_shapes, lay_out


@dataclasses.dataclass
class Partial:
    # Its axes: the parts of a total, an output's one or two totals, the output's axes, the real and
    # imaginary parts if it is complex, and an accumulator's words.
    parts: Any
    type: int  # F64, ACC, or an integer type, whose totals wrap
    # How many terms each output has, if that is needed and no accumulator holds it: one number for
    # all, or an array of the narrowest type that holds `most`.
    counts: Any = 0
    most: int = 0

    def __sizeof__(self) -> int:
        """Dask's schedulers go by this."""
        return int(self.parts.nbytes + getattr(self.counts, "nbytes", 0))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An array from another process may lie anywhere in the message that brought it."""
        self.__dict__ = state
        if not getattr(self.parts.flags, "aligned", True):
            self.parts = self.parts.copy()


def is_complex(element_type: int) -> bool:
    return element_type in TYPES and TYPES[element_type].family == "complex"


def _view(array: Any, element_type: int) -> View:
    return library_of(array).view(array).retype(element_type)


def _expand(
    request: Request,
    operands: list[View | None],
    shape: Shape,
    room: int,
    counts: Any = None,
    has_two_parts: bool = False,
) -> Partial:
    """`shape` is that of one part. `room` is a guess at their number, or 0 for accumulators."""
    # The library is shown the real parts, and puts each imaginary one just after.
    real = (slice(None),) * len(shape) + (0,) if has_two_parts else ()
    call = (request.op, request.flags, request.axis)
    while room:
        parts = numpy.zeros((room, *shape))
        count_view = None if counts is None else LIBRARY.view(counts)
        needed = _native.expand(*call, LIBRARY.view(parts[real]), count_view, *operands)
        if needed <= room:
            parts.resize((needed, *shape), refcheck=False)
            return Partial(parts, F64)
        room = 0 if needed == _native.NO_DOUBLES else 2 * needed - 2
    words = numpy.empty((1, *shape, ACC_WORDS), numpy.int64)
    _native.expand(*call, _view(words[real], ACC), None, *operands)
    return Partial(words, ACC)


def _guess_parts(op: int, x: View) -> int:
    is_wide = TYPES[TYPES[x.type].part].size == 8
    return (1 + is_wide) * (1 if op in (SUM, MEAN, NORM_L1) else 2)


def partial_of_views(
    request: Request,
    out_type: int,
    x: View,
    y: View | None,
    mask: View | None,
    keys: View | None = None,
) -> Partial:
    """On the CPU. The summed axes are kept, with length 1 or else with the groups."""
    axes, shape = lay_out(request.axis, True, x, y, None, keys, request.groups, None, request.op)
    if out_type in INTEGERS:
        sums, out = LIBRARY.new_result(shape, out_type, None)
        _native.reduce(request.op, request.flags, out, 0, x, y, mask, axes, None, keys)
        return Partial(sums[None, None], out_type)

    shape = (*shape, 2) if is_complex(out_type) else shape
    is_filtered = mask is not None or request.flags & SKIP_NAN
    has_counts = keys is not None or (is_filtered and request.op in (MEAN, VAR, STD))
    counts = numpy.zeros(shape, numpy.int64) if has_counts else None
    partial = _expand(
        request._replace(axis=axes),
        [x, y, mask, keys],
        (2 if request.op in (VAR, STD, AVERAGE) else 1, *shape),
        0 if out_type == ACC else _guess_parts(request.op, x),
        counts,
        is_complex(out_type),
    )
    sizes = x.shape if y is None else broadcast_shapes(x.shape, y.shape)
    most = partial.most = math.prod(sizes[a] for a in axes)
    partial.counts = most if counts is None else counts.astype(numpy.min_scalar_type(most))
    return partial


def _sum_parts(partial: Partial, totals: Any, op: int, out_type: int, correction: int = 0) -> Any:
    """Finishes one or two of the partial's totals, whose parts lie along the first axis."""
    library = library_of(partial.parts)
    views = [_view(total, partial.type) for total in totals]
    counts = (
        LIBRARY.view(numpy.asarray(partial.counts, numpy.int64)) if partial.type == F64 else None
    )
    result, out = library.new_result(views[0].shape[1:], out_type, partial.parts)
    _native.finish(op, correction, out, Queue(library, out).stream, counts, *views)
    return result


def _as_words(partial: Partial) -> Partial:
    """With one part."""
    return Partial(_sum_parts(partial, [partial.parts], SUM, ACC)[None], ACC)


def join(partials: Sequence[Partial]) -> Partial:
    """As merge, but with all their parts, for a total that is about to be finished."""
    if len(partials) == 1:
        return partials[0]
    if any(partial.type == ACC for partial in partials):
        partials = [p if p.type == ACC else _as_words(p) for p in partials]
    parts = numpy.concatenate([partial.parts for partial in partials])
    most = sum(partial.most for partial in partials)
    counts = sum(numpy.asarray(p.counts, numpy.min_scalar_type(most)) for p in partials)
    return Partial(parts, partials[0].type, counts, most)


def merge(partials: Sequence[Partial]) -> Partial:
    joined = join(partials)
    if len(partials) == 1:
        return joined
    if joined.type == ACC:
        return _as_words(joined)
    if joined.type in INTEGERS:
        return Partial(_sum_parts(joined, [joined.parts], SUM, joined.type)[None], joined.type)
    room = max(len(partial.parts) for partial in partials)
    operands = [LIBRARY.view(joined.parts), None, None, None]
    merged = _expand(Request(SUM, 0, None, axis=(0,)), operands, (1, *joined.parts.shape[1:]), room)
    if merged.type == ACC:
        return _as_words(joined)
    return dataclasses.replace(joined, parts=merged.parts[:, 0])


def rounded(partial: Partial, request: Request, out_type: int) -> Any:
    totals = [partial.parts[:, i] for i in range(partial.parts.shape[1])]
    real_type = TYPES[out_type].part if is_complex(out_type) else out_type
    result = _sum_parts(
        partial, totals, OPERATIONS[request.op].finish, real_type, request.correction
    )
    if real_type != out_type:
        result = result.view(TYPES[out_type].name)[..., 0]
    return result
