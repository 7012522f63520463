"""Dask arrays: a lazy tree of unrounded partial totals, so that chunking changes no bit."""

import functools
import math
from typing import Any

import dask.array
import numpy

from .. import _native
from .._codes import ACC, BOOL, DOT, INTEGERS, OPERATIONS, SUM, TYPES, type_code
from .._cuda import Queue
from .._labels import check_labels
from .._libraries import library_of
from .._libraries.conversion import converted
from .._libraries.numpy import numpy_type
from .._native import ACC_WORDS
from .._request import Request, Shape, broadcast_shapes, lay_out
from . import general

# A partial total takes over a kilobyte for each output, so a task makes at most this many.
_MAX_PARTIALS = 1 << 14


def _block_request(template: Request, x: Any, *rest: Any) -> Request:
    """The template, with the blocks of x, and then of y and the mask if there are any."""
    operands = list(rest)
    y = operands.pop(0) if template.op == DOT else None
    return template._replace(x=x, y=y, where=operands.pop() if operands else None)


def _reduce_block(*blocks: Any, template: Request) -> Any:
    return general.reduce(_block_request(template, *blocks))


def _partials_of_block(*blocks: Any, template: Request) -> Any:
    request = _block_request(template, *blocks)
    library = library_of(request.x)
    x = library.view(request.x)
    with Queue(library, x) as queue:
        y = general.view_of_input(request.y, queue)
        axes, shape = lay_out(request.axis, True, x, y)
        words, out = general.new_result(library, shape, ACC, request.x, queue)
        general.run(request, queue, out, x, y, axes)
    return words


def _finish(words: Any, op: int, axes: Shape, out_type: int) -> Any:
    """Merges partial totals along the axes, and rounds them unless the type is ACC."""
    library = library_of(words)
    if words.strides[-1] != words.itemsize:
        words = words.copy(order="C")
    partials = library.view(words).retype(ACC)
    result, out = library.new_result(lay_out(axes, True, partials)[1], out_type, words)
    _native.reduce(op, 0, out, Queue(library, partials).stream, partials, None, None, axes)
    return result


def _merge(words: Any, axis: Shape, keepdims: bool) -> Any:
    return _finish(words, SUM, axis, ACC)


def _unchanged(words: Any, axis: Shape, keepdims: bool) -> Any:
    """Dask's reduction wants a step for each block, but ours are partial totals already."""
    return words


def _pair(real: Any, imag: Any, result_type: Any) -> Any:
    """In real + 1j * imag, an infinite imag would make the real part NaN."""
    result = real.astype(result_type)
    result.imag = imag
    return result


def _meta(like: Any, ndim: int, dtype: Any) -> Any:
    """The empty array that tells Dask what our blocks are: of like's library, but never masked."""
    block = like._meta
    return numpy.empty_like(getattr(block, "_data", block), dtype, shape=(0,) * ndim)


def _finest_chunks(operands: list[Any]) -> dict[int, Shape]:
    """For each axis of known length, the chunks of the operand that has the most of them."""
    finest = {}
    for a in range(operands[0].ndim):
        candidates = [x.chunks[a] for x in operands if x.shape[a] != 1]
        if not math.isnan(sum(map(sum, candidates))):
            finest[a] = max(candidates, key=len, default=(1,))
    return finest


def _rechunk(operands: list[Any], chunks: dict[int, Shape]) -> list[Any]:
    """An axis of length 1 is left to broadcast, as a single chunk with no empty ones beside it."""
    return [
        x.rechunk({a: (1,) if x.shape[a] == 1 else sizes for a, sizes in chunks.items()})
        for x in operands
    ]


def _split_kept_axes(operands: list[Any], axes: Shape) -> list[Any]:
    """The operands in chunks of at most _MAX_PARTIALS outputs each."""
    smaller, room = {}, _MAX_PARTIALS
    for a, chunks in sorted(_finest_chunks(operands).items(), reverse=True):
        if a in axes:
            continue
        size = min(max(*chunks, 1), room)
        if size < max(chunks):
            smaller[a] = tuple(min(size, n - at) for n in chunks for at in range(0, n, size))
        room //= size
    return _rechunk(operands, smaller)


def _map_blocks(
    function: Any, operands: list[Any], axes: Shape, template: Request, **options: Any
) -> Any:
    """Each block's summed axes shrink to length 1."""
    index = tuple(range(operands[0].ndim))
    new_axes = options.get("new_axes", {})
    return dask.array.blockwise(
        functools.partial(function, template=template),
        (*index, *new_axes),
        *[item for operand in operands for item in (operand, index)],
        adjust_chunks=dict.fromkeys(axes, 1),
        **options,
    )


