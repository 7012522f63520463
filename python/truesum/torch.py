"""Gradient norms that do not depend on sharding, and accumulators over torch.distributed."""

import functools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ._accumulator import Accumulator, total_of
from ._cuda import view_of_words
from ._libraries.torch import LIBRARY
from ._native import ACC_WORDS
from ._routes.torch import without_default_device
from ._routes.torch_norms import Squares, fold_complex, group_by
from ._totals import DeviceTotal

__all__ = ["all_reduce", "clip_grad_norm_", "get_total_norm"]

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def _device_for(group: Any, preferred: torch.device) -> torch.device:
    """Where a tensor must be for the group to send it."""
    if f"{preferred.type}:" in dist.get_backend_config(group):
        return preferred
    if preferred.type == "cpu":
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def all_reduce(acc: Accumulator, group: Any = None) -> Accumulator:
    """Replaces acc, on every rank, by the merger of all the ranks' accumulators, and returns it.

    This is one integer all-reduce, over the default group unless another is given. With NCCL, an
    accumulator on a GPU stays there and the host does not wait.
    """
    total = total_of(acc)
    if isinstance(total, DeviceTotal):
        device = _device_for(group, torch.device("cuda", total.device))
        if device.type == "cuda":
            words = torch.empty(ACC_WORDS, dtype=torch.int64, device=device)
            view, stream = view_of_words(LIBRARY.view(words)), LIBRARY.stream(total.device)
            total.copy_to(view, stream)
            dist.all_reduce(words, group=group)
            total.copy_from(view, stream, LIBRARY, words)
            return acc
    on_host = total.read()
    shared = torch.frombuffer(on_host, dtype=torch.int64)
    words = shared.to(_device_for(group, shared.device))
    dist.all_reduce(words, group=group)
    shared.copy_(words)
    total.write(on_host)
    return acc


def _as_list(tensors: Tensor | Iterable[Tensor]) -> list[Tensor]:
    if isinstance(tensors, Mapping):
        raise TypeError(f"a {type(tensors).__name__} would give its keys; pass its values()")
    items = [tensors] if isinstance(tensors, Tensor) else list(tensors)
    if not items and isinstance(tensors, Iterator):
        message = "the iterator gave no tensors, so the norm is 0; if it was used up, pass a list"
        warnings.warn(message, stacklevel=3)
    for kind in {type(item) for item in items}:
        if not issubclass(kind, Tensor):
            raise TypeError(f"expected tensors, not {kind.__name__}")
    return items


def _share(squares: Squares, types: list[torch.dtype], group: Any) -> list[torch.dtype]:
    """Merges the ranks' squares. The same message tells each rank which types the others have."""
    own = squares.words
    device = _device_for(group, own.device)
    message = torch.zeros(ACC_WORDS + len(_FLOATS), dtype=torch.int64, device=device)
    message[:ACC_WORDS].copy_(own)
    for dtype in types:
        message[ACC_WORDS + _FLOATS.index(dtype)].fill_(1)
    dist.all_reduce(message, group=group)
    squares.words = message[:ACC_WORDS].to(own.device if types else device)
    if types and (device.type != "cpu" or torch.compiler.is_compiling()):
        return types  # reading the other ranks' types would make the host wait for the GPU
    counts = message[ACC_WORDS:].tolist()
    return [dtype for dtype, count in zip(_FLOATS, counts, strict=True) if count]


def _measure(tensors: list[Tensor], group: Any) -> tuple[Squares, Tensor]:
    """The exact sum of squares over all ranks, and its root in the widest of the types."""
    present = {tensor.dtype for tensor in tensors}
    if any(dtype.is_complex for dtype in present):
        return _measure([fold_complex(tensor) for tensor in tensors], group)
    types = [dtype for dtype in _FLOATS if dtype in present]
    if len(types) != len(present):
        others = ", ".join(sorted(str(dtype) for dtype in present if dtype not in _FLOATS))
        raise TypeError(f"a total norm takes floats of 16 to 64 bits and complex, not {others}")
    squares = Squares(tensors)
    if group is not None:
        types = _share(squares, types, group)
    widest = functools.reduce(torch.promote_types, types) if types else torch.get_default_dtype()
    return squares, squares.root(widest)


def _scale(max_norm: float, squares: Squares, norm: Tensor, dtype: torch.dtype) -> Tensor:
    """The factor for gradients of one type. It does not depend on what else this rank holds."""
    wide = max_norm / (squares.root(torch.float64) + 1e-6)
    if dtype in (torch.float64, torch.complex128):
        return wide.clamp(max=1.0)
    size = norm if norm.dtype == torch.float32 else squares.root(torch.float32)
    # PyTorch's own float32 factor, unless that is 0 only because the norm overflows float32.
    return torch.where(size.isinf(), wide.float(), max_norm / (size + 1e-6)).clamp(max=1.0)


def _clip(gradients: list[Tensor], max_norm: float, squares: Squares, norm: Tensor) -> None:
    alike = group_by(gradients, lambda gradient: (gradient.device, gradient.dtype))
    for (device, dtype), members in alike.items():
        scale = _scale(max_norm, squares, norm, dtype).to(device)
        if dtype not in (torch.float16, torch.bfloat16, torch.complex32):
            torch._foreach_mul_(members, scale.to(dtype))
            continue
        # PyTorch would round a 0-d factor to the gradient's 16 bits, perhaps to 0. It multiplies
        # by a vector in the wider of the two types.
        vector = scale[None]
        torch._foreach_mul_(members, [vector if member.ndim else scale for member in members])


def get_total_norm(tensors: Tensor | Iterable[Tensor], *, group: Any = None) -> Tensor:
    """The L2 norm of all the tensors' elements, exact and rounded once. The host does not wait.

    With a process group, each rank passes its own shards and gets the norm of them all. As with
    torch.nn.utils.get_total_norm, the result is of the tensors' widest type, is on the first one's
    device, and carries no gradient.
    """
    items = _as_list(tensors)
    with torch.no_grad(), without_default_device(items):
        return _measure(items, group)[1]


def clip_grad_norm_(
    params: Tensor | Iterable[Tensor], max_norm: float, *, group: Any = None
) -> Tensor:
    """As torch.nn.utils.clip_grad_norm_ for the L2 norm, with the norm of get_total_norm.

    Scales the gradients in place by min(1, max_norm / (norm + 1e-6)), and returns the norm.
    """
    gradients = [grad for grad in [param.grad for param in _as_list(params)] if grad is not None]
    with torch.no_grad(), without_default_device(gradients):
        squares, norm = _measure(gradients, group)
        _clip(gradients, float(max_norm), squares, norm)
    return norm
