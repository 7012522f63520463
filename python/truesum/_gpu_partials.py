"""The unrounded totals of a block on a GPU, where each is an accumulator of real terms."""

import itertools
from typing import Any

import numpy

from ._codes import ACC, AVERAGE, DOT, INTEGERS, SKIP_NAN, STD, SUM, SUM_SQUARES, VAR
from ._request import Request
from ._routes import general
from ._unrounded import Partial, is_complex


def _masking_nans(request: Request) -> Request:
    """The same terms, chosen by a mask alone, so that a part of them can be summed by itself."""
    if not request.flags & SKIP_NAN:
        return request
    where = request.where
    for operand in (request.x, request.y):
        if operand is not None:
            where = ~numpy.isnan(operand) if where is None else where & ~numpy.isnan(operand)
    return request._replace(flags=request.flags & ~SKIP_NAN, where=where)


def _parts(array: Any) -> list[Any]:
    return [array.real, array.imag] if array is not None and array.dtype.kind == "c" else [array]


def _complex_words(request: Request) -> Any:
    words: list[Any] = [0, 0]
    for (i, x), (j, y) in itertools.product(*map(enumerate, map(_parts, (request.x, request.y)))):
        words[i ^ j] += general.reduce(request._replace(x=-x if i and j else x, y=y), ACC)
    return numpy.stack(words, -2)


def _totals(request: Request) -> list[Request]:
    if request.op in (VAR, STD):
        return [request._replace(op=op, correction=0) for op in (SUM, SUM_SQUARES)]
    if request.op != AVERAGE:
        return [request]
    request = _masking_nans(request)
    weights = numpy.broadcast_arrays(request.x, request.y)[1]
    return [request._replace(op=DOT), request._replace(op=SUM, x=weights, y=None)]


def partial_on_gpu(request: Request, out_type: int) -> Partial:
    if out_type in INTEGERS:
        return Partial(general.reduce(request, out_type)[None, None], out_type)
    first, *second = _totals(request)
    totals = [general.reduce(total, ACC) for total in second]
    if is_complex(out_type):
        totals = [_complex_words(_masking_nans(first)), *(numpy.stack([t, t], -2) for t in totals)]
    else:
        totals.insert(0, general.reduce(first, ACC))
    return Partial(numpy.stack(totals)[None], ACC)
