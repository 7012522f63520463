"""PyTorch's conventions for names, axes, types and `out`, where they differ from NumPy's."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from .._libraries.torch import LIBRARY, refuse_out
from .._request import normalize_axes
from .._routes.torch_slopes import cast, is_integer

Dim = int | Sequence[int] | None
_Function = TypeVar("_Function", bound=Callable[..., Any])

_HALVES = (torch.float16, torch.bfloat16)


def with_other_names(**names: str) -> Callable[[_Function], _Function]:
    """Lets a function take each of these keywords in place of the one that it stands for."""
    pairs = tuple(names.items())  # the compiler of PyTorch 2.4 cannot guard on the dict

    def decorate(function: _Function) -> Any:
        @functools.wraps(function)
        def renaming(*arguments: Any, **options: Any) -> Any:
            for other, name in pairs:
                if other in options:
                    if name in options:
                        raise TypeError(
                            f"{other} is another name for {name}; give only one of them"
                        )
                    options[name] = options.pop(other)
            return function(*arguments, **options)

        return renaming

    return decorate


with_numpy_names = with_other_names(axis="dim", keepdims="keepdim")


def check_tensors(**arguments: Any) -> None:
    for name, value in arguments.items():
        if not isinstance(value, Tensor):
            raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
        if value.layout != torch.strided:
            raise TypeError(f"{name} must be dense, not {value.layout}")


def check_floating(function: str, dtype: torch.dtype) -> None:
    if is_integer(dtype):
        raise TypeError(f"{function} takes floating-point or complex types, not {dtype}")


def check_same_type(first: Tensor, second: Tensor) -> None:
    if first.dtype != second.dtype:
        raise TypeError(f"the tensors must have one type, not {first.dtype} and {second.dtype}")


def axes_of(dim: Dim, x: Tensor) -> Dim:
    """An empty list means every axis, and a 0-d tensor may be treated as a vector."""
    if dim is None or (isinstance(dim, (tuple, list)) and not dim):
        return None
    if x.ndim:
        return dim
    normalize_axes(dim, 1)
    return None


def axis_of(dim: int, x: Tensor) -> int:
    if dim is None or isinstance(dim, (tuple, list)):
        raise TypeError(f"dim must be an int, not {type(dim).__name__}")
    return normalize_axes(dim, max(x.ndim, 1))[0]


def as_vector_at_least(x: Tensor) -> Tensor:
    return x if x.ndim else x.unsqueeze(0)


def with_ndim_of(x: Tensor, result: Tensor) -> Tensor:
    """Undoes as_vector_at_least, and gives no view."""
    return result if x.ndim else result.reshape(()).clone()


def autocast_type(x: Tensor, dtype: torch.dtype | None, out: Tensor | None) -> torch.dtype | None:
    """CUDA's autocast makes sums, prefix sums and norms float32, unless a type is asked for."""
    is_cast = dtype is None and out is None and x.dtype in _HALVES and x.is_cuda
    return torch.float32 if is_cast and torch.is_autocast_enabled() else dtype


def result_type(x: Tensor, dtype: torch.dtype | None, out: Tensor | None) -> torch.dtype:
    if dtype is not None:
        return dtype
    return x.dtype if out is None else out.dtype


def as_if_cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Terms that equal x.to(dtype), for a float or complex dtype. Where it can, this is x."""
    is_widened = x.is_complex() == dtype.is_complex and x.dtype.itemsize < dtype.itemsize
    return x if is_widened else cast(x, dtype)


def deliver(result: Tensor, out: Tensor | None) -> Tensor:
    """`out` is resized to hold the result."""
    if out is None:
        return result
    check_tensors(out=out)
    refuse_out(LIBRARY.needs_gradient(result) or LIBRARY.needs_gradient(out))
    if out.dtype != result.dtype:
        raise TypeError(f"out is {out.dtype}, but the result is {result.dtype}")
    if out.device != result.device:
        raise ValueError(f"out is on {out.device}, but the result is on {result.device}")
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)
