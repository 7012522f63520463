"""Reading the same block from each of a call's operands."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy

from .._codes import CUMSUM, F64, SKIP_NAN, SUM, TYPES
from .._request import Request, Shape
from .._sources import tiling
from .._sources.base import Column, Index, Source, shape_of, whole
from .._sources.stored import Stored


def gives_nans(array: Any, name: str, flags: int) -> bool:
    """Whether that operand may have nulls that count as NaNs. Any others are simply masked."""
    is_kept = name in ("x", "y") and not flags & SKIP_NAN
    return is_kept and isinstance(array, Source) and array.may_have_nulls


class Operands:
    def __init__(self, request: Request, shape: Shape, later_axes: dict[str, int]) -> None:
        """request.axis is a tuple. The operands are sources or NumPy arrays, and broadcast to
        `shape` once each has as many more axes at its end as `later_axes` says."""
        self.request, self.shape = request, shape
        self.axes: Any = request.axis
        self._first_axes = {
            name: len(shape) - len(array.shape) - later_axes.get(name, 0)
            for name in ("x", "y", "where", "keys")
            if (array := getattr(request, name)) is not None
        }
        self.with_nulls = [
            name for name in ("x", "y") if gives_nans(getattr(request, name), name, request.flags)
        ]

    def _padded(self, name: str, own: tuple[Any, ...], filler: Any) -> tuple[Any, ...]:
        first = self._first_axes[name]
        return (filler,) * first + own + (filler,) * (len(self.shape) - first - len(own))

    def shape_of(self, name: str) -> Shape:
        return self._padded(name, getattr(self.request, name).shape, 1)

    def _read(self, name: str, index: Index) -> Any:
        array = getattr(self.request, name)
        spans = zip(array.shape, index[self._first_axes[name] :], strict=False)
        own = tuple(slice(0, 1) if length == 1 else span for length, span in spans)
        block = array.read(own) if isinstance(array, Source) else array[(*own, ...)]
        if block.ndim == len(index):
            return block
        return block.reshape(self._padded(name, block.shape, 1))

    def read(self, index: Index) -> Request:
        """The request for one block. Each operand has all the axes, and nulls are masked."""
        arrays = {name: self._read(name, index) for name in self._first_axes}
        return self.request._replace(start=None, **arrays)

    def nulls_in(self, block: Request, index: Index) -> Request:
        """A sum that counts the block's terms that have a null factor."""
        masks = {name: numpy.ma.getmask(getattr(block, name)) for name in ("x", "y")}
        nulls = functools.reduce(numpy.logical_or, map(masks.pop, self.with_nulls))
        nulls = numpy.broadcast_to(nulls, shape_of(index))
        for hidden in masks.values():  # of a masked array that is the other factor
            if hidden is not numpy.ma.nomask:
                nulls = numpy.ma.MaskedArray(nulls, numpy.broadcast_to(hidden, nulls.shape))
        return block._replace(op=SUM, flags=0, x=nulls, y=None, dtype=None, correction=0)

    def _of_class(self, kind: type) -> dict[str, Any]:
        """The largest first."""
        arrays = [(name, getattr(self.request, name)) for name in self._first_axes]
        arrays.sort(key=lambda item: -math.prod(item[1].shape) * item[1].dtype.itemsize)
        return {name: array for name, array in arrays if isinstance(array, kind)}

    def _block_shape(self, row_major: bool) -> Shape:
        stored = self._of_class(Stored)
        # Along an axis where all that is on disk is broadcast, cuts would only repeat the reads.
        lengths = zip((1,) * len(self.shape), *map(self.shape_of, stored), strict=True)
        shape = tuple(map(max, lengths))
        itemsize = max((array.dtype.itemsize for array in stored.values()), default=1)
        if self.request.op == CUMSUM:  # whose blocks of results take room, wherever x lies
            shape, itemsize = self.shape, max(itemsize, TYPES[F64].size)
        chunks = [self._padded(n, c, 1) for n, array in stored.items() if (c := array.chunks())]
        unit = tiling.unit_of(shape, chunks, itemsize)
        if row_major:
            block = tiling.row_major_block(shape, unit, itemsize)
        else:
            block = tiling.block_along(self.axes, shape, unit, itemsize)
        sizes = zip(block, shape, self.shape, strict=True)
        return tuple(size if on_disk > 1 else max(length, 1) for size, on_disk, length in sizes)

    def edges(self, row_major: bool = False) -> tiling.Edges:
        edges = tiling.edges_of(self.shape, self._block_shape(row_major))
        for name, column in self._of_class(Column).items():
            if column.shape[0] > 1:
                axis = self._first_axes[name]
                edges[axis] = sorted({*edges[axis], *column.edges()})
        return edges

    def tiles(self, edges: tiling.Edges) -> Iterator[tuple[Index, list[Index]]]:
        """Each box of outputs, which spans the summed axes, and the blocks that hold its terms."""
        kept = [a for a in range(len(self.shape)) if a not in self.axes]
        for tile in tiling.cut(edges, kept, whole(self.shape)):
            yield tile, list(tiling.cut(edges, self.axes, tile))

    def outputs_of(self, tile: Index) -> tuple[Any, ...]:
        """Where a tile's results go, in an array that keeps the summed axes."""
        return (*(slice(None) if a in self.axes else span for a, span in enumerate(tile)), ...)
