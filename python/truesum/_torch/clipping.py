"""Gradient norms that do not depend on sharding."""

import functools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from .._routes.torch_calls import is_dtensor, without_default_device
from .._routes.torch_slopes import real_type
from .arguments import with_other_names
from .collectives import device_for
from .norms import NormOfNorms, SummedNorm, group_by
from .reductions import ORDERS_THAT_NEVER_ROUND

Norm = SummedNorm | NormOfNorms

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def _as_list(tensors: Tensor | Iterable[Tensor], depth: int) -> list[Tensor]:
    if isinstance(tensors, Mapping):
        raise TypeError(f"a {type(tensors).__name__} would give its keys; pass its values()")
    items = [tensors] if isinstance(tensors, Tensor) else list(tensors)
    if not items and isinstance(tensors, Iterator):
        message = "the iterator gave no tensors, so the norm is 0; if it was used up, pass a list"
        warnings.warn(message, stacklevel=depth)
    for kind in {type(item) for item in items}:
        if not issubclass(kind, Tensor):
            raise TypeError(f"expected tensors, not {kind.__name__}")
    return items


def _float_types(present: set[torch.dtype]) -> list[torch.dtype]:
    reals = {real_type(dtype) for dtype in present}
    types = [dtype for dtype in _FLOATS if dtype in reals]
    if len(types) != len(reals):
        others = ", ".join(sorted(str(dtype) for dtype in reals if dtype not in _FLOATS))
        raise TypeError(f"a total norm takes floats of 16 to 64 bits and complex, not {others}")
    return types


def _share(total: Norm, types: list[torch.dtype], group: Any) -> list[torch.dtype]:
    """Merges the ranks' norms. The same message tells each rank which types the others have."""
    home = total.state.device
    device = device_for(group, home)
    tallies = torch.zeros(len(_FLOATS), dtype=torch.int64, device=device)
    for dtype in types:
        tallies[_FLOATS.index(dtype)].fill_(1)
    tallies = total.share(group, tallies)
    total.state = total.state.to(home if types else device)
    if types and (device.type != "cpu" or torch.compiler.is_compiling()):
        return types  # reading the other ranks' types would make the host wait for the GPU
    return [dtype for dtype, count in zip(_FLOATS, tallies.tolist(), strict=True) if count]


def _norm_of_dtensors(tensors: list[Tensor], measure: Any) -> Any:
    """Each element counts once, on every rank of its own mesh."""
    from .._routes.torch_sharded import own_piece

    plain = [tensor for tensor in tensors if not is_dtensor(tensor)]
    totals = []
    for mesh, members in group_by(list(filter(is_dtensor, tensors)), _mesh_of).items():
        if mesh.get_coordinate() is not None:
            totals.append(measure([own_piece(member) for member in members]))
            for index in range(mesh.ndim):
                totals[-1].share_pieces(mesh.get_group(index))
    total, *others = [*totals, measure(plain)] if plain or not totals else totals
    for other in others:
        total.merge(other)
    return total


def _mesh_of(tensor: Any) -> Any:
    return tensor.device_mesh if is_dtensor(tensor) else None


def _measure(
    tensors: list[Tensor], order: float, dtype: torch.dtype | None, group: Any, is_sharded: bool
) -> tuple[Norm, Tensor]:
    """The norm over all ranks, and that rounded to `dtype` or the widest of the types."""
    if order not in (2, 1, *ORDERS_THAT_NEVER_ROUND):
        raise ValueError(f"norm_type must be 0, 1, 2, inf or -inf to be exact, not {order}")
    present = {tensor.dtype for tensor in tensors}
    types = _float_types(present)
    has_complex = any(kind.is_complex for kind in present)
    kind_of_norm = SummedNorm if order in (1, 2) else NormOfNorms
    measure = functools.partial(kind_of_norm, order=order, has_complex=has_complex)
    if is_sharded and group is not None:
        raise ValueError("a DTensor brings its own mesh, so it takes no group")
    total = _norm_of_dtensors(tensors, measure) if is_sharded else measure(tensors)
    if group is not None:
        types = _share(total, types, group)
    if not types:  # with no tensors at all, even the smallest magnitude is 0
        total.state = torch.zeros_like(total.state)
    if dtype is None:
        dtype = functools.reduce(torch.promote_types, types) if types else torch.get_default_dtype()
    elif any(torch.promote_types(kind, dtype) != dtype for kind in types):
        raise TypeError(f"dtype must be at least as wide as the tensors' types, but is {dtype}")
    return total, total.rounded(real_type(dtype))


