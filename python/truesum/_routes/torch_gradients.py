"""The derivatives of the reductions. They are made of differentiable steps, so they nest."""

from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .._codes import AVERAGE, CUMSUM, DOT, MEAN, NORM, SKIP_NAN, STD, SUM
from .._libraries.torch import LIBRARY
from .._request import Request, broadcast_shapes, lay_along
from .torch_slopes import (
    SLOPED,
    Call,
    cast,
    count,
    deviations,
    exactly,
    is_integer,
    masked,
    slopes,
    total_weight,
    with_summed_axes,
    working_type,
)

_LINEAR = (SUM, MEAN, CUMSUM)
_ROOTS = (NORM, STD)


def _forward(ctx: Any, facts: tuple[Any, ...], x: Tensor, y: Tensor | None = None) -> Any:
    """The result has been computed already. It comes in a tuple, or autograd would take it for an
    input. This runs in every call that needs a gradient, so all else is left to _backward.
    With keys, y is the target of index_add."""
    result, op, flags, axes, keepdims, correction, where, offsets, keys = facts
    ctx.call = op, flags, axes, keepdims, correction, x.shape, x.dtype
    # As with torch.sum, x may be freed or changed if the derivative does not depend on it.
    if flags or op not in _LINEAR:
        ctx.save_for_backward(x, y, where, offsets, keys, result if op in _ROOTS else None)
    elif where is not None or offsets is not None or keys is not None:
        ctx.save_for_backward(None, None, where, offsets, keys, None)
    return result


