"""Arrow's columns and arrays on disk: one block at a time, with unrounded totals between them."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from .. import _native, _partials
from .._codes import CUMSUM, F64, I64, INTEGERS, SUM, TYPES, type_code
from .._libraries import library_of
from .._libraries.numpy import LIBRARY
from .._request import Request, Shape, check_out
from .._sources import tiling
from .._sources.base import Index, Source, whole
from .._sources.stored import Stored
from . import general
from .block_arguments import line_up, load_small, memory_of
from .block_operands import Operands

# A keyed block costs something for every group, so it has at least this many slices for each.
_SLICES_PER_GROUP = 16
# Of totals that may need accumulators, so many are kept together.
_OUTPUTS_PER_SLAB = 1 << 13

Reader = Callable[[Index], Request]


def _merged(total: Any, block: Request, out_type: int) -> Any:
    partial = _partials.partial_of(block, out_type)
    return partial if total is None else _partials.merge([total, partial])


def _within(block: Request, slab: Index) -> Request:
    """The request for some of a block's outputs."""
    axes: Any = block.axis
    arrays = {}
    for name in ("x", "y", "where"):
        if (array := getattr(block, name)) is not None:
            is_cut = [length > 1 and a not in axes for a, length in enumerate(array.shape)]
            spans = [span if cut else slice(None) for span, cut in zip(slab, is_cut, strict=True)]
            arrays[name] = array[tuple(spans)]
    return block._replace(**arrays)


def _add_block(totals: list[Any], slabs: list[Index], block: Request, out_type: int) -> None:
    for i, slab in enumerate(slabs):
        totals[i] = _merged(totals[i], block if len(slabs) == 1 else _within(block, slab), out_type)


def _reduce_tile(request: Request, read: Reader, blocks: list[Index], out: Any) -> None:
    """No name holds a block, so that each is freed before the next is read."""
    out_type, slabs = type_code(out.dtype), [whole(out.shape)]
    if _partials.may_exceed_doubles(request.op, [request.x, request.y]):
        slabs = tiling.slabs_of(out.shape, _OUTPUTS_PER_SLAB)
    totals: list[Any] = [None] * len(slabs)
    index = blocks[0]
    try:
        if len(blocks) == 1:
            out[...] = general.reduce(read(index)._replace(start=request.start), out_type)
            return
        for index in blocks:
            _add_block(totals, slabs, read(index), out_type)
    except ValueError as error:  # which may give the position of a bad key
        error.add_note(f"That is in the block that starts at {[span.start for span in index]}.")
        raise
    for slab, total in zip(slabs, totals, strict=True):
        out[slab] = _partials.finish(total, request, out_type)


def _reduce(operands: Operands, request: Request, read: Reader, out_type: int) -> Any:
    """The summed axes are kept, with length 1 or else with the groups."""
    edges, length = operands.edges(), 1
    if request.groups is not None:
        axis, length = operands.axes[0], request.groups
        edges[axis] = tiling.thinned(edges[axis], _SLICES_PER_GROUP * length)
    shape = tuple(length if a in operands.axes else n for a, n in enumerate(operands.shape))
    result = LIBRARY.empty(shape, out_type, None)
    for tile, blocks in operands.tiles(edges):
        outputs = operands.outputs_of(tile)
        start = None if request.start is None else request.start[outputs]
        _reduce_tile(request._replace(start=start), read, blocks, result[outputs])
    return result


def _scan(operands: Operands, out_type: int, out: Any, first_null: int | None) -> None:
    """Fills `out`. Only a vector has nulls, and its sums are NaN from the first of them on."""
    is_flat = len(operands.axes) == len(operands.shape)
    axis, dtype = None if is_flat else operands.axes[0], TYPES[out_type].name
    for _, blocks in operands.tiles(operands.edges(row_major=is_flat)):
        earlier, done = None, 0
        for index in blocks:
            block = operands.read(index)
            sums = _partials.scan_after(
                earlier, block._replace(axis=axis, keepdims=False, dtype=dtype)
            )
            if index is not blocks[-1]:
                earlier = _merged(earlier, block._replace(op=SUM), out_type)
            if first_null is not None:
                sums[max(first_null - done, 0) :] = math.nan
            out[slice(done, done + sums.size) if is_flat else index] = sums
            done += sums.size


