"""vmap: the samples become one more axis, which is kept, so that all of them take one call."""

from typing import Any

import torch
from torch import Tensor

from .._codes import CUMSUM
from .._request import Request
from .torch_calls import call_operator

_OPERANDS = ("x", "y", "where", "offsets", "keys", "start")


def _sample(request: Request, dims: Request, index: int) -> Request:
    batched = {name: dim for name in _OPERANDS if (dim := getattr(dims, name)) is not None}
    return request._replace(
        **{name: getattr(request, name).select(dim, index) for name, dim in batched.items()}
    )


def _samples_first(operand: Tensor | None, dim: int | None) -> Any:
    if operand is None:
        return None
    return operand.unsqueeze(0) if dim is None else operand.movedim(dim, 0)


def _widened(operand: Any, ndim: int, vector_axis: int | None = None) -> Any:
    """Gives each sample `ndim` dimensions, as broadcasting would. A vector may have its axis."""
    if operand is None:
        return None
    if vector_axis is not None and operand.ndim == 2:
        operand = operand[(..., *[None] * (ndim - 1 - vector_axis))]
    return operand[(slice(None), *[None] * (ndim + 1 - operand.ndim))]


def reduce_samples(samples: int, request: Request, dims: Request) -> tuple[Tensor, int]:
    """The result and its axis of samples. `dims` has each operand's, or None if it is shared."""
    if dims.offsets is not None:
        return torch.stack([call_operator(_sample(request, dims, i)) for i in range(samples)]), 0
    x, y, where, _, keys, start = [
        _samples_first(getattr(request, name), getattr(dims, name)) for name in _OPERANDS
    ]
    if request.offsets is not None:  # they split axis 0
        return call_operator(request._replace(x=x.movedim(0, -1))), x.ndim - 1

    ndim = max(x.ndim, 0 if y is None else y.ndim) - 1
    given: Any = request.axis
    key_axis = given[0] if keys is not None and keys.ndim == 2 else None
    x, y, where = _widened(x, ndim), _widened(y, ndim), _widened(where, ndim, key_axis)
    x, axes = x.expand(samples, *x.shape[1:]), [axis + 1 for axis in given]
    if request.op == CUMSUM and len(axes) == ndim:
        x, axes = x.unsqueeze(-1).flatten(1), [1]
    is_shared_vector = key_axis is not None and dims.keys is None
    keys = request.keys if is_shared_vector else _widened(keys, ndim, key_axis)
    start = None if start is None else start.expand(samples, *start.shape[1:])
    return call_operator(
        request._replace(x=x, y=y, axis=axes, where=where, keys=keys, start=start)
    ), 0
