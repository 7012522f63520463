"""How a result changes with each element of x, and the steps that all derivatives share.

Every step is differentiable in turn, so derivatives nest.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._codes import AVERAGE, MEAN, NORM, NORM_L1, STD, SUM, VAR
from .._request import Shape

# The operations whose derivative is each element's slope, from `slopes`.
SLOPED = (NORM, NORM_L1, VAR, STD)
_PARTS = {
    torch.complex32: torch.float16,
    torch.complex64: torch.float32,
    torch.complex128: torch.float64,
}


class Call(NamedTuple):
    op: int
    flags: int
    axes: Sequence[int]
    keepdims: bool
    correction: int
    shape: Shape  # x's
    dtype: torch.dtype  # x's


def exactly(op: int, *arguments: Any) -> Any:
    return torch.ops.truesum.reduce.with_flags(op, 0, *arguments)


def masked(values: Tensor, mask: Tensor | None) -> Tensor:
    return values if mask is None else torch.where(mask, values, 0)


def cast(values: Tensor, dtype: torch.dtype) -> Tensor:
    return values if values.dtype == dtype else values.to(dtype)  # to() is slow even when idle


def is_integer(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex)


def real_type(dtype: torch.dtype) -> torch.dtype:
    return _PARTS.get(dtype, dtype)


def working_type(call: Call, *others: Tensor) -> torch.dtype:
    """At least float32, since a count or a quotient could overflow a 16-bit type."""
    working = torch.float32
    for dtype in (call.dtype, *[other.dtype for other in others]):
        if dtype != working and not is_integer(dtype):
            working = torch.promote_types(working, dtype)
    return working


def with_summed_axes(call: Call, result: Tensor) -> Tensor:
    if result.ndim and not call.keepdims:  # with no axes left, it broadcasts as it is
        for axis in sorted(call.axes):
            result = result.unsqueeze(axis)
    return result


def count(call: Call, mask: Tensor | None) -> Any:
    """Each output's terms: an int, or with a mask a tensor."""
    if mask is None:
        return math.prod(call.shape[axis] for axis in call.axes)
    if not call.axes:
        return mask.to(torch.int64)
    return mask.expand(call.shape).sum(call.axes, keepdim=True)


def deviations(call: Call, x: Tensor, mask: Tensor | None, weights: Tensor | None = None) -> Tensor:
    """x less its mean, in x's type; 0 for terms that do not count.

    Under a large offset, the rounding of the mean can be as large as the deviations. Subtracting it
    is then exact, so the mean of what is left puts that right.
    """
    op = MEAN if weights is None else AVERAGE
    options = (call.axes, x.dtype, True, mask, None)
    constant_weights = None if weights is None else weights.detach()
    rough = x - exactly(op, x.detach(), constant_weights, *options)
    return masked(rough - exactly(op, rough, weights, *options), mask)


def total_weight(call: Call, weights: Tensor, mask: Tensor | None, dtype: torch.dtype) -> Any:
    """The divisor of a weighted mean, and a mask that leaves out the outputs where it is 0."""
    options = (call.axes, real_type(dtype), True, mask, None)
    total = exactly(SUM, weights.expand(call.shape), None, *options)
    is_zero = total == 0
    return total.masked_fill(is_zero, 1), ~is_zero if mask is None else mask & ~is_zero


def _root(call: Call, x: Tensor, mask: Tensor | None, result: Tensor, dtype: torch.dtype) -> Any:
    """The norm or the standard deviation, to divide x by."""
    if result.dtype in (x.dtype, dtype):
        return cast(with_summed_axes(call, result), dtype)
    # The caller asked for a type narrower than x's, in which it may be 0 or infinite.
    no_groups = (None, None, None, None)
    return exactly(call.op, x, None, call.axes, dtype, True, mask, *no_groups, call.correction)


def slopes(
    call: Call, x: Tensor, mask: Tensor | None, result: Tensor, dtype: torch.dtype
) -> tuple[Tensor, Tensor | None]:
    """Each element's slope as `dtype`, and the mask of outputs whose derivative is taken as 0: a
    root at zero, and a variance of too few terms. Only the roots need `result`."""
    if call.op == NORM_L1:
        return cast(masked(x, mask).sign(), dtype), None
    if call.op == NORM:
        norm = _root(call, x, mask, result, real_type(dtype))
        is_zero = norm == 0
        return cast(masked(x, mask), dtype) / norm.masked_fill(is_zero, 1), is_zero

    terms = count(call, mask)
    freedom = (
        x.new_full((), terms, dtype=torch.int64) if mask is None else terms
    ) - call.correction
    is_flat = freedom <= 0
    spread, freedom = deviations(call, cast(x, dtype), mask), freedom.clamp(min=1).to(dtype)
    if call.op == VAR:
        return spread * (2 / freedom).masked_fill(is_flat, 0), is_flat
    deviation = _root(call, x, mask, result, dtype)
    is_flat = is_flat | (deviation == 0)
    scale = (1 / freedom).masked_fill(is_flat, 0)
    return spread / deviation.masked_fill(is_flat, 1) * scale, is_flat
