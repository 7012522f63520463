"""Reductions with PyTorch's signatures. What PyTorch does exactly already is left to it."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _functions as exact
from .._routes.torch_slopes import is_integer, real_type
from .arguments import (
    Dim,
    as_if_cast,
    as_vector_at_least,
    autocast_type,
    axes_of,
    axis_of,
    check_floating,
    check_same_type,
    check_tensors,
    deliver,
    result_type,
    with_ndim_of,
    with_numpy_names,
)

# A count, a largest and a smallest magnitude.
ORDERS_THAT_NEVER_ROUND = (0, math.inf, -math.inf)


def _reduce(
    function: Callable[..., Any],
    x: Tensor,
    dim: Dim,
    keepdim: bool,
    dtype: torch.dtype,
    out: Tensor | None,
) -> Tensor:
    terms, axes = as_if_cast(x, dtype), axes_of(dim, x)
    return deliver(function(terms, axes, dtype=dtype, keepdims=keepdim), out)


@with_numpy_names
def sum(
    input: Tensor,
    dim: Dim = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As torch.sum: the exact sum of the input, cast to `dtype` if that is given, rounded once."""
    check_tensors(input=input)
    wanted = result_type(input, autocast_type(input, dtype, out), out)
    if is_integer(wanted):
        return torch.sum(input, dim, keepdim, dtype=dtype, out=out)
    return _reduce(exact.sum, input, dim, keepdim, wanted, out)


@with_numpy_names
def nansum(
    input: Tensor,
    dim: Dim = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As torch.nansum, exact and rounded once."""
    check_tensors(input=input)
    wanted = result_type(input, dtype, out)
    if is_integer(wanted):
        return torch.nansum(input, dim, keepdim, dtype=dtype, out=out)
    return _reduce(exact.nansum, input, dim, keepdim, wanted, out)


@with_numpy_names
def mean(
    input: Tensor,
    dim: Dim = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As torch.mean, exact and rounded once."""
    check_tensors(input=input)
    check_floating("mean", dtype or input.dtype)
    return _reduce(exact.mean, input, dim, keepdim, result_type(input, dtype, out), out)


@with_numpy_names
def nanmean(
    input: Tensor,
    dim: Dim = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As torch.nanmean, exact and rounded once."""
    check_tensors(input=input)
    check_floating("nanmean", input.dtype)
    return _reduce(exact.nanmean, input, dim, keepdim, result_type(input, dtype, out), out)


def _spread(
    function: Callable[..., Any],
    x: Tensor,
    dim: Dim,
    unbiased: bool | None,
    keepdim: bool,
    correction: float | None,
    out: Tensor | None,
) -> Tensor:
    check_tensors(input=x)
    check_floating(function.__name__, x.dtype)
    if isinstance(dim, bool) and unbiased is None:  # torch.var(x, False)
        dim, unbiased = None, dim
    if correction is None:
        correction = 1 if unbiased is None or unbiased else 0
    elif unbiased is not None:
        raise TypeError("unbiased is an older form of correction; give only one of them")
    dtype = result_type(x, None, out)
    result = function(x, axes_of(dim, x), correction=correction, dtype=dtype, keepdims=keepdim)
    return deliver(result, out)


@with_numpy_names
def var(
    input: Tensor,
    dim: Dim = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As torch.var of a real tensor, exact and rounded once. `correction` must be whole."""
    return _spread(exact.var, input, dim, unbiased, keepdim, correction, out)


@with_numpy_names
def std(
    input: Tensor,
    dim: Dim = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As var, for the standard deviation."""
    return _spread(exact.std, input, dim, unbiased, keepdim, correction, out)


@with_numpy_names
def cumsum(
    input: Tensor, dim: int, *, dtype: torch.dtype | None = None, out: Tensor | None = None
) -> Tensor:
    """As torch.cumsum, with each prefix exact and rounded on its own."""
    check_tensors(input=input)
    wanted = result_type(input, autocast_type(input, dtype, out), out)
    if is_integer(wanted):
        return torch.cumsum(input, dim, dtype=dtype, out=out)
    terms = as_vector_at_least(as_if_cast(input, wanted))
    prefixes = exact.cumsum(terms, axis_of(dim, input), dtype=wanted)
    return deliver(with_ndim_of(input, prefixes), out)


def dot(input: Tensor, tensor: Tensor, *, out: Tensor | None = None) -> Tensor:
    """As torch.dot, exact and rounded once."""
    check_tensors(input=input, tensor=tensor)
    check_same_type(input, tensor)
    if is_integer(input.dtype):
        return torch.dot(input, tensor, out=out)
    if input.ndim != 1 or input.shape != tensor.shape:
        raise ValueError(
            f"dot takes two vectors of one length, not shapes {tuple(input.shape)} and "
            f"{tuple(tensor.shape)}"
        )
    return deliver(exact.dot(input, tensor), out)


@with_numpy_names
def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: Dim = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As torch.linalg.vector_norm, exact and rounded once, for the orders 0, 1, 2 and ±inf."""
    check_tensors(x=x)
    if ord in ORDERS_THAT_NEVER_ROUND:
        return torch.linalg.vector_norm(x, ord, dim, keepdim, dtype=dtype, out=out)
    check_floating("vector_norm", x.dtype)
    wanted = autocast_type(x, dtype, out) or x.dtype
    if wanted.is_complex != x.is_complex() or torch.promote_types(x.dtype, wanted) != wanted:
        raise TypeError(f"dtype must be {x.dtype} or a wider type of its kind, not {wanted}")
    norm = exact.norm(x, ord=ord, axis=axes_of(dim, x), dtype=real_type(wanted), keepdims=keepdim)
    return deliver(norm, out)
