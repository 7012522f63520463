"""Checking a call that has sources among its operands, before any large one is read."""

from typing import Any

import numpy

from .._codes import AVERAGE, BOOL, type_code
from .._labels import check_keyed_labels, check_labels, check_weighted_labels
from .._libraries import library_of
from .._libraries.numpy import LIBRARY
from .._request import (
    Request,
    Shape,
    axes_after_weights,
    broadcast_shapes,
    broadcasts_to,
    check_where_along,
    lay_out,
    normalize_axes,
)
from .._sources import tiling
from .._sources.base import Column, Index, Source, whole
from .._sources.stored import Stored
from . import general
from .block_operands import Operands, gives_nans


def memory_of(array: Any) -> Any:
    """Never a copy, as __array__ may give."""
    if hasattr(array, "__dlpack__"):
        return numpy.from_dlpack(array)
    return numpy.asarray(memoryview(array))


def _as_numpy(array: Any) -> Any:
    if array is None or isinstance(array, numpy.ma.MaskedArray):
        return array
    library = library_of(array)
    if library is LIBRARY:
        return LIBRARY.as_array(array)
    library.view(array)  # which refuses what has no memory
    return numpy.asarray(array) if hasattr(array, "__array__") else memory_of(array)


def _later_axes(request: Request) -> dict[str, int]:
    """For each vector that lies along the one axis, how many of x's axes come after that."""
    shape = request.x.shape
    if request.op == AVERAGE:
        return {"y": axes_after_weights(request.axis, shape, request.y.shape)}
    if request.keys is None or len(request.keys.shape) != 1:
        return {}
    later = len(shape) - 1 - max(normalize_axes(request.axis, len(shape)), default=0)
    is_vector = request.where is not None and len(request.where.shape) == 1
    return {"keys": later, "where": later if is_vector else 0}


def _check_labels(labelled: Request, loaded: Request) -> None:
    if loaded.keys is not None:
        ndim = len(loaded.x.shape)
        for axis in normalize_axes(loaded.axis, ndim):
            check_keyed_labels(labelled, ndim - 1 - axis, len(loaded.keys.shape) == 1)
    elif loaded.op == AVERAGE:
        check_weighted_labels(labelled, _later_axes(loaded)["y"])
    elif loaded.y is not None or loaded.where is not None:
        check_labels(x=labelled.x, y=labelled.y, where=labelled.where)


def load_small(request: Request, sources: dict[str, Source]) -> Request:
    """The request with each input as a NumPy array, or as a source if it must be read in blocks.
    `out` becomes a source only if it can be written as one."""
    given = request._asdict() | {"where": general.where_as_array(LIBRARY, request)}
    if isinstance(request.keys, (list, tuple, range)):
        given["keys"] = numpy.array(general.ints_of_keys(request.keys), numpy.int64)
    given["offsets"] = general.offsets_as_array(LIBRARY, request, ())
    arrays = {}
    for name in ("x", "y", "where", "keys", "offsets", "start"):
        source = sources.get(name)
        if source is None or (name == "start" and source.may_have_nulls):  # they become NaNs
            arrays[name] = _as_numpy(given[name])
        elif name in ("offsets", "start") or (
            source.is_one_block() and not gives_nans(source, name, request.flags)
        ):
            arrays[name] = source.read_whole()
        else:
            arrays[name] = source
    if isinstance(out := sources.get("out"), Stored) and out.is_writable:
        arrays["out"] = out
    loaded = request._replace(**arrays)
    _check_labels(request, loaded)
    return loaded


class _SegmentKeys(Column):
    """The segment that each slice is in. Those in none are masked."""

    dtype = numpy.dtype(numpy.int64)

    def __init__(self, offsets: Any, length: int) -> None:
        if offsets.dtype.kind not in "iu" or offsets.itemsize < 4:
            raise TypeError(f"offsets must be 32-bit or 64-bit integers, not {offsets.dtype}")
        if offsets[0] < 0 or offsets[-1] > length or (offsets[1:] < offsets[:-1]).any():
            raise ValueError(
                f"offsets must never decrease, and must lie between 0 and x's length, {length}"
            )
        self._edges = numpy.concatenate([[0], offsets.astype(self.dtype), [length]])
        self.shape = (length,)

    def block_end(self, start: int) -> int:
        return min(start + tiling.BLOCK_BYTES // self.dtype.itemsize, self.shape[0])

    def read(self, index: Index) -> Any:
        lengths = numpy.diff(self._edges.clip(index[0].start, index[0].stop))
        keys = numpy.arange(-1, len(lengths) - 1).repeat(lengths)
        return numpy.ma.MaskedArray(keys, (keys < 0) | (keys == len(lengths) - 2))


def _count_groups(keys: Any) -> int:
    if not isinstance(keys, Source):
        return general.count_groups(LIBRARY.largest_key(keys))
    axes = tuple(range(len(keys.shape)))
    operands = Operands(Request(0, 0, keys, axis=axes), keys.shape, {})
    blocks = tiling.cut(operands.edges(), axes, whole(keys.shape))
    return general.count_groups(max(LIBRARY.largest_key(keys.read(index)) for index in blocks))


def _check_where(request: Request, shape: Shape, axes: Shape) -> None:
    where = request.where
    if type_code(where.dtype) != BOOL:
        raise TypeError(f"where must be bool, not {where.dtype}")
    if request.keys is not None and len(request.keys.shape) == len(where.shape) == 1:
        check_where_along(where.shape, shape, axes[0])
    elif not broadcasts_to(where.shape, shape):
        raise ValueError(f"where of shape {where.shape} does not broadcast to x of shape {shape}")


def line_up(request: Request) -> tuple[Operands, Shape]:
    """Takes what load_small gave, and also returns the result's shape. Segments become keys."""
    x, y, offsets, keys, start = request.x, request.y, request.offsets, request.keys, request.start
    general.refuse_hidden(offsets, "offsets")
    general.refuse_hidden(start, "target")
    groups = request.groups
    if keys is not None and groups is None and start is None:
        groups = _count_groups(keys)
    axes, result_shape = lay_out(
        request.axis, request.keepdims, x, y, offsets, keys, groups, start, request.op
    )
    if offsets is not None:
        keys = _SegmentKeys(numpy.asarray(offsets), x.shape[0])
    groups = None if keys is None else result_shape[axes[0]]
    request = request._replace(
        axis=axes, keepdims=keys is None, out=None, offsets=None, keys=keys, groups=groups
    )
    shape = x.shape if y is None or request.op == AVERAGE else broadcast_shapes(x.shape, y.shape)
    if request.where is not None:
        _check_where(request, shape, axes)
    return Operands(request, shape, _later_axes(request)), result_shape
