"""The public reductions."""

from sys import modules
from typing import Any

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
    if is_compiling and isinstance(x, modules["torch"].Tensor):
        from ._routes.torch import reduce_by_operator

        return reduce_by_operator(
            Request(op, flags, x, y, axis, dtype, keepdims, out, where, offsets)
        )
    result = try_reduce(op, flags, x, y, axis, dtype, keepdims, out, where, offsets)
    if result is not None:
        return result
    return _routes.reduce(Request(op, flags, x, y, axis, dtype, keepdims, out, where, offsets))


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
