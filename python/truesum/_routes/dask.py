"""Dask arrays: a lazy tree of unrounded partial totals, so that chunking changes no bit."""

import math
from typing import Any

import dask.array
import numpy

from .. import _native
from .._codes import (
    BOOL,
    C64,
    C128,
    DOT,
    F32,
    F64,
    I64,
    SKIP_NAN,
    SUM,
    U64,
    type_code,
)
from .._cuda import Queue, view_of_words
from .._libraries import library_of
from .._libraries.base import Library, view_of_input
from .._libraries.numpy import numpy_type
from .._native import ACC_WORDS, View
from .._request import Request, Shape, broadcast_shapes, lay_out

# A partial is a thousand times the size of a byte, so a task makes at most this many.
_MAX_PARTIALS = 1 << 14


def _block_request(op: int, axes: Shape, dtype: Any, x: Any, *rest: Any) -> Request:
    operands = list(rest)
    y = operands.pop(0) if op == DOT else None
    return Request(op, x, y, axes, dtype, True, None, operands.pop() if operands else None)


def _reduce_block(*blocks: Any, op: int, axes: Shape, result_type: Any) -> Any:
    return library_of(blocks[0]).reduce(_block_request(op, axes, result_type, *blocks))


def _partials_of_block(*blocks: Any, op: int, axes: Shape) -> Any:
    request = _block_request(op, axes, None, *blocks)
    library = library_of(request.x)
    x = library.view(request.x)
    shape = lay_out(axes, True, x, request.y)[1]
    words = library.empty((*shape, ACC_WORDS), I64, request.x)
    with Queue(library, x) as queue:
        y, mask = view_of_input(request.y, queue), library.view_of_mask(request, queue)
        _native.reduce(op, view_of_words(library.view(words)), queue.stream, x, y, mask, axes)
    return words


def _finish(words: Any, op: int, axes: Shape, out_type: int | None) -> Any:
    """Merges partials along the axes; into other partials, unless there is a type to round to."""
    library = library_of(words)
    if words.strides[-1] != words.itemsize:
        words = words.copy(order="C")
    partials = view_of_words(library.view(words))
    shape = lay_out(axes, True, partials)[1]
    if out_type is None:
        result = library.empty((*shape, ACC_WORDS), I64, words)
        out = view_of_words(library.view(result))
    else:
        result = library.empty(shape, out_type, words)
        out = library.view(result)
    _native.reduce(op, out, Queue(library, partials).stream, partials, None, None, axes)
    return result


def _merge(words: Any, axis: Shape, keepdims: bool) -> Any:
    return _finish(words, SUM, axis, None)


def _unchanged(words: Any, axis: Shape, keepdims: bool) -> Any:
    return words


def _pair(real: Any, imag: Any, result_type: Any) -> Any:
    """Not real + 1j * imag, in which an infinity would spoil the other part."""
    result = real.astype(result_type)
    result.imag = imag
    return result


def _meta(like: Any, ndim: int, dtype: Any) -> Any:
    block = like._meta
    return numpy.empty_like(getattr(block, "_data", block), dtype, shape=(0,) * ndim)


def _unify(operands: list[Any]) -> tuple[dict[int, Any], list[Any]]:
    """The chunks of each axis, and the operands in those chunks, except where they broadcast."""
    chunks, unified = dask.array.unify_chunks(*_indexed(operands))
    return chunks, list(unified)


def _indexed(operands: list[Any]) -> list[Any]:
    return [item for operand in operands for item in (operand, tuple(range(operand.ndim)))]


def _split_kept_axes(operands: list[Any], axes: Shape) -> list[Any]:
    """The operands in chunks of at most _MAX_PARTIALS outputs each."""
    smaller, room = {}, _MAX_PARTIALS
    for a, chunks in sorted(_unify(operands)[0].items(), reverse=True):
        if a in axes or math.isnan(sum(chunks)):
            continue
        size = min(max(*chunks, 1), room)
        if size < max(chunks):
            smaller[a] = tuple(min(size, n - at) for n in chunks for at in range(0, n, size))
        room //= size
    if not smaller:
        return operands
    return [x.rechunk({a: c for a, c in smaller.items() if x.shape[a] != 1}) for x in operands]


