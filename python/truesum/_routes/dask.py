"""Dask arrays: a lazy tree of unrounded partial totals, so that chunking changes no bit."""

import functools
import math
from typing import Any

import dask.array
import numpy

from .. import _partials
from .._codes import AVERAGE, BOOL, CUMSUM, DOT, type_code
from .._labels import check_keyed_labels, check_labels
from .._libraries.base import refuse_to_count_groups
from .._libraries.conversion import converted
from .._libraries.dask import meta_like
from .._libraries.numpy import numpy_type
from .._partials import Partial
from .._request import (
    Request,
    Shape,
    broadcast_shapes,
    broadcasts_to,
    check_where_along,
    laid_y,
    lay_along,
    lay_out,
)
from . import dask_scan, general

# Where a partial total may be an accumulator, of a kilobyte, a task makes at most this many.
_MAX_ACCUMULATORS = 1 << 16


def _swap_axes(array: Any, a: int, b: int) -> Any:
    """Dask's query planner has no swapaxes."""
    return array.transpose([{a: b, b: a}.get(axis, axis) for axis in range(array.ndim)])


def _groups_to_end(array: Any, axes: Any) -> Any:
    """Moves the groups to a new last axis, and leaves length 1 in their place."""
    return _swap_axes(array[..., None], axes[0], array.ndim)


def _groups_from_end(array: Any, axes: Any) -> Any:
    return _swap_axes(array, axes[0], array.ndim - 1)[..., 0]


def _keyed_request(template: Request, x: Any, keys: Any, groups: Any, where: Any = None) -> Request:
    """`groups` lists some that follow each other, along an extra last axis."""
    x, keys, where = (a if a is None else a[..., 0] for a in (x, keys, where))
    first = int(groups.flat[0]) if groups.size else 0
    if groups.size < template.groups:
        is_here = (keys >= first) & (keys < first + groups.size)
        counts = is_here | (keys < 0) | (keys >= template.groups)  # a bad key is still refused
        where = counts if where is None else where & counts
        keys = keys - (is_here * first).astype(keys.dtype)
    return template._replace(x=x, keys=keys, groups=groups.size, where=where)


def _reduce_block(x: Any, *others: Any, template: Request, out_type: int, is_whole: bool) -> Any:
    """The result, if the block has all its outputs' terms, or else a Partial.

    The others are the blocks of y, or of the keys and the groups; and then of any mask.
    """
    reduce_block = general.reduce if is_whole else _partials.partial_of
    if template.groups is None:
        operands = list(others)
        y = operands.pop(0) if template.op in (DOT, AVERAGE) else None
        where = operands.pop() if operands else None
        return reduce_block(template._replace(x=x, y=y, where=where), out_type)
    request = _keyed_request(template, x, *others)
    try:
        result = reduce_block(request, out_type)
    except ValueError as error:
        error.add_note(
            f"That is within one chunk, for {request.groups} of the {template.groups} groups."
        )
        raise
    return _groups_to_end(result, template.axis) if is_whole else result


def _flatten(nested: Any) -> list[Partial]:
    if not isinstance(nested, list):
        return [nested]
    return [partial for item in nested for partial in _flatten(item)]


def _first_step(
    make: Any, block: Any, axis: Shape, keepdims: bool, computing_meta: bool = False
) -> Any:
    """`make` gives the block's Partial, or is None if it is one already."""
    return block if computing_meta or make is None else make(block)


def _merge(partials: Any, axis: Shape, keepdims: bool) -> Partial:
    return _partials.merge(_flatten(partials))


def _finish(partial: Partial, start: Any = None, *, template: Request, out_type: int) -> Any:
    if start is not None:
        template = template._replace(start=_groups_from_end(start, template.axis))
    result = _partials.finish(partial, template, out_type)
    return result if template.groups is None else _groups_to_end(result, template.axis)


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
    """The operands in chunks of at most _MAX_ACCUMULATORS outputs each."""
    smaller, room = {}, _MAX_ACCUMULATORS
    for a, chunks in sorted(_finest_chunks(operands).items(), reverse=True):
        if a in axes:
            continue
        size = min(max(*chunks, 1), room)
        if size < max(chunks):
            smaller[a] = tuple(min(size, n - at) for n in chunks for at in range(0, n, size))
        room //= size
    return _rechunk(operands, smaller)


