"""PyTorch tensors.

A registered operator costs more than a whole torch.sum, so there are three routes: straight to C,
through an autograd.Function when a gradient is needed, and through the operator only when something
is tracing or intercepting PyTorch's calls.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _native
from .._codes import CONJUGATED, CPU, NEGATED, TYPE_NAMES, default_type, look_up_type
from .._native import View
from .._request import Request, Shape, check_out, lay_out
from .._routes import torch_gradients
from .base import Library

TYPES = {code: getattr(torch, name) for code, name in TYPE_NAMES.items()}
_CODES = {dtype: code for code, dtype in TYPES.items()}
_PLAIN_CLASSES = (Tensor, torch.nn.Parameter)
_INTERCEPTORS = (
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,
    torch._C._are_functorch_transforms_active,
    getattr(torch._C, "_is_tracing", bool),  # TorchScript is on its way out
)

# Holds our operators, which last as long as it does.
OPERATORS = torch.library.Library("truesum", "FRAGMENT")


def code_of(dtype: Any) -> int:
    if isinstance(dtype, torch.dtype) and dtype in _CODES:
        return _CODES[dtype]
    return look_up_type(dtype)


def is_watched(tensors: list[Tensor]) -> bool:
    """Whether the call must go through the dispatcher for something else to see it."""
    return any(active() for active in _INTERCEPTORS) or any(
        type(tensor) not in _PLAIN_CLASSES or tensor.is_meta for tensor in tensors
    )


def refuse_transforms(tensors: list[Tensor]) -> None:
    """A registered operator would silently drop a tangent."""
    # The compiler of PyTorch 2.11 hides tangents, so there any tensor may have one.
    has_tangent = forward_ad._current_level >= 0 and (
        torch.compiler.is_dynamo_compiling()
        or any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors)
    )
    if has_tangent or torch._C._are_functorch_transforms_active():
        raise NotImplementedError(
            "truesum supports reverse-mode autograd, but not forward mode or torch.func "
            "transforms; in place of vmap, pass an axis"
        )


def _tensors_of(request: Request) -> list[Tensor]:
    operands = (request.x, request.y, request.where, request.offsets, request.out)
    return [operand for operand in operands if operand is not None and isinstance(operand, Tensor)]


def _needs_gradient(tensors: list[Tensor], out: Any) -> bool:
    if not (torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)):
        return False
    if out is not None:
        raise RuntimeError(
            "out does not support autograd, but an argument requires a gradient; drop out, "
            "or use torch.no_grad()"
        )
    return True


class Torch(Library):
    has_unsigned_sums = False

    def view(self, x: Any) -> View:
        element_type = code_of(x.dtype)
        if HAS_EXCHANGE_API:
            return _native.view_of(x)
        if x.layout != torch.strided or not (x.is_cpu or x.is_cuda):
            raise TypeError("only dense tensors on the CPU or on CUDA are supported")
        strides = tuple(stride * x.element_size() for stride in x.stride())
        view = _native.view_at(x, x.data_ptr(), element_type, x.shape, strides, x.get_device())
        return view.toggle(NEGATED * x.is_neg() | CONJUGATED * x.is_conj())

    def view_of_out(self, out: Any) -> View:
        _needs_gradient([out], out)
        torch.autograd.graph.increment_version(out)
        return self.view(out)

    def empty(self, shape: Shape, element_type: int, like: Any) -> Any:
        device = like if isinstance(like, torch.device) else like.device
        return torch.empty(shape, dtype=TYPES[element_type], device=device)

    def from_list(self, values: Any, element_type: int, like: Any) -> Any:
        return torch.tensor(values, dtype=TYPES[element_type], device=like.device)

    def stream(self, device: int) -> int:
        return 0 if device == CPU else int(torch._C._cuda_getCurrentRawStream(device))

    def stand_in(self, x: Any) -> Any:
        return x.device

    def needs_gradient(self, x: Any) -> bool:
        refuse_transforms([x])
        return bool(x.requires_grad and torch.is_grad_enabled())

    def reduce(self, request: Request) -> Any:
        tensors = _tensors_of(request)
        if is_watched(tensors):
            return reduce_by_operator(request)
        refuse_transforms(tensors)
        if _needs_gradient(tensors, request.out):
            return _Reduction.apply(*_operator_arguments(request))
        return super().reduce(request)


def _make_pattern(element_type: int, like: Tensor) -> Any:
    """A 0-d tensor to keep for empty_like. It holds no memory, which might be a CUDA graph's."""
    pattern = LIBRARY.empty((), element_type, like)
    pattern.untyped_storage().resize_(0)
    return pattern


