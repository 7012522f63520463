"""The derivatives of the reductions. They are made of differentiable steps, so they nest."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .._codes import DOT, MEAN, NORM, SKIP_NAN, SUM
from .._libraries.torch import LIBRARY
from .._request import Request, Shape, broadcast_shapes, lay_along

_LINEAR = (SUM, MEAN)


class _Call(NamedTuple):
    op: int
    flags: int
    axes: Sequence[int]
    keepdims: bool
    shape: Shape  # x's
    dtype: torch.dtype  # x's


def _forward(ctx: Any, facts: tuple[Any, ...], x: Tensor, y: Tensor | None = None) -> Any:
    """The result has been computed already. It comes in a tuple, or autograd would take it for an
    input. This runs in every call that needs a gradient, so all else is left to _backward.
    With keys, y is the target of index_add."""
    result, op, flags, axes, keepdims, where, offsets, keys = facts
    ctx.call = op, flags, axes, keepdims, x.shape, x.dtype
    # As with torch.sum, x may be freed or changed if the derivative does not depend on it.
    if flags or op not in _LINEAR:
        ctx.save_for_backward(x, y, where, offsets, keys, result if op == NORM else None)
    elif where is not None or offsets is not None or keys is not None:
        ctx.save_for_backward(None, None, where, offsets, keys, None)
    return result


def _backward(ctx: Any, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
    if gradient is None:
        return None, None, None
    call = _Call(*ctx.call)
    saved: Any = ctx.saved_tensors or (None,) * 6
    x, y, where, offsets, keys, norm = saved
    if keys is not None:
        _, wants_x, *wants_target = ctx.needs_input_grad
        of_x = _spread_over_groups(call, gradient, keys, x, where) if wants_x else None
        return None, of_x, gradient if any(wants_target) else None
    if offsets is not None:
        gradient = _spread_over_segments(_cast(gradient, call.dtype), offsets, call.shape[0])
        return None, gradient, None

    mask = _counted(call, x, where)
    gradient = _with_summed_axes(call, gradient)
    if call.op != SUM:
        gradient = _cast(gradient, _working_type(call, gradient))
    if call.op == DOT:
        gradient = gradient.expand(broadcast_shapes(tuple(x.shape), tuple(y.shape)))
        _, wants_x, wants_y = ctx.needs_input_grad
        of_x = _gradient_of_factor(gradient, x, y, mask) if wants_x else None
        of_y = _gradient_of_factor(gradient, y, x, mask) if wants_y else None
        return None, of_x, of_y
    if call.op == MEAN:
        gradient = gradient.div(_count(call, mask))
    if call.op == NORM:
        direction, is_zero = _direction(call, x, mask, norm)
        gradient = gradient.masked_fill(is_zero, 0) * direction
    gradient = _masked(_cast(gradient, call.dtype), mask)
    return None, gradient.expand(*call.shape) if call.shape else gradient, None


class _Reduction(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """For the C shortcut, which takes no call that has a tangent or is under torch.func."""

    forward = staticmethod(_forward)
    backward = staticmethod(_backward)


# In older versions, Function.apply is a slow wrapper round this that serves only torch.func.
attach = super(torch.autograd.Function, _Reduction).apply


class _OperatorReduction(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc, unused-ignore]
    """An ordinary Function would hand itself to torch.func. This kind acts on one level of nested
    transforms, as the kernel of an operator must."""

    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)
    backward = staticmethod(_backward)

    @staticmethod
    def forward(ctx: Any, facts: tuple[Any, ...], x: Tensor, y: Tensor | None) -> Any:
        result, *_, where, offsets, keys = facts
        ctx.save_for_forward(x, y, where, offsets, keys, result)
        ctx.set_materialize_grads(False)  # a tangent of zeros times an infinity would be NaN
        return _forward(ctx, facts, x, y)

    @staticmethod
    def jvp(ctx: Any, _: None, x_tangent: Any, y_tangent: Any) -> Any:
        call = _Call(*ctx.call)
        x, y, where, offsets, keys, result = ctx.saved_tensors
        # PyTorch calls this with forward mode off, which would hide these steps from an outer jvp.
        with forward_ad._set_fwd_grad_enabled(True):
            x, y, result = map(_without_tangent, (x, y, result))
            if keys is not None:
                mask = _counted(call, x, where, keys)
                return _tangent_of_groups(call, result, keys, mask, x_tangent, y_tangent)
            mask = _counted(call, x, where)
            options = (call.axes, result.dtype, call.keepdims, mask, offsets)
            if call.op == NORM:
                direction = _direction(call, x, mask, result)[0]
                return _reduce(DOT, x_tangent.to(direction.dtype), direction, *options)
            if y_tangent is None:
                return _reduce(call.op, x_tangent, y, *options)
            from_y = _reduce(DOT, x, y_tangent, *options)
            return from_y if x_tangent is None else from_y + _reduce(DOT, x_tangent, y, *options)


def differentiate(result: Tensor, request: Request) -> Any:
    """The operator's part in autograd."""
    op, flags, x, y, axes, _, keepdims, _, where, offsets, keys, _, start, _ = request
    y = y if start is None else start
    if not any(LIBRARY.needs_gradient(tensor) for tensor in (x, y) if tensor is not None):
        return result
    facts = (result, op, flags, axes, keepdims, where, offsets, keys)
    with enable_single_level_autograd_function():
        return _OperatorReduction.apply(facts, x, y)


