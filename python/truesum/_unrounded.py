"""A block's totals before they are rounded, in little memory.

A total is kept as a few doubles whose exact sum it is: usually one for float32 data, and two for
float64. One that doubles cannot hold, or that is on a GPU, takes an accumulator of a kilobyte.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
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

# Totals are merged so many at a time, so that the copy that brings them together stays in cache.
_SLAB = 1 << 14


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


def _as_doubles(fill: Callable[[Any], int], shape: Shape, room: int) -> Any:
    """Parts of that shape, or None if doubles will not do. `fill` says how many it needs, and
    `room` is a guess at that."""
    while True:
        parts = (numpy.zeros if room > 1 else numpy.empty)((room, *shape))
        needed = fill(parts)
        if needed == _native.NO_DOUBLES:
            return None
        if needed <= room:
            parts.resize((needed, *shape), refcheck=False)
            return parts
        room = 2 * needed - 2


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
    shape = (2 if request.op in (VAR, STD, AVERAGE) else 1, *shape)
    # The library is shown the real parts, and puts each imaginary one just after.
    real = (slice(None),) * len(shape) + (0,) if is_complex(out_type) else ()

    def fill(parts: Any, kind: int = F64) -> int:
        views = _view(parts[real], kind), None if counts is None else LIBRARY.view(counts)
        return _native.expand(request.op, request.flags, axes, *views, x, y, mask, keys)

    parts = None if out_type == ACC else _as_doubles(fill, shape, _guess_parts(request.op, x))
    if parts is None:
        words, counts = numpy.empty((1, *shape, ACC_WORDS), numpy.int64), None
        fill(words, ACC)
        return Partial(words, ACC)
    sizes = x.shape if y is None else broadcast_shapes(x.shape, y.shape)
    most = math.prod(sizes[a] for a in axes)
    narrow = most if counts is None else counts.astype(numpy.min_scalar_type(most))
    return Partial(parts, F64, narrow, most)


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


def _words_of(partial: Partial) -> Any:
    """As one part."""
    return _sum_parts(partial, [partial.parts], SUM, ACC)[None]


def _merge_doubles(planes: list[Any], parts: Any) -> int:
    flat, needed = parts.reshape(len(parts), 1, -1), 1
    for first in range(0, flat.shape[-1], _SLAB):
        slab = slice(first, first + _SLAB)
        terms = LIBRARY.view(numpy.array([plane[slab] for plane in planes]))
        out = LIBRARY.view(flat[..., slab])
        needed = max(needed, _native.expand(SUM, 0, (0,), out, None, terms, None, None, None))
        if needed > len(parts):
            break
    return needed


def merge(partials: Sequence[Partial]) -> Partial:
    first = partials[0]
    if len(partials) == 1:
        return first
    if first.type in INTEGERS:
        return Partial(sum((p.parts for p in partials[1:]), first.parts), first.type)
    if all(partial.type == F64 for partial in partials):
        planes = [plane.reshape(-1) for partial in partials for plane in partial.parts]
        room = max(len(partial.parts) for partial in partials)
        parts = _as_doubles(functools.partial(_merge_doubles, planes), first.parts.shape[1:], room)
        if parts is not None:
            most = sum(partial.most for partial in partials)
            counts = sum(numpy.asarray(p.counts, numpy.min_scalar_type(most)) for p in partials)
            return Partial(parts, F64, counts, most)
    # Accumulators' words add as they are, and are then carried.
    words = sum(p.parts if p.type == ACC else _words_of(p) for p in partials)
    return Partial(_words_of(Partial(words, ACC)), ACC)


def rounded(partial: Partial, request: Request, out_type: int) -> Any:
    totals = [partial.parts[:, i] for i in range(partial.parts.shape[1])]
    real_type = TYPES[out_type].part if is_complex(out_type) else out_type
    result = _sum_parts(
        partial, totals, OPERATIONS[request.op].finish, real_type, request.correction
    )
    if real_type != out_type:
        result = result.view(TYPES[out_type].name)[..., 0]
    return result
