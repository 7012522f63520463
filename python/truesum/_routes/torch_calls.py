"""A request as the arguments of our PyTorch operator, and who needs to see it as that."""

import contextlib
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._device import DeviceContext

from .._libraries.torch import has_tangent
from .._request import Request

_PLAIN_CLASSES = (Tensor, torch.nn.Parameter)
INTERCEPTORS = (
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,
    torch._C._are_functorch_transforms_active,
    getattr(torch._C, "_is_tracing", bool),  # torch.jit.trace, which is deprecated
)


def is_dtensor(tensor: Tensor) -> bool:
    """With no import of torch.distributed.tensor, which takes a second."""
    return type(tensor) not in _PLAIN_CLASSES and hasattr(tensor, "device_mesh")


def is_watched(tensors: list[Tensor]) -> bool:
    """Whether a tracer, a mode or a subclass must see the call, as it sees PyTorch's operators."""
    return (
        any(active() for active in INTERCEPTORS)
        or any(type(tensor) not in _PLAIN_CLASSES or tensor.is_meta for tensor in tensors)
        or (forward_ad._current_level >= 0 and any(map(has_tangent, tensors)))
    )


def without_default_device(tensors: list[Tensor]) -> Any:
    """A context that turns off the mode of torch.set_default_device, if nothing else is watching.

    That mode runs Python for every method of a tensor, and we always name the device anyway.
    """
    is_only_watcher = (
        not torch.compiler.is_dynamo_compiling()
        and torch._C._len_torch_function_stack() == 1
        and type(torch._C._get_function_stack_at(0)) is DeviceContext
        and all(type(tensor) in _PLAIN_CLASSES for tensor in tensors)
    )
    return torch._C.DisableTorchFunction() if is_only_watcher else contextlib.nullcontext()


def tensors_of(request: Request) -> list[Tensor]:
    r = request
    operands = (r.x, r.y, r.where, r.offsets, r.keys, r.start, r.out)
    return [operand for operand in operands if operand is not None and isinstance(operand, Tensor)]


def request_of(arguments: tuple[Any, ...]) -> Request:
    """The operator takes every field but `out`. PyTorch leaves off trailing defaults."""
    op, flags, x, y, axes, dtype, keepdims, *others = arguments
    return Request(op, flags, x, y, axes, dtype, keepdims, None, *others)


def call_operator(request: Request) -> Any:
    """For a request that came from request_of."""
    return torch.ops.truesum.reduce.with_flags(*request[:7], *request[8:])