def _reduce(op: int, *arguments: Any) -> Any:
    return torch.ops.truesum.reduce.with_flags(op, 0, *arguments)


def _without_tangent(tensor: Tensor | None) -> Any:
    return None if tensor is None else forward_ad.unpack_dual(tensor).primal


def _counted(call: _Call, x: Tensor, where: Tensor | None, keys: Any = None) -> Tensor | None:
    """The mask of the terms that count, or None for all of them."""
    if keys is not None and keys.ndim == 1:
        where = lay_along(where, call.axes[0], len(call.shape))
    if not call.flags & SKIP_NAN:
        return where
    return ~x.isnan() if where is None else where & ~x.isnan()


def _masked(values: Tensor, mask: Tensor | None) -> Tensor:
    return values if mask is None else torch.where(mask, values, 0)


def _cast(values: Tensor, dtype: torch.dtype) -> Tensor:
    return values if values.dtype == dtype else values.to(dtype)  # to() is slow even when idle


def _working_type(call: _Call, result: Tensor) -> torch.dtype:
    """At least float32, since a count or a quotient could overflow a 16-bit type."""
    if result.dtype == call.dtype == torch.float32:
        return call.dtype
    return torch.promote_types(torch.promote_types(result.dtype, call.dtype), torch.float32)


def _with_summed_axes(call: _Call, result: Tensor) -> Tensor:
    if result.ndim and not call.keepdims:  # with no axes left, it broadcasts as it is
        for axis in sorted(call.axes):
            result = result.unsqueeze(axis)
    return result


def _count(call: _Call, mask: Tensor | None) -> Any:
    if mask is None:
        return math.prod(call.shape[axis] for axis in call.axes)
    if not call.axes:
        return 1
    return mask.expand(call.shape).sum(call.axes, keepdim=True).clamp(min=1)


def _direction(call: _Call, x: Tensor, mask: Tensor | None, norm: Tensor) -> tuple[Tensor, Tensor]:
    """x over its norm, or 0 where the norm is; and the mask of those places."""
    dtype = _working_type(call, norm)
    if norm.dtype in (x.dtype, dtype):
        norm = _with_summed_axes(call, norm).to(dtype)
    else:  # the caller asked for a type narrower than x's, in which the norm may be 0 or infinite
        norm = _reduce(NORM, x, None, call.axes, dtype, True, mask, None)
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


def _sizes_of_groups(call: _Call, keys: Tensor, mask: Tensor | None, groups: int) -> Any:
    """They broadcast to the result: slices are counted once, unless their masks differ."""
    (axis,), ndim = call.axes, len(call.shape)
    ones = keys.new_ones([call.shape[a] if a == axis else 1 for a in range(ndim)], dtype=torch.bool)
    operands = [ones, lay_along(keys, axis, ndim), *([] if mask is None else [mask])]
    ones = torch.broadcast_tensors(*operands)[0]
    return _reduce(SUM, ones, None, call.axes, torch.int64, False, mask, None, keys, groups)


def _spread_over_groups(
    call: _Call, gradient: Tensor, keys: Tensor, x: Tensor, where: Tensor | None
) -> Tensor:
    (axis,), mask = call.axes, _counted(call, x, where, keys)
    groups = gradient.shape[axis]
    if groups == 0:
        return gradient.new_zeros(call.shape, dtype=call.dtype)
    if call.op == MEAN:
        sizes = _sizes_of_groups(call, keys, mask, groups).clamp(min=1)
        gradient = _cast(gradient, _working_type(call, gradient)) / sizes
    gradient = _cast(gradient, call.dtype)
    # Any key may lie out of range if it is masked, or on a GPU.
    places = _cast(keys, torch.int64).clamp(0, groups - 1)
    if keys.ndim == 1:
        return _masked(gradient.index_select(axis, places), mask)
    return _masked(gradient.gather(axis, places.expand(call.shape)), mask)


def _tangent_of_groups(
    call: _Call, result: Tensor, keys: Tensor, mask: Tensor | None, of_x: Any, of_target: Any
) -> Any:
    if of_x is None:
        return of_target.clone()
    groups = result.shape[call.axes[0]]
    options = (call.axes, result.dtype, False, mask, None, keys, groups, of_target)
    tangent = _reduce(call.op, of_x, None, *options)
    if call.op == MEAN:  # that of an empty group is NaN whatever x is
        return _masked(tangent, _sizes_of_groups(call, keys, mask, groups) > 0)
    return tangent