def _backward(ctx: Any, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
    if gradient is None:
        return None, None, None
    call = Call(*ctx.call)
    saved: Any = ctx.saved_tensors or (None,) * 6
    x, y, where, offsets, keys, root = saved
    if keys is not None:
        _, wants_x, *wants_target = ctx.needs_input_grad
        of_x = _spread_over_groups(call, gradient, keys, x, where) if wants_x else None
        return None, of_x, gradient if any(wants_target) else None
    if offsets is not None:
        gradient = _spread_over_segments(cast(gradient, call.dtype), offsets, call.shape[0])
        return None, gradient, None

    mask = _counted(call, x, y, where)
    if call.op == CUMSUM:
        return None, masked(_sums_of_suffixes(call, gradient), mask), None
    gradient = with_summed_axes(call, gradient)
    if y is not None:
        of_pair = _gradients_of_dot if call.op == DOT else _gradients_of_average
        return None, *of_pair(call, gradient, x, y, mask, *ctx.needs_input_grad[1:])
    if call.op == MEAN:
        terms = count(call, mask)
        gradient = cast(gradient, working_type(call, gradient))
        gradient = gradient.div(terms if mask is None else terms.clamp(min=1))
    if call.op in SLOPED:
        slope, is_flat = slopes(call, x, mask, root, working_type(call, gradient))
        gradient = gradient if is_flat is None else gradient.masked_fill(is_flat, 0)
        gradient = cast(gradient, slope.dtype) * slope
    gradient = masked(cast(gradient, call.dtype), mask)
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
        call = Call(*ctx.call)
        x, y, where, offsets, keys, result = ctx.saved_tensors
        # PyTorch calls this with forward mode off, which would hide these steps from an outer jvp.
        with forward_ad._set_fwd_grad_enabled(True):
            x, y, result = map(_without_tangent, (x, y, result))
            if keys is not None:
                mask = _counted(call, x, None, where, keys)
                return _tangent_of_groups(call, result, keys, mask, x_tangent, y_tangent)
            mask = _counted(call, x, y, where)
            if call.op == CUMSUM:
                return _scan(masked(x_tangent, mask), call.axes, result.dtype)
            if call.op == AVERAGE:
                return _tangent_of_average(call, result, x, y, mask, x_tangent, y_tangent)
            if call.op in SLOPED:
                return _tangent_by_slopes(call, result, x, mask, x_tangent)
            options = (call.axes, result.dtype, call.keepdims, mask, offsets)
            if y_tangent is None:
                return exactly(call.op, x_tangent, y, *options)
            from_y = exactly(DOT, x, y_tangent, *options)
            return from_y if x_tangent is None else from_y + exactly(DOT, x_tangent, y, *options)


def differentiate(result: Tensor, request: Request) -> Any:
    """The operator's part in autograd."""
    op, flags, x, y, axes, _, keepdims, _, where, offsets, keys, _, start, correction = request
    if not any(LIBRARY.needs_gradient(tensor) for tensor in (x, y, start) if tensor is not None):
        return result
    if keys is not None:  # products by key have the derivatives of the sum of those products
        op, x, y = (op, x, start) if y is None else (SUM, x * y, start)
    where = None if where is None else cast(where, torch.bool)
    facts = (result, op, flags, axes, keepdims, correction, where, offsets, keys)
    with enable_single_level_autograd_function():
        return _OperatorReduction.apply(facts, x, y)


def _without_tangent(tensor: Tensor | None) -> Any:
    return None if tensor is None else forward_ad.unpack_dual(tensor).primal


def _counted(
    call: Call, x: Tensor, y: Tensor | None, where: Tensor | None, keys: Any = None
) -> Tensor | None:
    """The mask of the terms that count, or None for all of them."""
    if keys is not None and keys.ndim == 1:
        where = lay_along(where, call.axes[0], len(call.shape))
    if not call.flags & SKIP_NAN:
        return where
    are_numbers = ~(x.isnan() if y is None else x.isnan() | y.isnan())
    return are_numbers if where is None else where & are_numbers


def _gradient_of_factor(
    gradient: Tensor, factor: Tensor, other: Tensor, mask: Tensor | None
) -> Any:
    """Sums exactly over the axes along which the factor was broadcast."""
    if is_integer(other.dtype):  # PyTorch has few kernels for the wider unsigned ones
        other = other.to(gradient.dtype)
    terms = masked(gradient * masked(other, mask).conj(), mask)
    if terms.is_complex() and not factor.is_complex():
        terms = terms.real
    shape = (1,) * (terms.ndim - factor.ndim) + tuple(factor.shape)
    axes = [a for a in range(terms.ndim) if shape[a] != terms.shape[a]]
    if axes:
        terms = exactly(SUM, terms, None, axes, factor.dtype, True, None, None)
    return terms.reshape(factor.shape).to(factor.dtype)


def _gradients_of_dot(
    call: Call, gradient: Tensor, x: Tensor, y: Tensor, mask: Any, wants_x: bool, wants_y: bool
) -> tuple[Any, Any]:
    gradient = cast(gradient, working_type(call, y, gradient))
    gradient = gradient.expand(broadcast_shapes(tuple(x.shape), tuple(y.shape)))
    of_x = _gradient_of_factor(gradient, x, y, mask) if wants_x else None
    return of_x, _gradient_of_factor(gradient, y, x, mask) if wants_y else None


def _type_of_deviations(call: Call, weights: Tensor, result: Tensor) -> torch.dtype:
    """float32 would round integers that have a large offset."""
    return torch.float64 if is_integer(call.dtype) else working_type(call, weights, result)


def _gradients_of_average(
    call: Call,
    gradient: Tensor,
    x: Tensor,
    weights: Tensor,
    mask: Any,
    wants_x: bool,
    wants_weights: bool,
) -> tuple[Any, Any]:
    dtype = _type_of_deviations(call, weights, gradient)
    total, mask = total_weight(call, weights, mask, dtype)
    gradient = (cast(gradient, dtype) / total).expand(call.shape)
    of_x = _gradient_of_factor(gradient, x, weights, mask) if wants_x else None
    if not wants_weights:
        return of_x, None
    spread = deviations(call, cast(x, dtype), mask, weights)
    return of_x, _gradient_of_factor(gradient, weights, spread, mask)


def _tangent_of_average(
    call: Call, result: Tensor, x: Tensor, weights: Tensor, mask: Any, of_x: Any, of_weights: Any
) -> Any:
    dtype = _type_of_deviations(call, weights, result)
    total, mask = total_weight(call, weights, mask, dtype)
    pairs = [] if of_x is None else [(of_x, weights)]
    if of_weights is not None:
        pairs.append((deviations(call, cast(x, dtype), mask, weights), of_weights))
    changes = sum(exactly(DOT, *pair, call.axes, dtype, True, mask, None) for pair in pairs)
    return cast(changes / total, result.dtype).reshape(result.shape)


def _tangent_by_slopes(call: Call, result: Tensor, x: Tensor, mask: Any, of_x: Tensor) -> Any:
    slope, _ = slopes(call, x, mask, result, working_type(call, result))
    of_x, axes = cast(of_x, slope.dtype), call.axes
    if not slope.is_complex():
        return exactly(DOT, of_x, slope, axes, result.dtype, call.keepdims, mask, None)
    change = exactly(DOT, of_x, slope.conj(), axes, slope.dtype, call.keepdims, mask, None)
    return change.real.to(result.dtype, copy=True)


def _scan(values: Tensor, axes: Any, dtype: torch.dtype) -> Any:
    return exactly(CUMSUM, values, None, axes, dtype, False, None, None)


def _sums_of_suffixes(call: Call, gradient: Tensor) -> Any:
    """Each element of x is a term of every prefix from its own onwards."""
    axis = call.axes[0] if len(call.axes) == 1 else 0
    return _scan(gradient.flip(axis), [axis], call.dtype).flip(axis).reshape(call.shape)


def _spread_over_segments(gradient: Tensor, offsets: Tensor, length: int) -> Tensor:
    rows = torch.arange(length, device=offsets.device)
    place = torch.searchsorted(offsets.to(torch.int64).contiguous(), rows, right=True)
    outside = gradient.new_zeros((1, *gradient.shape[1:]))
    return torch.cat([outside, gradient, outside])[place]


def _sizes_of_groups(call: Call, keys: Tensor, mask: Tensor | None, groups: int) -> Any:
    """They broadcast to the result: slices are counted once, unless their masks differ."""
    (axis,), ndim = call.axes, len(call.shape)
    ones = keys.new_ones([call.shape[a] if a == axis else 1 for a in range(ndim)], dtype=torch.bool)
    operands = [ones, lay_along(keys, axis, ndim), *([] if mask is None else [mask])]
    ones = torch.broadcast_tensors(*operands)[0]
    return exactly(SUM, ones, None, call.axes, torch.int64, False, mask, None, keys, groups)


def _spread_over_groups(
    call: Call, gradient: Tensor, keys: Tensor, x: Tensor, where: Tensor | None
) -> Tensor:
    (axis,), mask = call.axes, _counted(call, x, None, where, keys)
    groups = gradient.shape[axis]
    if groups == 0:
        return gradient.new_zeros(call.shape, dtype=call.dtype)
    if call.op == MEAN:
        sizes = _sizes_of_groups(call, keys, mask, groups).clamp(min=1)
        gradient = cast(gradient, working_type(call, gradient)) / sizes
    gradient = cast(gradient, call.dtype)
    # Any key may lie out of range if it is masked, or on a GPU.
    places = cast(keys, torch.int64).clamp(0, groups - 1)
    if keys.ndim == 1:
        return masked(gradient.index_select(axis, places), mask)
    return masked(gradient.gather(axis, places.expand(call.shape)), mask)


def _tangent_of_groups(
    call: Call, result: Tensor, keys: Tensor, mask: Tensor | None, of_x: Any, of_target: Any
) -> Any:
    if of_x is None:
        return of_target.clone()
    groups = result.shape[call.axes[0]]
    options = (call.axes, result.dtype, False, mask, None, keys, groups, of_target)
    tangent = exactly(call.op, of_x, None, *options)
    if call.op == MEAN:  # that of an empty group is NaN whatever x is
        return masked(tangent, _sizes_of_groups(call, keys, mask, groups) > 0)
    return tangent
