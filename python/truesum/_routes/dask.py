"""Dask arrays: a lazy tree of unrounded partial totals, so that chunking changes no bit."""

import functools
import math
from typing import Any

import dask.array
import numpy

from .. import _native
from .._codes import ACC, BOOL, DOT, INTEGERS, OPERATIONS, SUM, TYPES, type_code
from .._cuda import Queue
from .._labels import check_keyed_labels, check_labels
from .._libraries import library_of
from .._libraries.base import refuse_to_count_groups
from .._libraries.conversion import converted
from .._libraries.numpy import numpy_type
from .._native import ACC_COUNT, ACC_WORDS
from .._request import (
    Request,
    Shape,
    broadcast_shapes,
    broadcasts_to,
    check_where_along,
    lay_along,
    lay_out,
)
from . import general

# A partial total takes over a kilobyte for each output, so a task makes at most this many.
_MAX_PARTIALS = 1 << 14


def _reduce_block(x: Any, *others: Any, template: Request, out_type: int) -> Any:
    """The others are the blocks of y, or of the keys and the groups; and then of any mask."""
    if template.groups is not None:
        return _reduce_groups_of_block(template, out_type, x, *others)
    operands = list(others)
    y = operands.pop(0) if template.op == DOT else None
    request = template._replace(x=x, y=y, where=operands.pop() if operands else None)
    return general.reduce(request, out_type)


def _reduce_groups_of_block(
    template: Request, out_type: int, x: Any, keys: Any, groups: Any, where: Any = None
) -> Any:
    """`groups` lists some that follow each other, along an extra last axis."""
    x, keys, where = (a if a is None else a[..., 0] for a in (x, keys, where))
    first = int(groups.flat[0]) if groups.size else 0
    if groups.size < template.groups:
        is_here = (keys >= first) & (keys < first + groups.size)
        counts = is_here | (keys < 0) | (keys >= template.groups)  # a bad key is still refused
        where = counts if where is None else where & counts
        keys = keys - (is_here * first).astype(keys.dtype)
    request = template._replace(x=x, keys=keys, groups=groups.size, where=where)
    try:
        result = general.reduce(request, out_type)
    except ValueError as error:
        error.add_note(
            f"That is within one chunk, for {groups.size} of the {template.groups} groups."
        )
        raise
    return _exchange_groups(result, template.axis, x.ndim)


def _exchange_groups(array: Any, axes: Any, ndim: int) -> Any:
    """Moves the groups to a new axis after the first `ndim`, and leaves length 1 in their place."""
    return _swap_axes(array[(slice(None),) * ndim + (None,)], axes[0], ndim)


def _swap_axes(array: Any, a: int, b: int) -> Any:
    """Dask's query planner has no swapaxes."""
    return array.transpose([{a: b, b: a}.get(axis, axis) for axis in range(array.ndim)])


def _finish(words: Any, op: int, axes: Shape, out_type: int) -> Any:
    """Merges partial totals along the axes, and rounds them unless the type is ACC."""
    library = library_of(words)
    if words.strides[-1] != words.itemsize:
        words = words.copy(order="C")
    partials = library.view(words).retype(ACC)
    result, out = library.new_result(lay_out(axes, True, partials)[1], out_type, words)
    _native.reduce(op, 0, out, Queue(library, partials).stream, partials, None, None, axes)
    return result


def _finish_on(words: Any, start: Any) -> Any:
    """Rounds totals with one more term each, from `start`, which has a last axis of length 1."""
    start = start[..., 0]
    with_start = words + general.reduce(Request(SUM, 0, start, axis=()), ACC)
    result = _finish(with_start, SUM, (), type_code(start.dtype))
    numpy.copyto(result, start, where=words[..., ACC_COUNT] == 0)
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
            # Older versions of Dask cannot rechunk into empty chunks.
            finest[a] = tuple(filter(None, max(candidates, key=len, default=(1,)))) or (0,)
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


def _map_blocks(template: Request, operands: list[Any], out_type: int, **options: Any) -> Any:
    """Each block's summed axes shrink to length 1."""
    axes: Any = template.axis
    index = tuple(range(operands[0].ndim))
    new_axes = options.get("new_axes", {})
    return dask.array.blockwise(
        functools.partial(_reduce_block, template=template, out_type=out_type),
        (*index, *new_axes),
        *[item for operand in operands for item in (operand, index)],
        adjust_chunks=dict.fromkeys(axes, 1),
        **options,
    )


def _reduce(template: Request, operands: list[Any], out_type: int, start: Any = None) -> Any:
    """The operands have the same axes and chunks. The summed axes are kept, in `start` too."""
    axes: Any = template.axis
    x, row, dtype = operands[0], TYPES[out_type], numpy.dtype(numpy_type(out_type))
    meta = _meta(x, x.ndim, dtype)
    in_one_chunk = all(operand.numblocks[a] == 1 for operand in operands for a in axes)
    if out_type in INTEGERS:  # they wrap, which is the same in any order
        result = _map_blocks(template, operands, out_type, meta=meta)
        result = result if in_one_chunk else result.sum(axes, dtype, keepdims=True)
        return result if start is None else result + start.rechunk(result.chunks)
    if in_one_chunk and start is None:
        return _map_blocks(template, operands, out_type, meta=meta)
    if row.family == "complex":  # an accumulator is real
        starts = (None, None) if start is None else (start.real, start.imag)
        parts = [
            _reduce(template, [part, *operands[1:]], row.part, its_start)
            for part, its_start in zip((x.real, x.imag), starts, strict=True)
        ]
        return dask.array.map_blocks(_pair, *parts, result_type=dtype, meta=meta)

    operands = _split_kept_axes(operands, axes)
    words_meta = _meta(x, x.ndim + 1, numpy.int64)
    words = _map_blocks(template, operands, ACC, new_axes={x.ndim: ACC_WORDS}, meta=words_meta)
    words = dask.array.reduction(
        words, _unchanged, _merge, axis=axes, keepdims=True, dtype=numpy.int64, meta=words_meta
    )
    if start is not None:
        start = start.rechunk(words.chunks[:-1])[..., None]
        return dask.array.map_blocks(_finish_on, words, start, drop_axis=x.ndim, meta=meta)
    finish = OPERATIONS[template.op].finish
    return words.map_blocks(_finish, finish, (), out_type, drop_axis=x.ndim, meta=meta)