def _check_finite(norm: Tensor, order: float) -> None:
    if not norm.isfinite():
        raise RuntimeError(
            f"the total norm of order {order} is non-finite, so it cannot be clipped; with "
            "error_if_nonfinite=False the gradients are scaled by it anyway"
        )


def _has_dtensors(tensors: list[Tensor]) -> bool:
    return any(map(is_dtensor, {type(tensor): tensor for tensor in tensors}.values()))


def _like_pytorchs(norm: Tensor, tensors: list[Tensor]) -> Any:
    """A replicated DTensor, if all the tensors are on one mesh."""
    from .._routes.torch_sharded import replicated

    mesh, *others = {_mesh_of(tensor) for tensor in tensors}
    return norm if others else replicated(norm, mesh)


def _scale(max_norm: float, total: Norm, norm: Tensor, dtype: torch.dtype) -> Tensor:
    """The factor for gradients of one type. It does not depend on what else this rank holds."""
    wide = max_norm / (total.rounded(torch.float64) + 1e-6)
    if dtype in (torch.float64, torch.complex128):
        return wide.clamp(max=1.0)
    size = norm if norm.dtype == torch.float32 else total.rounded(torch.float32)
    # PyTorch's own float32 factor, unless that is 0 only because the norm overflows float32.
    return torch.where(size.isinf(), wide.float(), max_norm / (size + 1e-6)).clamp(max=1.0)


def _clip(gradients: list[Tensor], max_norm: float, total: Norm, norm: Tensor) -> None:
    alike = group_by(gradients, lambda gradient: (gradient.device, gradient.dtype))
    for (device, dtype), members in alike.items():
        scale = _scale(max_norm, total, norm, dtype).to(device)
        if dtype not in (torch.float16, torch.bfloat16, torch.complex32):
            torch._foreach_mul_(members, scale.to(dtype))
            continue
        # PyTorch would round a 0-d factor to the gradient's 16 bits, perhaps to 0. It multiplies
        # by a vector in the wider of the two types.
        vector = scale[None]
        torch._foreach_mul_(members, [vector if member.ndim else scale for member in members])


def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
    dtype: torch.dtype | None = None,
    *,
    group: Any = None,
) -> Tensor:
    """As torch.nn.utils.get_total_norm: the norm of all the elements, exact and rounded once.

    With a process group, each rank passes its own shards and gets the norm of them all. DTensors
    need none. `foreach` changes nothing, and the host waits only for `error_if_nonfinite`.
    """
    items, order = _as_list(tensors, depth=3), float(norm_type)
    is_sharded = _has_dtensors(items)
    with torch.no_grad(), without_default_device(items):
        _, norm = _measure(items, order, dtype, group, is_sharded)
        if error_if_nonfinite:
            _check_finite(norm, order)
    return _like_pytorchs(norm, items) if is_sharded else norm


@with_other_names(parameters="params")
def clip_grad_norm_(
    params: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
    *,
    group: Any = None,
) -> Tensor:
    """As torch.nn.utils.clip_grad_norm_, with the norm of get_total_norm.

    Scales the gradients in place by min(1, max_norm / (norm + 1e-6)), and returns the norm.
    `parameters` is another name for `params`.
    """
    given, order = [param.grad for param in _as_list(params, depth=4)], float(norm_type)
    gradients: list[Any] = [gradient for gradient in given if gradient is not None]
    is_sharded = _has_dtensors(gradients)
    with torch.no_grad(), without_default_device(gradients):
        total, norm = _measure(gradients, order, None, group, is_sharded)
        if error_if_nonfinite:
            _check_finite(norm, order)
        own = [g.to_local() if is_dtensor(g) else g for g in gradients] if is_sharded else gradients
        _clip(own, float(max_norm), total, norm)
    return _like_pytorchs(norm, gradients) if is_sharded else norm