def _reduce(op: int, flags: int, operands: list[Any], axes: Shape, out_type: int) -> Any:
    """The operands have the same axes and chunks. The summed axes are kept."""
    x, row, dtype = operands[0], TYPES[out_type], numpy.dtype(numpy_type(out_type))
    template = Request(op, flags, None, axis=axes, dtype=row.name, keepdims=True)
    meta = _meta(x, x.ndim, dtype)
    in_one_chunk = all(operand.numblocks[a] == 1 for operand in operands for a in axes)
    if in_one_chunk or out_type in INTEGERS:
        result = _map_blocks(_reduce_block, operands, axes, template, meta=meta)
        # Integers wrap, which is the same in any order.
        return result if in_one_chunk else result.sum(axes, dtype, keepdims=True)
    if row.family == "complex":  # an accumulator is real
        parts = [_reduce(op, flags, [p, *operands[1:]], axes, row.part) for p in (x.real, x.imag)]
        return dask.array.map_blocks(_pair, *parts, result_type=dtype, meta=meta)

    operands = _split_kept_axes(operands, axes)
    words_meta = _meta(x, x.ndim + 1, numpy.int64)
    words = _map_blocks(
        _partials_of_block, operands, axes, template, new_axes={x.ndim: ACC_WORDS}, meta=words_meta
    )
    words = dask.array.reduction(
        words, _unchanged, _merge, axis=axes, keepdims=True, dtype=numpy.int64, meta=words_meta
    )
    finish = OPERATIONS[op].finish
    return words.map_blocks(_finish, finish, (), out_type, drop_axis=x.ndim, meta=meta)


def _factor(y: Any) -> Any:
    """y as a Dask array. Dask would round a table or a list as it converted it."""
    if isinstance(y, (int, list, tuple, range)):
        given, y = numpy.array(y, object), numpy.array(y)
        if ((given != y.astype(object)) & (y == y)).any():
            raise TypeError(f"y has items that {y.dtype} would round; make an array of it")
    elif hasattr(y, "__array__") and not isinstance(getattr(y, "dtype", None), numpy.dtype):
        y = converted(y)
    return dask.array.asanyarray(y)


def _mask(where: Any, shape: Shape) -> Any:
    mask = dask.array.asanyarray(where)
    if type_code(mask.dtype) != BOOL:
        raise TypeError(f"where must be bool, not {mask.dtype}")
    sizes = zip(reversed(mask.shape), reversed(shape), strict=False)
    if mask.ndim > len(shape) or any(a not in (1, b) and not math.isnan(a + b) for a, b in sizes):
        raise ValueError(f"where of shape {mask.shape} does not broadcast to x of shape {shape}")
    return mask


def _line_up(x: Any, y: Any, where: Any) -> list[Any]:
    """x, and then y and the mask if there are any, with the same axes and chunks.

    Broadcasting is left to each block's call, since Dask's own drops the mask of a masked array.
    """
    operands = [x] if y is None else [x, y]
    shape = x.shape if y is None else broadcast_shapes(x.shape, y.shape)
    if where is not None and where is not True:
        operands.append(_mask(where, shape))
    operands = [operand[(None,) * (len(shape) - operand.ndim)] for operand in operands]
    return _rechunk(operands, _finest_chunks(operands))


def reduce(request: Request) -> Any:
    if request.out is not None or request.offsets is not None:
        raise TypeError("a Dask array takes no out and no segments")
    op, flags, x = request.op, request.flags, request.x
    check_labels(y=request.y, where=request.where)
    y = None if request.y is None else _factor(request.y)
    if y is not None and math.isnan(sum(x.shape + y.shape)):
        raise ValueError("dot needs to know the arrays' shapes; call compute_chunk_sizes()")
    axes, _ = lay_out(request.axis, True, x, y)
    # A call on empty arrays refuses bad types now, and not when the graph is run.
    x_sample, y_sample = (a if a is None else numpy.empty(0, a.dtype) for a in (x, y))
    sample = general.reduce(Request(op, flags, x_sample, y_sample, dtype=request.dtype))
    result = _reduce(op, flags, _line_up(x, y, request.where), axes, type_code(sample.dtype))
    if request.keepdims:
        return result
    # Indexing makes a whole sum a scalar, where squeeze would leave a 0-d array.
    return result[tuple(0 if a in axes else slice(None) for a in range(result.ndim))]
