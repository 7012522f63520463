"""Where to cut a call into blocks. This reads nothing."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from .._request import Shape
from .base import Index, whole

# Large enough to hide the cost of a read, and small enough to stay in the cache.
BLOCK_BYTES = 1 << 22
# A run of this many bytes is read from a file about as fast as a longer one.
_RUN_BYTES = 1 << 16
# Each chunk of a read costs its library some kilobytes of bookkeeping.
_MAX_CHUNKS = 1 << 9
# To follow the chunks where that takes more than one block, a read may be this many times larger.
_MAX_STRETCH = 16
# Carrying an output's total to the next block costs about as much as reading so many terms.
_TERMS_PER_CARRY = 8

# For each axis, the positions at which blocks start, and then its length.
Edges = list[Sequence[int]]


def _grown(unit: Sequence[int], shape: Shape, room: int, axes: Iterable[int]) -> Shape:
    """The unit repeated along each of the axes in turn, as far as there is room for elements."""
    block = list(unit)
    for a in axes:
        block[a] = min(block[a] * max(room // math.prod(block), 1), max(shape[a], 1))
    return tuple(block)


def _clipped(block: Iterable[int], shape: Shape) -> Shape:
    return tuple(max(min(size, length), 1) for size, length in zip(block, shape, strict=True))


def unit_of(shape: Shape, chunks: list[Shape], itemsize: int) -> Shape:
    """The least block worth reading: whole chunks of the first array, and of others that fit."""
    if not chunks:
        last_first = reversed(range(len(shape)))
        return _grown((1,) * len(shape), shape, _RUN_BYTES // itemsize, last_first)
    unit = _clipped(chunks[0], shape)
    for other in chunks[1:]:
        common = _clipped(map(math.lcm, unit, other), shape)
        if math.prod(common) * itemsize <= _MAX_STRETCH * BLOCK_BYTES // len(chunks):
            unit = common
    return unit


def block_along(axes: Shape, shape: Shape, unit: Shape, itemsize: int) -> Shape:
    """It grows first along the axes that are summed, so that there are few totals to carry."""
    room = min(BLOCK_BYTES // itemsize, _MAX_CHUNKS * math.prod(unit))
    order = sorted(range(len(shape)), key=lambda a: (a not in axes, -a))
    outputs = math.prod(size for a, size in enumerate(unit) if a not in axes)
    least = min(_TERMS_PER_CARRY * outputs, _MAX_STRETCH * BLOCK_BYTES // itemsize)
    return _grown(_grown(unit, shape, least, order[: len(axes)]), shape, room, order)


def slabs_of(shape: Shape, outputs: int) -> list[Index]:
    """Boxes that cover the shape, each with at most so many elements."""
    slab = _grown((1,) * len(shape), shape, outputs, reversed(range(len(shape))))
    return list(cut(edges_of(shape, slab), range(len(shape)), whole(shape)))


def row_major_block(shape: Shape, unit: Shape, itemsize: int) -> Shape:
    """One whose elements follow each other. It cuts chunks if a slab of whole ones is too large."""
    first = next((a for a, size in enumerate(unit) if size > 1), len(shape))
    slab = (*unit[: first + 1], *_clipped(shape, shape)[first + 1 :])
    room = BLOCK_BYTES // itemsize
    if math.prod(slab) > _MAX_STRETCH * room:
        slab, room = (1,) * len(shape), _MAX_STRETCH * room
    return _grown(slab, shape, room, reversed(range(len(shape))))


def edges_of(shape: Shape, block: Shape) -> Edges:
    """An empty axis has one empty block."""
    return [[*range(0, n or 1, size), n] for n, size in zip(shape, block, strict=True)]


def thinned(edges: Sequence[int], least: int) -> list[int]:
    """Some of the edges, so that every block but the last has at least that length."""
    kept = [edges[0]]
    for edge in edges[1:-1]:
        if edge - kept[-1] >= least:
            kept.append(edge)
    return [*kept, edges[-1]]


def cut(edges: Edges, axes: Iterable[int], box: Index) -> Iterator[Index]:
    """The box, cut along axes that it spans, in row-major order."""
    spans: list[Iterable[slice]] = [(span,) for span in box]
    for a in axes:
        spans[a] = itertools.starmap(slice, itertools.pairwise(edges[a]))
    return itertools.product(*spans)
