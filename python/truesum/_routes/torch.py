"""The route for PyTorch tensors.

A registered operator costs more than a whole torch.sum, so a call goes through ours only when a
tracer, a transform or a subclass has to see it, or it needs a gradient and the C shortcut declined.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _native
from .._codes import AVERAGE
from .._libraries.torch import DTYPES, LIBRARY, code_of, refuse_out
from .._request import Request, check_out, laid_y, lay_out
from . import general, torch_batching, torch_gradients
from .torch_calls import (
    INTERCEPTORS,
    is_dtensor,
    is_watched,
    request_of,
    tensors_of,
    without_default_device,
)

# Holds our operators, which last as long as it does.
_OPERATORS = torch.library.Library("truesum", "FRAGMENT")


def define_operator(
    name: str, signature: str, compute: Any, describe: Any, differentiate: Any = None
) -> None:
    """`describe` makes an empty result for tracers. `differentiate` takes the computed result and
    the arguments, and returns the result with its derivatives attached."""
    _OPERATORS.define(name + signature, tags=(torch.Tag.pt2_compliant_tag,))
    _OPERATORS.impl(name, compute, "CompositeExplicitAutograd")
    torch.library.register_fake(f"truesum::{name}", describe, lib=_OPERATORS)
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.truesum, packet), overload or "default")

    # torch.library.register_autograd has no forward mode, and would make every tangent 0.
    def with_autograd(keys: Any, *arguments: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            result = operator.redispatch(keys & torch._C._after_autograd_keyset, *arguments)
        return differentiate(result, *arguments)

    if differentiate:
        _OPERATORS.impl(name, with_autograd, "Autograd", with_keyset=True)


def _needs_gradient(tensors: list[Tensor]) -> bool:
    return bool(torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors))


def reduce(request: Request) -> Any:
    tensors = tensors_of(request)
    with without_default_device(tensors):
        request = general.settle_keys(LIBRARY, request)
        if (result := _native.try_reduce(*request)) is not None:  # now that the mode is off
            return result
        if is_watched(tensors) or _needs_gradient(tensors):
            return reduce_by_operator(request)
        return general.reduce(request)


def reduce_by_operator(request: Request) -> Any:
    """All of this can be traced by torch.compile."""
    out = request.out
    if any(map(is_dtensor, tensors_of(request))):
        from . import torch_sharded  # noqa: F401 (it tells DTensor of the operator)
    # As with index_add_, autograd follows an add in place: it sees the copy below.
    if out is not None and out is not request.start:
        refuse_out(_needs_gradient(tensors_of(request)))
    result = torch.ops.truesum.reduce.with_flags(*_operator_arguments(request))
    if out is None:
        return result
    if out.device != result.device:
        raise ValueError(f"x is on {result.device} but out is on {out.device}; move one of them")
    check_out(request, tuple(out.shape), str(out.dtype), tuple(result.shape), str(result.dtype))
    return out.copy_(result)


def _operator_arguments(request: Request) -> tuple[Any, ...]:
    request = general.settle_keys(LIBRARY, request)
    x, y, keys, start = request.x, request.y, request.keys, request.start
    where = general.where_as_array(LIBRARY, request)
    offsets = general.offsets_as_array(LIBRARY, request, x.shape)
    second = "weights" if request.op == AVERAGE else "y"
    operands = {second: y, "where": where, "offsets": offsets, "keys": keys, "target": start}
    for name, operand in operands.items():
        if operand is not None and not isinstance(operand, Tensor):
            raise TypeError(f"{name} must be a tensor here, not {type(operand).__name__}")
    y, split = laid_y(request), (offsets, keys, request.groups, start)
    axes, _ = lay_out(request.axis, request.keepdims, x, y, *split, request.op)
    if start is not None:
        dtype = DTYPES[code_of(start.dtype)]
    elif request.dtype is None:
        y_type = None if y is None else code_of(y.dtype)
        dtype = DTYPES[LIBRARY.default_type(request.op, code_of(x.dtype), y_type)]
    else:
        dtype = DTYPES[code_of(request.dtype)]
    options = (list(axes), dtype, bool(request.keepdims), where)
    return request.op, request.flags, x, y, *options, *split, request.correction


def _compute(*arguments: Any) -> Any:
    request = request_of(arguments)
    # Autograd has seen the call already, so neither way may attach a gradient or refuse one.
    needs_gradient = _needs_gradient(tensors_of(request))
    if not needs_gradient and (result := _native.try_reduce(*request)) is not None:
        return result
    with torch.no_grad(), forward_ad._set_fwd_grad_enabled(False):
        return general.reduce(request)


def _describe(*arguments: Any) -> Any:
    r = request_of(arguments)
    _, shape = lay_out(r.axis, r.keepdims, r.x, r.y, r.offsets, r.keys, r.groups, r.start, r.op)
    return r.x.new_empty(shape, dtype=r.dtype)


def _differentiate(result: Tensor, *arguments: Any) -> Any:
    return torch_gradients.differentiate(result, request_of(arguments))


define_operator(
    "reduce.with_flags",
    "(int op, int flags, Tensor x, Tensor? y, int[] axes, ScalarType dtype, bool keepdims, "
    "Tensor? where, Tensor? offsets, Tensor? keys=None, SymInt? groups=None, Tensor? start=None, "
    "int correction=0) -> Tensor",
    _compute,
    _describe,
    _differentiate,
)


def _batch(info: Any, dims: tuple[Any, ...], *arguments: Any) -> Any:
    return torch_batching.reduce_samples(info.batch_size, request_of(arguments), request_of(dims))


if hasattr(torch.library, "register_vmap"):  # before 2.5, PyTorch loops over the samples
    torch.library.register_vmap("truesum::reduce.with_flags", _batch, lib=_OPERATORS)


def _reduce_as_first_released(*arguments: Any) -> Any:
    """Graphs that truesum 0.1 exported call this overload, whose code is op + 8 * flags."""
    x, y, where, offsets, code, axes, keepdims, dtype = arguments
    return torch.ops.truesum.reduce.with_flags(
        code % 8, code // 8, x, y, axes, dtype, keepdims, where, offsets
    )


_OPERATORS.define(
    "reduce(Tensor x, Tensor? y, Tensor? where, Tensor? offsets, int op, int[] axes, "
    "bool keepdims, ScalarType dtype) -> Tensor"
)
_OPERATORS.impl("reduce", _reduce_as_first_released, "CompositeImplicitAutograd")


_native.register_torch(
    LIBRARY.empty,
    LIBRARY.default_type,
    torch.nn.Parameter,
    DTYPES,
    INTERCEPTORS,
    forward_ad,
    torch.is_grad_enabled,
    torch.autograd.graph.increment_version,
    torch_gradients.attach,
    # These are private. If one is missing, calling None fails, and the shortcut declines.
    getattr(torch._C._dynamo.guards, "_empty_strided_cpu", None),
    getattr(torch._C._dynamo.guards, "_empty_strided_cuda", None),
    getattr(torch._C, "_cuda_getDevice", None),
)