LIBRARY = Torch()
_native.TYPE_CODES.update(_CODES)
HAS_EXCHANGE_API = _native.register_torch(
    getattr(Tensor, "__dlpack_c_exchange_api__", None),
    *_PLAIN_CLASSES,
    _INTERCEPTORS,
    forward_ad,
    torch.is_grad_enabled,
    torch.autograd.graph.increment_version,
    torch.empty_like,
    _make_pattern,
    LIBRARY.empty,
)


def _operator_arguments(request: Request) -> tuple[Any, ...]:
    x, y = request.x, request.y
    where = LIBRARY.where_as_array(request)
    offsets = LIBRARY.offsets_as_array(request, x.shape)
    for name, operand in (("y", y), ("where", where), ("offsets", offsets)):
        if operand is not None and not isinstance(operand, Tensor):
            raise TypeError(f"{name} must be a tensor here, not {type(operand).__name__}")
    axes, _ = lay_out(request.axis, request.keepdims, x, y, offsets)
    if request.dtype is None:
        element_type = default_type(request.op, code_of(x.dtype), has_unsigned_sums=False)
    else:
        element_type = code_of(request.dtype)
    keepdims = bool(request.keepdims)
    return x, y, where, offsets, request.op, list(axes), keepdims, TYPES[element_type]


def reduce_by_operator(request: Request) -> Any:
    """All of this can be traced by torch.compile."""
    tensors = _tensors_of(request)
    refuse_transforms(tensors)
    _needs_gradient(tensors, request.out)
    result = torch.ops.truesum.reduce.default(*_operator_arguments(request))
    out = request.out
    if out is None:
        return result
    if out.device != result.device:
        raise ValueError(f"x is on {result.device} but out is on {out.device}; move one of them")
    check_out(tuple(out.shape), str(out.dtype), tuple(result.shape), str(result.dtype))
    return out.copy_(result)


def _compute(
    x: Tensor,
    y: Tensor | None,
    where: Tensor | None,
    offsets: Tensor | None,
    op: int,
    axes: list[int],
    keepdims: bool,
    dtype: torch.dtype,
) -> Any:
    if (
        where is None
        and offsets is None
        and len(axes) in (1, x.ndim)
        and (y is None or y.ndim == x.ndim)
    ):
        axis = axes[0] if len(axes) == 1 else None
        result = _native.try_reduce(op, x, y, axis, dtype, keepdims, None)
        if result is not None:
            return result
    with torch.no_grad():
        request = Request(op, x, y, axes, dtype, keepdims, None, where, offsets)
        return Library.reduce(LIBRARY, request)


def _describe(
    x: Tensor,
    y: Tensor | None,
    where: Tensor | None,
    offsets: Tensor | None,
    op: int,
    axes: list[int],
    keepdims: bool,
    dtype: torch.dtype,
) -> Tensor:
    return x.new_empty(lay_out(axes, keepdims, x, y, offsets)[1], dtype=dtype)


class _Reduction(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        result = _compute(*arguments)
        torch_gradients.remember(ctx, arguments, result)
        return result

    backward = staticmethod(torch_gradients.backward)


OPERATORS.define(
    "reduce(Tensor x, Tensor? y, Tensor? where, Tensor? offsets, int op, int[] axes, "
    "bool keepdims, ScalarType dtype) -> Tensor",
    tags=(torch.Tag.pt2_compliant_tag,),
)
OPERATORS.impl("reduce", _compute, "CompositeExplicitAutograd")
torch.library.register_fake("truesum::reduce", _describe, lib=OPERATORS)
torch.library.register_autograd(
    "truesum::reduce",
    torch_gradients.backward,
    setup_context=torch_gradients.remember,
    lib=OPERATORS,
)
