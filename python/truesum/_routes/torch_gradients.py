"""The gradients of the reductions. They are made of differentiable steps, so they nest."""

import math
from typing import Any

import torch
from torch import Tensor

from .._codes import DOT, MEAN, NORM, SKIP_NAN, SUM
from .._request import broadcast_shapes


def remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    op, flags, x, y, axes, _, keepdims, where, offsets = inputs
    ctx.op, ctx.flags, ctx.axes, ctx.keepdims = op, flags, axes, keepdims
    ctx.shape = tuple(x.shape) if y is None else broadcast_shapes(tuple(x.shape), tuple(y.shape))
    ctx.dtype = x.dtype
    # As with torch.sum, x may be freed or changed if the gradient does not depend on it.
    ctx.save_for_backward(
        x if flags or op in (DOT, NORM) else None, y, where, offsets, output if op == NORM else None
    )


def _with_summed_axes(ctx: Any, result: Tensor) -> Tensor:
    if not ctx.keepdims:
        for axis in sorted(ctx.axes):
            result = result.unsqueeze(axis)
    return result


def _spread_over_segments(gradient: Tensor, offsets: Tensor, length: int) -> Tensor:
    rows = torch.arange(length, device=offsets.device)
    place = torch.searchsorted(offsets.to(torch.int64).contiguous(), rows, right=True)
    outside = gradient.new_zeros((1, *gradient.shape[1:]))
    return torch.cat([outside, gradient, outside])[place]


def _count(ctx: Any, mask: Tensor | None) -> Any:
    if mask is None:
        return math.prod(ctx.shape[axis] for axis in ctx.axes)
    if not ctx.axes:
        return 1
    return mask.expand(ctx.shape).sum(ctx.axes, keepdim=True).clamp(min=1)


def _masked(values: Tensor, mask: Tensor | None) -> Tensor:
    return values if mask is None else torch.where(mask, values, 0)


def _gradient_of_factor(
    gradient: Tensor, factor: Tensor, other: Tensor, mask: Tensor | None
) -> Any:
    """Sums exactly over the axes along which the factor was broadcast."""
    terms = _masked(gradient * _masked(other, mask), mask)
    terms = terms.expand(broadcast_shapes(tuple(terms.shape), tuple(factor.shape)))
    shape = (1,) * (terms.ndim - factor.ndim) + tuple(factor.shape)
    axes = [a for a in range(terms.ndim) if shape[a] != terms.shape[a]]
    if axes:
        terms = torch.ops.truesum.reduce.with_flags(
            SUM, 0, terms, None, axes, factor.dtype, True, None, None
        )
    return terms.reshape(factor.shape).to(factor.dtype)


def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    return None, None, *_gradients_of_x_and_y(ctx, gradient), *(None,) * 5


def _gradients_of_x_and_y(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
    x, y, mask, offsets, norm = ctx.saved_tensors
    if offsets is not None:
        return _spread_over_segments(gradient.to(ctx.dtype), offsets, ctx.shape[0]), None

    op = ctx.op
    gradient = _with_summed_axes(ctx, gradient)
    if op != SUM:
        # A count or a quotient could overflow a 16-bit type.
        widest = torch.promote_types(gradient.dtype, ctx.dtype)
        gradient = gradient.to(torch.promote_types(widest, torch.float32))
    if op == DOT:
        gradient = gradient.expand(ctx.shape)
        wants_x, wants_y = ctx.needs_input_grad[2:4]
        of_x = _gradient_of_factor(gradient, x, y, mask) if wants_x else None
        of_y = _gradient_of_factor(gradient, y, x, mask) if wants_y else None
        return of_x, of_y

    if ctx.flags & SKIP_NAN:
        mask = ~x.isnan() if mask is None else mask & ~x.isnan()
    if op == MEAN:
        gradient = gradient / _count(ctx, mask)
    if op == NORM:
        if norm.dtype in (ctx.dtype, gradient.dtype):
            norm = _with_summed_axes(ctx, norm).to(gradient.dtype)
        else:  # dtype made it too coarse for x's gradient, or even 0 or infinite
            norm = torch.ops.truesum.reduce.with_flags(
                NORM, 0, x, None, ctx.axes, gradient.dtype, True, mask, None
            )
        is_zero = norm == 0
        direction = _masked(x, mask).to(gradient.dtype) / norm.masked_fill(is_zero, 1)
        gradient = gradient.masked_fill(is_zero, 0) * direction
    return _masked(gradient.to(ctx.dtype), mask).expand(ctx.shape), None