def _map_blocks(function: Any, operands: list[Any], axes: Shape, **options: Any) -> Any:
    """Each block's summed axes shrink to length 1."""
    index = tuple(range(operands[0].ndim))
    new_axes = options.get("new_axes", {})
    return dask.array.blockwise(
        function,
        (*index, *new_axes),
        *_indexed(operands),
        adjust_chunks=dict.fromkeys(axes, 1),
        axes=axes,
        **options,
    )


def _reduce(op: int, operands: list[Any], axes: Shape, out_type: int) -> Any:
    """The operands are lined up. The summed axes are kept."""
    x, dtype = operands[0], numpy.dtype(numpy_type(out_type))
    meta = _meta(x, x.ndim, dtype)
    in_one_chunk = all(operand.numblocks[a] == 1 for operand in operands for a in axes)
    if in_one_chunk or out_type <= U64:
        result = _map_blocks(_reduce_block, operands, axes, op=op, result_type=dtype, meta=meta)
        # Integers wrap, which is the same in any order.
        return result if in_one_chunk else result.sum(axes, dtype, keepdims=True)
    if out_type in (C64, C128):
        part_type = F32 if out_type == C64 else F64
        parts = [_reduce(op, [part, *operands[1:]], axes, part_type) for part in (x.real, x.imag)]
        return dask.array.map_blocks(_pair, *parts, result_type=dtype, meta=meta)

    operands = _split_kept_axes(operands, axes)
    words_meta = _meta(x, x.ndim + 1, numpy.int64)
    words = _map_blocks(
        _partials_of_block, operands, axes, op=op, new_axes={x.ndim: ACC_WORDS}, meta=words_meta
    )
    words = dask.array.reduction(
        words, _unchanged, _merge, axis=axes, keepdims=True, dtype=numpy.int64, meta=words_meta
    )
    finish = SUM if op == DOT else op & ~SKIP_NAN
    return words.map_blocks(_finish, finish, (), out_type, drop_axis=x.ndim, meta=meta)


def _mask(where: Any, shape: Shape) -> Any:
    mask = dask.array.asanyarray(where)
    if type_code(mask.dtype) != BOOL:
        raise TypeError(f"where must be bool, not {mask.dtype}")
    sizes = zip(reversed(mask.shape), reversed(shape), strict=False)
    if mask.ndim > len(shape) or any(a not in (1, b) and not math.isnan(a + b) for a, b in sizes):
        raise ValueError(f"where of shape {mask.shape} does not broadcast to x of shape {shape}")
    return mask


def _ready_to_broadcast(x: Any, ndim: int) -> Any:
    """With ndim axes, and no empty chunks beside the one element of an axis of length 1."""
    x = x[(None,) * (ndim - x.ndim)]
    return x.rechunk({a: 1 for a in range(ndim) if x.shape[a] == 1})


def _line_up(x: Any, y: Any, where: Any) -> list[Any]:
    """x, and then y and the mask if there are any, with the same axes and chunks.

    Broadcasting is left to each block's call, since Dask's own drops the mask of a masked array.
    """
    operands = [x] if y is None else [x, y]
    shape = x.shape if y is None else broadcast_shapes(x.shape, y.shape)
    if where is not None and where is not True:
        operands.append(_mask(where, shape))
    return _unify([_ready_to_broadcast(operand, len(shape)) for operand in operands])[1]


class Dask(Library):
    def view(self, x: Any) -> View:
        raise TypeError("a Dask array has no memory to read here; compute it first")

    def reduce(self, request: Request) -> Any:
        if request.out is not None or request.offsets is not None:
            raise TypeError("a Dask array takes no out and no segments")
        y = None if request.y is None else dask.array.asanyarray(request.y)
        if y is not None and math.isnan(sum(request.x.shape + y.shape)):
            raise ValueError("dot needs to know the arrays' shapes; call compute_chunk_sizes()")
        axes, _ = lay_out(request.axis, True, request.x, y)
        # A call on nothing refuses bad types now, and not when the graph is run.
        x_sample, y_sample = (a if a is None else numpy.empty(0, a.dtype) for a in (request.x, y))
        sample = Request(request.op, x_sample, y_sample, dtype=request.dtype)
        out_type = type_code(library_of(x_sample).reduce(sample).dtype)
        result = _reduce(request.op, _line_up(request.x, y, request.where), axes, out_type)
        if request.keepdims:
            return result
        # Not squeeze, whose whole sum would be a 0-d array and not a scalar.
        return result[tuple(0 if a in axes else slice(None) for a in range(result.ndim))]


LIBRARY = Dask()
