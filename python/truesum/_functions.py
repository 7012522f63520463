"""The public reductions."""

import operator
from sys import modules
from typing import Any, SupportsIndex

from . import _routes
from ._codes import DOT, MEAN, NORM, SKIP_NAN, SUM
from ._native import try_reduce
from ._request import Axis, Request


def _reduce(
    op: int,
    flags: int,
    x: Any,
    y: Any,
    axis: Axis,
    dtype: Any,
    keepdims: bool,
    out: Any,
    where: Any,
    dim: Axis,
    keepdim: bool | None,
    offsets: Any = None,
    keys: Any = None,
    groups: Any = None,
    start: Any = None,
) -> Any:
    if dim is not None:
        if axis is not None:
            raise TypeError("dim is another name for axis; give only one of them")
        axis = dim
    if keepdim is not None:
        if keepdims and not keepdim:
            raise TypeError("keepdim is another name for keepdims; give only one of them")
        keepdims = keepdim

    compiler = modules.get("torch.compiler")
    try:
        is_compiling = compiler is not None and compiler.is_dynamo_compiling()
    except AttributeError:  # PyTorch is too old, or another thread is still importing it
        is_compiling = False
    is_traced = is_compiling and isinstance(x, modules["torch"].Tensor)
    if not is_traced:
        result = try_reduce(
            op, flags, x, y, axis, dtype, keepdims, out, where, offsets, keys, groups, start, 0
        )
        if result is not None:
            return result
    request = Request(
        op, flags, x, y, axis, dtype, keepdims, out, where, offsets, keys, groups, start
    )
    if is_traced:
        from ._routes.torch import reduce_by_operator

        return reduce_by_operator(request)
    return _routes.reduce(request)


def sum(
    x: Any,
    axis: Axis = None,
    *,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """The exact sum, rounded once to nearest with ties to even.

    Args:
        x: A NumPy, PyTorch, CuPy, JAX or Dask array, anything with DLPack or the buffer protocol,
            or an iterable of floats and ints.
        axis: The axis or axes to sum over; all of them by default. `dim` is another name for it.
        dtype: The result's type, as a name or any library's type. The input is never cast.
        keepdims: Keep the summed axes, with length 1. `keepdim` is another name for it.
        out: An array of the result's shape and type, to fill and return.
        where: A bool array that broadcasts to x. Only terms where it is true count.

    Returns:
        An array of x's library, on x's device; for an iterable, a float.
    """
    return _reduce(SUM, 0, x, None, axis, dtype, keepdims, out, where, dim, keepdim)


def mean(
    x: Any,
    axis: Axis = None,
    *,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """The exact mean, rounded once; NaN if there are no terms. The arguments are those of sum."""
    return _reduce(MEAN, 0, x, None, axis, dtype, keepdims, out, where, dim, keepdim)


def nansum(
    x: Any,
    axis: Axis = None,
    *,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """As sum, leaving out NaNs."""
    return _reduce(SUM, SKIP_NAN, x, None, axis, dtype, keepdims, out, where, dim, keepdim)


def nanmean(
    x: Any,
    axis: Axis = None,
    *,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """As mean, leaving out NaNs and not counting them."""
    return _reduce(MEAN, SKIP_NAN, x, None, axis, dtype, keepdims, out, where, dim, keepdim)


def norm(
    x: Any,
    *,
    axis: Axis = None,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """The exact root of the sum of squares, rounded once. The arguments are those of sum."""
    return _reduce(NORM, 0, x, None, axis, dtype, keepdims, out, where, dim, keepdim)


def dot(
    x: Any,
    y: Any,
    *,
    axis: Axis = None,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """The exact sum of x * y, rounded once.

    x and y have one type, and are broadcast together. Without `axis`, both must be vectors.
    The other arguments are those of sum.
    """
    if y is None:
        raise TypeError("y must be an array, not None")
    return _reduce(DOT, 0, x, y, axis, dtype, keepdims, out, where, dim, keepdim)


def segment_sum(x: Any, offsets: Any, *, dtype: Any = None, out: Any = None) -> Any:
    """Row i of the result is the exact sum of x[offsets[i] : offsets[i + 1]] along axis 0.

    offsets must never decrease, and must lie between 0 and len(x). Bad offsets are a ValueError,
    unless they are in GPU memory: every output is then NaN, or an integer with only its
    top bit set.
    """
    if offsets is None:
        raise TypeError("offsets must be an array or a list of ints, not None")
    return _reduce(SUM, 0, x, None, None, dtype, False, out, None, None, None, offsets)


def _as_count(groups: Any) -> Any:
    if isinstance(groups, getattr(modules.get("torch"), "SymInt", ())):
        return groups  # as an int, it would be a constant of the traced graph
    if isinstance(groups, bool) or not hasattr(groups, "__index__"):
        raise TypeError(f"num_groups must be an int, not {type(groups).__name__}")
    return operator.index(groups)


def _reduce_groups(
    op: int,
    skip_nan: bool,
    x: Any,
    keys: Any,
    groups: Any,
    axis: SupportsIndex,
    dtype: Any,
    out: Any,
    where: Any,
    start: Any = None,
) -> Any:
    if keys is None:
        raise TypeError("keys must be an array or a list of ints, not None")
    if groups is not None and type(groups) is not int:
        groups = _as_count(groups)
    flags = SKIP_NAN if skip_nan else 0
    return _reduce(
        op, flags, x, None, axis, dtype, False, out, where, None, None, None, keys, groups, start
    )


def group_sum(
    x: Any,
    keys: Any,
    num_groups: SupportsIndex | None = None,
    *,
    axis: SupportsIndex = 0,
    skip_nan: bool = False,
    dtype: Any = None,
    out: Any = None,
    where: Any = None,
) -> Any:
    """The exact sum of each group's terms, rounded once; 0 for an empty group.

    Args:
        keys: Integers, in any order. A vector gives the group of each slice along `axis`, and a
            vector `where` then lies along `axis` too. Keys with as many dimensions as x broadcast
            to it, and give the group of each element.
        num_groups: The result's length at `axis`. It defaults to the largest key plus one, which
            makes a GPU call wait; in a CUDA graph, under torch.compile and for Dask, give it.
        skip_nan: Neither add nor count NaNs.

    The other arguments are those of sum. A key outside [0, num_groups) is a ValueError, unless
    `where` leaves its term out. On a GPU, every output is instead NaN, or an integer with only
    its top bit set.
    """
    return _reduce_groups(SUM, skip_nan, x, keys, num_groups, axis, dtype, out, where)


def group_mean(
    x: Any,
    keys: Any,
    num_groups: SupportsIndex | None = None,
    *,
    axis: SupportsIndex = 0,
    skip_nan: bool = False,
    dtype: Any = None,
    out: Any = None,
    where: Any = None,
) -> Any:
    """As group_sum, for each group's mean; NaN for an empty group."""
    return _reduce_groups(MEAN, skip_nan, x, keys, num_groups, axis, dtype, out, where)


def index_add(
    target: Any, keys: Any, x: Any, *, axis: SupportsIndex = 0, out: Any = None, where: Any = None
) -> Any:
    """target + group_sum(x, keys), with the target's value and the new terms rounded once together.

    The result has the target's shape and type, and an element that gets no term keeps its bits.
    `out` may be the target, even under autograd. The other arguments are those of group_sum.
    """
    if target is None:
        raise TypeError("target must be an array, not None")
    return _reduce_groups(SUM, False, x, keys, None, axis, None, out, where, target)
