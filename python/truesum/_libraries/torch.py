"""PyTorch tensors."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _native
from .._codes import CONJUGATED, CPU, NEGATED, TYPES, look_up_type
from .._cuda import view_of_words
from .._native import View
from .._request import Shape
from .base import Library, refuse_to_count_groups, require_version

require_version(torch, "2.4")

DTYPES = {code: getattr(torch, row.name) for code, row in TYPES.items()}
_CODES = {dtype: code for code, dtype in DTYPES.items()}
_native.TYPE_CODES.update(_CODES)

# From PyTorch 2.10, C can read a tensor's address and strides with no call into Python.
HAS_EXCHANGE_API = _native.register_tensors(
    Tensor, getattr(Tensor, "__dlpack_c_exchange_api__", None)
)


def code_of(dtype: Any) -> int:
    """As type_code, whose cache torch.compile cannot trace."""
    if isinstance(dtype, torch.dtype) and dtype in _CODES:
        return _CODES[dtype]
    return look_up_type(dtype)


def has_tangent(x: Tensor) -> bool:
    """Inside a kernel forward mode is off, and unpack_dual would fail."""
    is_on = forward_ad._current_level >= 0 and forward_ad._is_fwd_grad_enabled()
    return is_on and forward_ad.unpack_dual(x).tangent is not None


def refuse_out(has_gradient: bool) -> None:
    if has_gradient:
        raise RuntimeError(
            "out does not support autograd, but an argument requires a gradient; drop out, "
            "or use torch.no_grad()"
        )


def _has_memory(x: Tensor) -> bool:
    """For versions without the exchange API. check_storage in array.c explains the offset."""
    if x.is_nested or x.layout != torch.strided or not (x.is_cpu or x.is_cuda):
        return False
    if not torch._C._has_storage(x) or x.untyped_storage().device.type == "meta":
        return False
    return bool(x.data_ptr() > x.storage_offset() * x.element_size() or x.numel() == 0)


class Torch(Library):
    has_unsigned_sums = False

    def view(self, x: Any) -> View:
        element_type = code_of(x.dtype)
        if HAS_EXCHANGE_API:
            return _native.view_of(x)
        if not _has_memory(x):
            raise TypeError(_native.NO_MEMORY)
        strides = tuple(stride * x.element_size() for stride in x.stride())
        view = _native.view_at(x, x.data_ptr(), element_type, x.shape, strides, x.get_device())
        return view.toggle(NEGATED * x.is_neg() | CONJUGATED * x.is_conj())

    def view_of_out(self, out: Any) -> View:
        refuse_out(self.needs_gradient(out))
        torch.autograd.graph.increment_version(out)
        return self.view(out)

    def empty(self, shape: Shape, element_type: int, like: Any) -> Any:
        device = like if isinstance(like, torch.device) else like.device
        return torch.empty(shape, dtype=DTYPES[element_type], device=device)

    def from_list(self, values: Any, element_type: int, like: Any) -> Any:
        return torch.tensor(values, dtype=DTYPES[element_type], device=like.device)

    def as_mask(self, where: Any) -> Any:
        """Tokenizers give masks as integers. Other values than 0 and 1 are likely to be indices."""
        if where.dtype == torch.bool or where.is_floating_point() or where.is_complex():
            return where
        mask = where.bool()
        is_valid, message = (mask.to(where.dtype) == where).all(), "where must hold only 0 and 1"
        if where.is_cuda:
            torch._assert_async(is_valid, message)
        elif not is_valid:
            raise ValueError(message)
        return mask

    def largest_key(self, keys: Any) -> int:
        """With no view, which a tensor under torch.func does not have."""
        if torch.compiler.is_compiling() or keys.is_meta:
            refuse_to_count_groups("while the call is compiled or traced")
        self.check_keys(code_of(keys.dtype), keys.get_device())
        if keys.numel() == 0:
            return -1
        if keys.dtype.is_signed:
            return int(keys.max())
        # PyTorch has no max for the wider unsigned types. This maps them to int64, in order.
        return int((keys.to(torch.int64) ^ -(2**63)).max()) + 2**63

    def stream(self, device: int) -> int:
        return 0 if device == CPU else int(torch._C._cuda_getCurrentRawStream(device))

    def stand_in(self, x: Any) -> Any:
        return x.device

    def needs_gradient(self, x: Any) -> bool:
        return bool(x.requires_grad and torch.is_grad_enabled()) or has_tangent(x)


LIBRARY = Torch(route="torch")


def round_words(words: Tensor, dtype: torch.dtype, op: int) -> Tensor:
    """Finishes each accumulator of a tensor whose last axis holds their words."""
    result = words.new_empty(words.shape[:-1], dtype=dtype)
    out, totals = LIBRARY.view(result), view_of_words(LIBRARY.view(words))
    _native.reduce(op, 0, out, LIBRARY.stream(out.device), totals, None, None, ())
    return result
