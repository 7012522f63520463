"""Requests on data that comes in blocks. No way of cutting it changes a bit of the result."""

from typing import Any

import numpy

from ._codes import ACC, CPU, F64, INTEGERS, MEAN, NORM_L1, SKIP_NAN, SUM, TYPES, type_code
from ._gpu_partials import partial_on_gpu
from ._hidden import view_of_mask
from ._libraries import library_of
from ._native import ACC_COUNT
from ._request import Request, laid_y, normalize_axes
from ._routes import general
from ._unrounded import Partial, is_complex, merge, partial_of_views, rounded

__all__ = [
    "Partial",
    "finish",
    "may_exceed_doubles",
    "merge",
    "partial_of",
    "result_type",
    "scan_after",
]


def result_type(request: Request) -> int:
    """A call on empty arrays refuses bad types now, and not once the blocks are read."""
    arrays = {name: getattr(request, name) for name in ("x", "y", "keys", "start")}
    samples: Any = {name: numpy.empty(0, a.dtype) for name, a in arrays.items() if a is not None}
    empty = request._replace(axis=0, groups=0, where=None, out=None, **samples)
    return type_code(general.reduce(empty).dtype)


def may_exceed_doubles(op: int, arrays: list[Any]) -> bool:
    """Squares and products of doubles have a wider range. One such total makes accumulators of all
    those in its Partial, so these are best kept small."""
    has_doubles = any(array is not None and array.dtype.char in "dD" for array in arrays)
    return has_doubles and op not in (SUM, MEAN, NORM_L1)


def partial_of(request: Request, out_type: int) -> Partial:
    """The summed axes are kept, with length 1 or else with the groups."""
    request = request._replace(y=laid_y(request), keepdims=True, out=None, start=None)
    x = library_of(request.x).view(request.x)
    if x.device != CPU:
        return partial_on_gpu(request, out_type)
    y, keys = (a if a is None else library_of(a).view(a) for a in (request.y, request.keys))
    hidden, ndim, mask = general.hidden_masks(request, request.where), len(x.shape), None
    if hidden or request.where is not None:
        has_vector = keys is not None and len(keys.shape) == 1
        along = (normalize_axes(request.axis, ndim)[0], ndim) if has_vector else None
        mask = view_of_mask(hidden, request.where, along)
    return partial_of_views(request, out_type, x, y, mask, keys)


def finish(partial: Partial, request: Request, out_type: int) -> Any:
    """The request's result, rounded once. A keyed sum takes its target from `request.start`."""
    if request.start is None:
        return rounded(partial, request, out_type)
    start = partial_of(Request(SUM, 0, request.start, axis=()), out_type)
    result = rounded(merge([partial, start]), request, out_type)
    if out_type not in INTEGERS:
        counts = (
            partial.parts[:, 0, ..., ACC_COUNT].sum(0) if partial.type == ACC else partial.counts
        )
        is_empty = (counts[..., 0] if is_complex(out_type) else counts) == 0
        numpy.copyto(result, request.start, where=is_empty)
    return result


def scan_after(earlier: Partial | None, request: Request) -> Any:
    """A block's prefix sums, which follow the terms of the earlier blocks."""
    if earlier is None:
        return general.reduce(request)
    if earlier.type in INTEGERS:
        sums = general.reduce(request, earlier.type)
        sums += earlier.parts[0, 0].reshape(-1) if sums.ndim == 1 else earlier.parts[0, 0]
        return sums

    # The parts take the place of the summed axes.
    parts, ndim = earlier.parts[:, 0], request.x.ndim
    if request.axis is None:
        parts = parts.reshape(len(parts), *parts.shape[1 + ndim :])
    else:
        parts = parts.swapaxes(0, 1 + normalize_axes(request.axis, ndim)[0])[0]
    out_type = result_type(request)
    if not is_complex(out_type):
        return general.reduce(request._replace(start=parts))
    if earlier.type == F64:
        return general.reduce(request._replace(start=parts.view(numpy.complex128)[..., 0]))
    x = request.x.copy()  # accumulators are real, so the parts must be scanned apart
    if request.flags & SKIP_NAN:
        x[numpy.isnan(x)] = 0
    sums = [
        general.reduce(request._replace(x=part, start=parts[..., i, :]), TYPES[out_type].part)
        for i, part in enumerate((x.real, x.imag))
    ]
    return numpy.stack(sums, -1).view(TYPES[out_type].name)[..., 0]
