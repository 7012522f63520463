"""The public reductions."""

import math
import operator
from sys import modules
from typing import Any, SupportsIndex

from . import _routes
from ._codes import AVERAGE, CUMSUM, DOT, MEAN, NORM, NORM_L1, SKIP_NAN, STD, SUM, VAR
from ._libraries import NUMBERS, library_named, library_of
from ._native import try_reduce
from ._request import Axis, Request, as_correction
from ._weights import SEQUENCES, weights_as_array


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
    correction: int = 0,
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
    fields = (
        op, flags, x, y, axis, dtype, keepdims, out, where, offsets, keys, groups, start, correction
    )  # fmt: skip
    if not is_traced and (result := try_reduce(*fields)) is not None:
        return result
    request = Request(*fields)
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
    ord: float | None = 2,
    axis: Axis = None,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """The exact vector norm, rounded once. The other arguments are those of sum.

    With ord=2 it is the root of the sum of squares, which is real for complex x too. With ord=1 it
    is the sum of a real x's absolute values.
    """
    if ord not in (2, 1, None):
        raise ValueError(f"ord must be 1 or 2, not {ord!r}")
    op = NORM_L1 if ord == 1 else NORM
    return _reduce(op, 0, x, None, axis, dtype, keepdims, out, where, dim, keepdim)


def dot(
    x: Any,
    y: Any,
    *,
    axis: Axis = None,
    skip_nan: bool = False,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """The exact sum of x * y, rounded once.

    x and y are broadcast together. Without `axis`, both must be vectors. Their types may differ,
    and neither is cast or conjugated. `skip_nan` leaves out each term with a NaN factor.
    The other arguments are those of sum.
    """
    if y is None:
        raise TypeError("y must be an array, not None")
    flags = SKIP_NAN if skip_nan else 0
    return _reduce(DOT, flags, x, y, axis, dtype, keepdims, out, where, dim, keepdim)


def _is_tensor(x: Any) -> bool:
    return isinstance(x, getattr(modules.get("torch"), "Tensor", ()))


def _spread(
    op: int,
    flags: int,
    x: Any,
    axis: Axis,
    correction: Any,
    dtype: Any,
    keepdims: bool,
    out: Any,
    where: Any,
    ddof: Any,
    dim: Axis,
    keepdim: bool | None,
) -> Any:
    if ddof is not None:
        if correction is not None:
            raise TypeError("ddof is another name for correction; give only one of them")
        correction = ddof
    if correction is None and _is_tensor(x):
        raise TypeError(
            "a tensor needs a correction, since the defaults differ; pass correction=1 for "
            "PyTorch's, or correction=0 for NumPy's"
        )
    whole = 0 if correction is None else as_correction(correction)
    return _reduce(
        op, flags, x, None, axis, dtype, keepdims, out, where, dim, keepdim, correction=whole
    )


def var(
    x: Any,
    axis: Axis = None,
    *,
    correction: float | None = None,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    ddof: float | None = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """The exact variance of real x, rounded once.

    Args:
        correction: The divisor is the count of terms less this whole number: 0 for a population,
            or 1 for a sample. It defaults to 0, but a PyTorch tensor must be given one. `ddof` is
            another name for it.

    The other arguments are those of sum. The result is NaN if the divisor is not positive, or a
    term is not finite.
    """
    return _spread(VAR, 0, x, axis, correction, dtype, keepdims, out, where, ddof, dim, keepdim)


def std(
    x: Any,
    axis: Axis = None,
    *,
    correction: float | None = None,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    ddof: float | None = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """The root of the exact variance, rounded once. The arguments are those of var."""
    return _spread(STD, 0, x, axis, correction, dtype, keepdims, out, where, ddof, dim, keepdim)


def nanvar(
    x: Any,
    axis: Axis = None,
    *,
    correction: float | None = None,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    ddof: float | None = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """As var, leaving out NaNs and not counting them."""
    return _spread(
        VAR, SKIP_NAN, x, axis, correction, dtype, keepdims, out, where, ddof, dim, keepdim
    )


def nanstd(
    x: Any,
    axis: Axis = None,
    *,
    correction: float | None = None,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    ddof: float | None = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """As std, leaving out NaNs and not counting them."""
    return _spread(
        STD, SKIP_NAN, x, axis, correction, dtype, keepdims, out, where, ddof, dim, keepdim
    )


def _settle_weights(weights: Any, x: Any) -> Any:
    """An array in place of Python numbers, unless x is Python numbers too; or None for a mean."""
    if isinstance(weights, (float, int)):
        # One weight for all cancels, unless it is 0 or not finite. Those all give NaN.
        if 0 < abs(weights) < math.inf:
            return None
        weights = 0
    if _is_tensor(x):
        from ._libraries.torch import LIBRARY

        return weights_as_array(weights, LIBRARY, x)
    if library_of(x) is NUMBERS:
        return weights
    return library_of(x).place_weights(weights_as_array(weights, library_named("numpy"), None), x)


def average(
    x: Any,
    axis: Axis = None,
    weights: Any = None,
    *,
    skip_nan: bool = False,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    dim: Axis = None,
    keepdim: bool | None = None,
) -> Any:
    """The exact sum of weights * x over the exact sum of the weights, rounded once.

    Args:
        weights: Real numbers of any sign and type, which broadcast to x. With one axis, a vector
            lies along that axis. Without weights this is the mean.
        skip_nan: Leave out each term whose value or weight is NaN.

    The other arguments are those of sum. A term that is left out takes its weight with it. The
    result is NaN if the weights sum to 0.
    """
    if isinstance(weights, (float, int, *SEQUENCES)):
        weights = _settle_weights(weights, x)
    op, flags = MEAN if weights is None else AVERAGE, SKIP_NAN if skip_nan else 0
    return _reduce(op, flags, x, weights, axis, dtype, keepdims, out, where, dim, keepdim)


def cumsum(
    x: Any,
    axis: SupportsIndex | None = None,
    *,
    skip_nan: bool = False,
    dtype: Any = None,
    out: Any = None,
    dim: SupportsIndex | None = None,
) -> Any:
    """The exact sum of each prefix, rounded on its own.

    Args:
        axis: The one axis to run along. By default x is flattened, in row-major order.
        skip_nan: Take NaNs as 0.

    The other arguments are those of sum. An iterable gives a list of floats.
    """
    if isinstance(axis, SEQUENCES) or isinstance(dim, SEQUENCES):
        raise TypeError("cumsum runs along one axis, so axis must be None or an int")
    flags = SKIP_NAN if skip_nan else 0
    return _reduce(CUMSUM, flags, x, None, axis, dtype, False, out, None, dim, None)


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
            makes a GPU call wait; give it in a CUDA graph, in compiled code and for Dask.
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