def _as_lazy(y: Any, name: str) -> Any:
    """y as a Dask array. Dask would round a table or a list as it converted it."""
    if y is None:
        return None
    if isinstance(y, (int, list, tuple, range)):
        given, y = numpy.array(y, object), numpy.array(y)
        if ((given != y.astype(object)) & (y == y)).any():
            raise TypeError(f"{name} has items that {y.dtype} would round; make an array of it")
    elif hasattr(y, "__array__") and not isinstance(getattr(y, "dtype", None), numpy.dtype):
        y = converted(y)
    return dask.array.asanyarray(y)


def _mask(where: Any, shape: Shape, axis_of_vector: int | None = None) -> Any:
    if where is None or where is True:
        return None
    mask = dask.array.asanyarray(where)
    if axis_of_vector is not None:
        check_where_along(mask.shape, shape, axis_of_vector)
        mask = lay_along(mask, axis_of_vector, len(shape))
    if type_code(mask.dtype) != BOOL:
        raise TypeError(f"where must be bool, not {mask.dtype}")
    if not broadcasts_to(mask.shape, shape):
        raise ValueError(f"where of shape {mask.shape} does not broadcast to x of shape {shape}")
    return mask


def _line_up(operands: list[Any]) -> list[Any]:
    """Those that are not None, with the same axes and chunks.

    Broadcasting is left to each block's call, since Dask's own drops the mask of a masked array.
    """
    operands = [operand for operand in operands if operand is not None]
    ndim = max(operand.ndim for operand in operands)
    operands = [operand[(None,) * (ndim - operand.ndim)] for operand in operands]
    return _rechunk(operands, _finest_chunks(operands))


def _result_type(request: Request) -> int:
    """A call on empty arrays refuses bad types now, and not when the graph is run."""
    arrays = {name: getattr(request, name) for name in ("x", "y", "keys", "start")}
    samples: Any = {name: numpy.empty(0, a.dtype) for name, a in arrays.items() if a is not None}
    sample = general.reduce(request._replace(axis=0, groups=0, where=None, **samples))
    return type_code(sample.dtype)


def _without_mask(block: Any) -> Any:
    general.refuse_hidden(block, "target")
    return getattr(block, "_data", block)


def _reduce_groups(request: Request) -> Any:
    """The groups are given a last axis of their own, which is kept and so can be split."""
    x, keys, start = request.x, request.keys, request.start
    if request.groups is None and start is None:
        refuse_to_count_groups("until a Dask array is computed")
    if isinstance(keys, (list, tuple, range)):
        keys = numpy.array(general.ints_of_keys(keys), numpy.int64)
    keys, start = _as_lazy(keys, "keys"), _as_lazy(start, "target")
    axes, shape = lay_out(request.axis, True, x, keys=keys, groups=request.groups, start=start)
    axis, groups = axes[0], shape[axes[0]]
    if math.isnan(groups):
        raise ValueError("index_add needs to know the target's shape; call compute_chunk_sizes()")
    check_keyed_labels(request, x.ndim - 1 - axis, keys.ndim == 1)
    out_type = _result_type(request._replace(keys=keys, start=start))
    where = _mask(request.where, x.shape, axis if keys.ndim == 1 else None)

    keys = lay_along(keys, axis, x.ndim)
    x, keys, where = (a if a is None else a[..., None] for a in (x, keys, where))
    operands = _line_up([x, keys, dask.array.arange(groups, chunks=max(groups, 1)), where])
    if start is not None:
        start = start.map_blocks(_without_mask, meta=_meta(start, start.ndim, start.dtype))
        start = _exchange_groups(start, axes, start.ndim)
    template = Request(request.op, request.flags, None, axis=axes, groups=groups)
    result = _reduce(template, operands, out_type, start)
    return _swap_axes(result, axis, result.ndim - 1)[..., 0]


def reduce(request: Request) -> Any:
    if request.out is not None or request.offsets is not None:
        raise TypeError("a Dask array takes no out and no segments")
    if request.keys is not None:
        return _reduce_groups(request)
    check_labels(y=request.y, where=request.where)
    x, y = request.x, _as_lazy(request.y, "y")
    if y is not None and math.isnan(sum(x.shape + y.shape)):
        raise ValueError("dot needs to know the arrays' shapes; call compute_chunk_sizes()")
    axes, _ = lay_out(request.axis, True, x, y)
    out_type = _result_type(request._replace(y=y))
    where = _mask(request.where, x.shape if y is None else broadcast_shapes(x.shape, y.shape))
    template = Request(request.op, request.flags, None, axis=axes, keepdims=True)
    result = _reduce(template, _line_up([x, y, where]), out_type)
    if request.keepdims:
        return result
    # Indexing makes a whole sum a scalar, where squeeze would leave a 0-d array.
    return result[tuple(0 if a in axes else slice(None) for a in range(result.ndim))]