def _may_need_accumulators(op: int, operands: list[Any]) -> bool:
    is_on_cpu = isinstance(operands[0]._meta, numpy.ndarray)
    return not is_on_cpu or _partials.may_exceed_doubles(op, operands)


def _map_blocks(function: Any, operands: list[Any], axes: Shape, meta: Any) -> Any:
    """Each block's summed axes shrink to length 1."""
    index = tuple(range(meta.ndim))
    indexed = [item for operand in operands for item in (operand, index)]
    sizes = dict.fromkeys(axes, 1)
    return dask.array.blockwise(function, index, *indexed, adjust_chunks=sizes, meta=meta)


def _reduce(template: Request, operands: list[Any], out_type: int, start: Any = None) -> Any:
    """The operands have the same axes and chunks. The summed axes are kept, in `start` too."""
    axes: Any = template.axis
    meta = meta_like(operands[0], operands[0].ndim, numpy_type(out_type))
    settings: Any = {"template": template, "out_type": out_type}
    is_whole = start is None and all(x.numblocks[a] == 1 for x in operands for a in axes)
    if not is_whole and _may_need_accumulators(template.op, operands):
        operands = _split_kept_axes(operands, axes)
    reduce_block = functools.partial(_reduce_block, is_whole=is_whole, **settings)
    if is_whole:
        return _map_blocks(reduce_block, operands, axes, meta)

    # Dask's reduction takes one array. A step before it costs as much as summing a small chunk.
    if len(operands) == 1:
        blocks, first_step = operands[0], functools.partial(_first_step, reduce_block)
    else:
        blocks = _map_blocks(reduce_block, operands, axes, meta)
        first_step = functools.partial(_first_step, None)
    totals = dask.array.reduction(
        blocks, first_step, _merge, axes, True, meta.dtype, concatenate=False, meta=meta
    )
    starts = [] if start is None else [start.rechunk(totals.chunks)]
    return _map_blocks(functools.partial(_finish, **settings), [totals, *starts], axes, meta)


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
    out_type = _partials.result_type(request._replace(keys=keys, start=start))
    where = _mask(request.where, x.shape, axis if keys.ndim == 1 else None)

    keys = lay_along(keys, axis, x.ndim)
    x, keys, where = (a if a is None else a[..., None] for a in (x, keys, where))
    operands = _line_up([x, keys, dask.array.arange(groups, chunks=max(groups, 1)), where])
    if start is not None:
        start = start.map_blocks(_without_mask, meta=meta_like(start, start.ndim, start.dtype))
        start = _groups_to_end(start, axes)
    template = Request(request.op, request.flags, None, axis=axes, groups=groups)
    return _groups_from_end(_reduce(template, operands, out_type, start), axes)


def reduce(request: Request) -> Any:
    if request.out is not None or request.offsets is not None:
        raise TypeError("a Dask array takes no out and no segments")
    if request.keys is not None:
        return _reduce_groups(request)
    if request.op == CUMSUM:
        return dask_scan.scan(request)
    check_labels(y=request.y, where=request.where)
    request = request._replace(y=_as_lazy(request.y, "y"))
    x, y = request.x, laid_y(request)
    if y is not None and math.isnan(sum(x.shape + y.shape)):
        raise ValueError("two arrays are paired by their shapes; call compute_chunk_sizes()")
    axes, _ = lay_out(request.axis, True, x, y, op=request.op)
    out_type = _partials.result_type(request)
    where = _mask(request.where, x.shape if y is None else broadcast_shapes(x.shape, y.shape))
    template = Request(
        request.op, request.flags, None, axis=axes, keepdims=True, correction=request.correction
    )
    result = _reduce(template, _line_up([x, y, where]), out_type)
    if request.keepdims:
        return result
    # Indexing makes a whole sum a scalar, where squeeze would leave a 0-d array.
    return result[tuple(0 if a in axes else slice(None) for a in range(result.ndim))]