def _first_null(operands: Operands) -> int | None:
    for index in tiling.cut(operands.edges(), operands.axes, whole(operands.shape)):
        if (nulls := LIBRARY.hidden(operands.read(index).x)) is not None:
            return int(index[0].start + nulls.argmax())
    return None


def _count_nulls(operands: Operands) -> Any:
    """How many terms of each output have a null factor."""
    request = Request(SUM, 0, None, groups=operands.request.groups)
    return _reduce(operands, request, lambda i: operands.nulls_in(operands.read(i), i), I64)


def _result_type(request: Request, gives_nan: bool) -> int:
    out_type = _partials.result_type(request)
    if not (gives_nan and out_type in INTEGERS):
        return out_type
    if request.dtype is None and request.start is None:
        return F64
    raise TypeError(
        f"a null gives NaN, which {TYPES[out_type].name} cannot hold; skip, fill or drop the nulls"
    )


def _room_for(request: Request, shape: Shape, out_type: int) -> Any:
    """request.out, once it is checked, as something that NumPy's arrays can be assigned to."""
    if isinstance(request.out, Stored):
        room = request.out.array
    else:
        library = library_of(request.out)
        library.view_of_out(request.out)
        room = numpy.asarray(request.out) if library is LIBRARY else memory_of(request.out)
    name = TYPES[type_code(room.dtype)].name
    check_out(request, tuple(room.shape), name, shape, TYPES[out_type].name)
    return room


def _deliver(result: Any, x: Any) -> Any:
    """A whole sum of a pyarrow array is a Python number, as it is through DLPack."""
    if result.ndim:
        return result
    if library_of(x) is LIBRARY:
        return result[()]
    if TYPES[code := type_code(result.dtype)].family == "float":
        return _native.widen_bits(int.from_bytes(result.tobytes(), "little"), code)
    return result.item()


def _typed_by_out(request: Request, sources: dict[str, Source]) -> Request:
    """Integers with nulls stand for floats in NumPy, so a float `out` may take their result."""
    has_nulls = any(s.may_have_nulls and s.dtype.kind in "iu" for s in sources.values())
    takes_floats = getattr(getattr(request.out, "dtype", None), "kind", None) == "f"
    is_free = request.dtype is None and request.start is None
    return (
        request._replace(dtype=request.out.dtype)
        if has_nulls and takes_floats and is_free
        else request
    )


def reduce(request: Request, sources: dict[str, Source]) -> Any:
    request = _typed_by_out(request, sources)
    loaded = load_small(request, sources)
    if not any(isinstance(field, Source) for field in loaded):
        result = general.reduce(loaded)
        return _deliver(result, request.x) if request.out is None else result

    operands, shape = line_up(loaded)
    is_scan = request.op == CUMSUM
    nulls: Any = None
    if operands.with_nulls:
        nulls = _first_null(operands) if is_scan else _count_nulls(operands)
    gives_nan = nulls is not None and (is_scan or bool(nulls.any()))
    out_type = _result_type(operands.request, gives_nan)
    room = None if request.out is None else _room_for(loaded, shape, out_type)
    if is_scan:
        result = LIBRARY.empty(shape, out_type, None) if room is None else room
        _scan(operands, out_type, result, nulls)
    else:
        result = _reduce(operands, operands.request, operands.read, out_type)
        if gives_nan:
            is_complex = TYPES[out_type].family == "complex"
            result[nulls > 0] = complex(math.nan, math.nan) if is_complex else math.nan
        result = result.reshape(shape)
        if room is not None:
            room[...] = result
    return _deliver(result, request.x) if room is None else request.out


def pieces(request: Request, sources: dict[str, Source]) -> Iterator[Request]:
    """For an accumulator, to which each null that counts is one term of NaN."""
    loaded = load_small(request, sources)
    ndim = max(len(factor.shape) for factor in (loaded.x, loaded.y) if factor is not None)
    operands, _ = line_up(loaded._replace(axis=range(ndim)))
    for index in tiling.cut(operands.edges(), operands.axes, whole(operands.shape)):
        block = operands.read(index)
        yield block
        if operands.with_nulls:
            count = general.reduce(operands.nulls_in(block, index)).item()
            nans = numpy.broadcast_to(math.nan, count)
            yield Request(request.op, request.flags, nans, None if request.y is None else nans)
