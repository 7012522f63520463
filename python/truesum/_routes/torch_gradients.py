"""The derivatives of the reductions. They are made of differentiable steps, so they nest."""

import math
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .._codes import DOT, MEAN, NORM, SKIP_NAN, SUM
from .._request import broadcast_shapes


class _Reduction(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc, unused-ignore]
    """Attaches derivatives to a result that has been computed already.

    An ordinary Function would hand itself to torch.func. This kind acts on one level of nested
    transforms, as the kernel of an operator must.
    """

    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor | None, call: tuple[Any, ...]) -> Any:
        result, op, ctx.flags, ctx.axes, ctx.keepdims, where, offsets = call
        ctx.op, ctx.shape, ctx.dtype, ctx.result_dtype = op, x.shape, x.dtype, result.dtype
        # As with torch.sum, x may be freed or changed if the derivative does not depend on it.
        is_linear = op in (SUM, MEAN) and not ctx.flags
        saved = (None if is_linear else x, y, where, offsets, result if op == NORM else None)
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        ctx.set_materialize_grads(False)  # a tangent of zeros times an infinity would be NaN
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
        if gradient is None:
            return None, None, None
        x, y, where, offsets, norm = ctx.saved_tensors
        if offsets is not None:
            return _spread_over_segments(gradient.to(ctx.dtype), offsets, ctx.shape[0]), None, None

        mask = _counted(ctx, x, where)
        gradient = _with_summed_axes(ctx, gradient)
        if ctx.op != SUM:
            gradient = gradient.to(_working_type(ctx))
        if ctx.op == DOT:
            gradient = gradient.expand(broadcast_shapes(tuple(x.shape), tuple(y.shape)))
            wants_x, wants_y, _ = ctx.needs_input_grad
            of_x = _gradient_of_factor(gradient, x, y, mask) if wants_x else None
            of_y = _gradient_of_factor(gradient, y, x, mask) if wants_y else None
            return of_x, of_y, None
        if ctx.op == MEAN:
            gradient = gradient / _count(ctx, mask)
        if ctx.op == NORM:
            direction, is_zero = _direction(ctx, x, mask, norm)
            gradient = gradient.masked_fill(is_zero, 0) * direction
        return _masked(gradient.to(ctx.dtype), mask).expand(ctx.shape), None, None

    @staticmethod
    def jvp(ctx: Any, x_tangent: Any, y_tangent: Any, _: None) -> Any:
        x, y, where, offsets, norm = ctx.saved_tensors
        # PyTorch calls this with forward mode off, which would hide these steps from an outer jvp.
        with forward_ad._set_fwd_grad_enabled(True):
            x, y, norm = (
                t if t is None else forward_ad.unpack_dual(t).primal for t in (x, y, norm)
            )
            mask = _counted(ctx, x, where)
            options = (ctx.axes, ctx.result_dtype, ctx.keepdims, mask, offsets)
            if ctx.op == NORM:
                direction = _direction(ctx, x, mask, norm)[0]
                return _reduce(DOT, x_tangent.to(direction.dtype), direction, *options)
            if y_tangent is None:
                return _reduce(ctx.op, x_tangent, y, *options)
            from_y = _reduce(DOT, x, y_tangent, *options)
            return from_y if x_tangent is None else from_y + _reduce(DOT, x_tangent, y, *options)


def differentiate(result: Tensor, *arguments: Any) -> Any:
    """The operator's part in autograd."""
    op, flags, x, y, axes, _, keepdims, where, offsets = arguments
    with enable_single_level_autograd_function():
        return _Reduction.apply(x, y, (result, op, flags, axes, keepdims, where, offsets))


def _reduce(op: int, *arguments: Any) -> Any:
    return torch.ops.truesum.reduce.with_flags(op, 0, *arguments)


def _counted(ctx: Any, x: Tensor, where: Tensor | None) -> Tensor | None:
    """The mask of the terms that count, or None for all of them."""
    if not ctx.flags & SKIP_NAN:
        return where
    return ~x.isnan() if where is None else where & ~x.isnan()


def _masked(values: Tensor, mask: Tensor | None) -> Tensor:
    return values if mask is None else torch.where(mask, values, 0)


def _working_type(ctx: Any) -> torch.dtype:
    """At least float32, since a count or a quotient could overflow a 16-bit type."""
    return torch.promote_types(torch.promote_types(ctx.result_dtype, ctx.dtype), torch.float32)


def _with_summed_axes(ctx: Any, result: Tensor) -> Tensor:
    if not ctx.keepdims:
        for axis in sorted(ctx.axes):
            result = result.unsqueeze(axis)
    return result


def _count(ctx: Any, mask: Tensor | None) -> Any:
    if mask is None:
        return math.prod(ctx.shape[axis] for axis in ctx.axes)
    if not ctx.axes:
        return 1
    return mask.expand(ctx.shape).sum(ctx.axes, keepdim=True).clamp(min=1)


def _direction(ctx: Any, x: Tensor, mask: Tensor | None, norm: Tensor) -> tuple[Tensor, Tensor]:
    """x over its norm, or 0 where the norm is; and the mask of those places."""
    dtype = _working_type(ctx)
    if norm.dtype in (x.dtype, dtype):
        norm = _with_summed_axes(ctx, norm).to(dtype)
    else:  # the caller asked for a type narrower than x's, in which the norm may be 0 or infinite
        norm = _reduce(NORM, x, None, ctx.axes, dtype, True, mask, None)
    is_zero = norm == 0
    return _masked(x, mask).to(dtype) / norm.masked_fill(is_zero, 1), is_zero


def _gradient_of_factor(
    gradient: Tensor, factor: Tensor, other: Tensor, mask: Tensor | None
) -> Any:
    """Sums exactly over the axes along which the factor was broadcast."""
    terms = _masked(gradient * _masked(other, mask), mask)
    shape = (1,) * (terms.ndim - factor.ndim) + tuple(factor.shape)
    axes = [a for a in range(terms.ndim) if shape[a] != terms.shape[a]]
    if axes:
        terms = _reduce(SUM, terms, None, axes, factor.dtype, True, None, None)
    return terms.reshape(factor.shape).to(factor.dtype)


def _spread_over_segments(gradient: Tensor, offsets: Tensor, length: int) -> Tensor:
    rows = torch.arange(length, device=offsets.device)
    place = torch.searchsorted(offsets.to(torch.int64).contiguous(), rows, right=True)
    outside = gradient.new_zeros((1, *gradient.shape[1:]))
    return torch.cat([outside, gradient, outside])[place]
