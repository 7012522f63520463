"""Keyed sums with PyTorch's signatures. Integers, which never round, are left to PyTorch."""

from typing import Any

import torch
from torch import Tensor

from .. import _functions as exact
from .._codes import DOT
from .._request import Request
from .._routes.torch import reduce_by_operator
from .._routes.torch_slopes import cast, is_integer
from .._tracing import surely
from .arguments import (
    as_if_cast,
    as_vector_at_least,
    axis_of,
    check_same_type,
    check_tensors,
    deliver,
    with_ndim_of,
    with_numpy_names,
)


def _check_index(index: Tensor) -> None:
    if index.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"index must be int32 or int64, not {index.dtype}")


def _finish(result: Tensor, input: Tensor, out: Tensor | None) -> Tensor:
    """Each scatter works in place if `out` is its input, and otherwise makes a new result."""
    if out is input:
        return input
    return deliver(with_ndim_of(input, result), out)


def _add_multiples(
    target: Tensor, keys: Tensor, x: Tensor, alpha: Any, axis: int, out: Tensor | None
) -> Any:
    """The two factors of a keyed product must have one type, and float64 holds any alpha."""
    if isinstance(alpha, complex) or x.is_complex():
        raise TypeError("index_add of complex numbers takes no alpha; multiply source by it")
    terms = cast(x, torch.float64)
    factor = torch.full((), alpha, dtype=torch.float64, device=x.device)
    return reduce_by_operator(
        Request(DOT, 0, terms, factor, axis, out=out, keys=keys, start=target)
    )


@with_numpy_names
def index_add(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    *,
    alpha: complex = 1,
    out: Tensor | None = None,
) -> Tensor:
    """As torch.index_add. An element's old value and its terms, each times alpha, round once."""
    check_tensors(input=input, index=index, source=source)
    if is_integer(input.dtype):
        return torch.index_add(input, dim, index, source, alpha=alpha, out=out)
    check_same_type(input, source)
    _check_index(index)
    if index.ndim > 1:
        raise ValueError(f"index must be a vector, but has shape {tuple(index.shape)}")
    axis = axis_of(dim, input)
    target, keys, terms = [as_vector_at_least(tensor) for tensor in (input, index, source)]
    in_place = target if out is input else None
    if alpha == 1:
        result = exact.index_add(target, keys, terms, axis=axis, out=in_place)
    else:
        result = _add_multiples(target, keys, terms, alpha, axis, in_place)
    return _finish(result, input, out)


def corner_of(x: Tensor, shape: list[int]) -> Tensor:
    for axis, size in enumerate(shape):
        x = x if surely(size == x.shape[axis]) else x.narrow(axis, 0, size)
    return x


def lay_out_scatter(
    input: Tensor, dim: int, index: Tensor, src: Tensor
) -> tuple[int, Tensor, Tensor, list[int]]:
    """The axis, the keys, their terms, and the shape of the corner of the input that they reach."""
    check_same_type(input, src)
    axis = axis_of(dim, input)
    target, keys, terms = [as_vector_at_least(tensor) for tensor in (input, index, src)]
    if surely(keys.numel() == 0):  # PyTorch then ignores its shape and type
        nothing = target.narrow(axis, 0, 0)
        return axis, torch.empty_like(nothing, dtype=torch.int64), nothing, list(target.shape)
    _check_index(index)
    reached = [target.shape[a] if a == axis else size for a, size in enumerate(keys.shape)]
    fits = keys.ndim == target.ndim == terms.ndim and not any(
        surely(keys.shape[a] > terms.shape[a]) or surely(reached[a] > target.shape[a])
        for a in range(keys.ndim)
    )
    if not fits:
        raise ValueError(
            f"index of shape {tuple(index.shape)} must fit in src of shape {tuple(src.shape)}, "
            f"and but for dim {axis} in input of shape {tuple(input.shape)}"
        )
    return axis, keys, corner_of(terms, list(keys.shape)), reached


@with_numpy_names
def scatter_add(
    input: Tensor, dim: int, index: Tensor, src: Tensor, *, out: Tensor | None = None
) -> Tensor:
    """As torch.scatter_add. An element's old value and its new terms round once, together."""
    check_tensors(input=input, index=index, src=src)
    if is_integer(input.dtype):
        return torch.scatter_add(input, dim, index, src, out=out)
    axis, keys, terms, reached = lay_out_scatter(input, dim, index, src)
    result = as_vector_at_least(input)
    if out is not input and reached == list(result.shape):
        return _finish(exact.index_add(result, keys, terms, axis=axis), input, out)
    result = result if out is input else result.clone(memory_format=torch.contiguous_format)
    corner = corner_of(result, reached)
    exact.index_add(corner, keys, terms, axis=axis, out=corner)
    return _finish(result, input, out)


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """As torch.bincount, with each bin's weights summed exactly and rounded once."""
    counts = torch.bincount(input, minlength=minlength)  # which checks the input, and sizes it
    if weights is None:
        return counts
    check_tensors(weights=weights)
    if weights.shape != input.shape:
        raise ValueError(
            f"weights has shape {tuple(weights.shape)}, but input has {tuple(input.shape)}"
        )
    if surely(input.numel() == 0):
        return counts
    dtype = torch.float32 if weights.dtype == torch.float32 else torch.float64
    bins = counts.shape[0]
    totals: Tensor = exact.group_sum(as_if_cast(weights, dtype), input, bins, dtype=dtype)
    return totals
