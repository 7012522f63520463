"""PyTorch's other scatters, as keyed sums."""

import math
from typing import Any

import torch
from torch import Tensor

from .. import _functions as exact
from .arguments import as_vector_at_least, check_same_type
from .scatters import corner_of, lay_out_scatter


def scatter_reduce(
    x: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
) -> Tensor:
    """As torch.scatter_reduce, for "sum" and "mean"."""
    axis, keys, terms, reached = lay_out_scatter(x, dim, index, src)
    result = x.clone(memory_format=torch.contiguous_format)
    corner = corner_of(as_vector_at_least(result), reached)
    groups = corner.shape[axis]
    is_named = torch.zeros_like(corner, dtype=torch.bool).scatter_(axis, keys.long(), True)
    if include_self:
        own = torch.arange(groups, device=x.device).expand_as(corner.movedim(axis, -1))
        keys, terms = (
            torch.cat([own.movedim(-1, axis), keys], axis),
            torch.cat([corner, terms], axis),
        )
    function = exact.group_mean if reduce == "mean" else exact.group_sum
    corner.copy_(torch.where(is_named, function(terms, keys, groups, axis=axis), corner))
    return result


def embedding_gradient(
    gradient: Tensor, indices: Tensor, rows: int, padding: int, divides_by_count: bool
) -> Any:
    keys = indices.flatten()
    terms = gradient.reshape(len(keys), gradient.shape[-1])
    if divides_by_count:
        is_unused = keys.new_ones(rows, dtype=torch.bool).index_fill_(0, keys.long(), False)
        result = exact.group_mean(terms, keys, rows).masked_fill_(is_unused[:, None], 0)
    else:
        result = exact.group_sum(terms, keys, rows)
    if padding >= 0:
        result[padding].zero_()
    return result


def _positions_by_axis(x: Tensor, indices: list[Tensor | None]) -> dict[int, Tensor]:
    """A mask becomes a vector of positions for each axis that it covers."""
    positions, axis = {}, 0
    for index in indices:
        if index is None:
            axis += 1
            continue
        if index.is_floating_point() or index.is_complex():
            raise TypeError(f"indices must be integers or masks, not {index.dtype}")
        is_mask = index.dtype in (torch.bool, torch.uint8)
        if is_mask and (index.ndim == 0 or index.shape != x.shape[axis : axis + index.ndim]):
            raise ValueError(f"a mask of shape {tuple(index.shape)} does not fit at axis {axis}")
        for along in index.nonzero().unbind(1) if is_mask else (index,):
            positions[axis] = along.to(x.device, torch.int64)
            axis += 1
    if not positions or axis > x.ndim:
        raise ValueError(f"{axis} axes are indexed, in a tensor of {x.ndim} dimensions")
    return positions


def _row_major_keys(positions: list[Tensor], sizes: list[int]) -> Tensor:
    """One key for each position. It is out of range if the position is, on any axis."""
    keys = positions[0].add(positions[0] < 0, alpha=sizes[0])
    if len(sizes) > 1:
        keys = keys.clamp(-1, sizes[0])  # so that no product wraps back into range
    for along, size in zip(positions[1:], sizes[1:], strict=True):
        along = along.add(along < 0, alpha=size)
        keys = torch.where((along >= 0) & (along < size), keys * size + along, -1)
    return keys


def put_accumulating(x: Tensor, indices: list[Tensor | None], values: Tensor) -> Tensor:
    """As x.index_put_(indices, values, accumulate=True)."""
    check_same_type(x, values)
    positions = _positions_by_axis(x, indices)
    axes = list(positions)
    sizes = [x.shape[axis] for axis in axes]
    keys = _row_major_keys(list(positions.values()), sizes)
    if axes == [0] and values.shape == (*keys.shape, *x.shape[1:]) and values.device == x.device:
        # The gradient of x[i] needs none of the views below, which take as long as its launches.
        exact.index_add(x, keys.flatten(), values.reshape(keys.numel(), *x.shape[1:]), out=x)
        return x
    target = x.movedim(axes, list(range(len(axes))))
    rest = target.shape[len(axes) :]
    # As in NumPy, the positions' shape stands where their axes did if those are adjacent.
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    terms = values.to(x.device).expand((*rest[:first], *keys.shape, *rest[first:]))
    terms = terms.movedim(list(range(first, first + keys.ndim)), list(range(keys.ndim)))
    rows = target.reshape(math.prod(sizes), *rest)
    exact.index_add(rows, keys.flatten(), terms.reshape(keys.numel(), *rest), out=rows)
    if rows.data_ptr() != x.data_ptr():  # reshape made a copy
        target.copy_(rows.view(target.shape))
    return x
