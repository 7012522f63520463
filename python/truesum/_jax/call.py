"""The one form that every reduction takes inside JAX."""

import dataclasses
from typing import Any, NamedTuple

import jax.numpy as jnp

from .._codes import CUMSUM, SKIP_NAN
from .._request import Shape


class Operands(NamedTuple):
    """All but the offsets have the same number of dimensions, and so has the result.

    x, y, where and keys broadcast to one another, and start has the result's shape.
    """

    x: Any
    y: Any = None
    where: Any = None
    offsets: Any = None
    keys: Any = None
    start: Any = None

    def present(self) -> dict[str, Any]:
        return {name: array for name, array in self._asdict().items() if array is not None}

    def shape_of_terms(self) -> Shape:
        arrays = (self.x, self.y, self.where, self.keys)
        return tuple(jnp.broadcast_shapes(*[a.shape for a in arrays if a is not None]))


@dataclasses.dataclass(frozen=True)
class Call:
    op: int
    axes: Shape
    dtype: Any  # the result's
    flags: int = 0
    correction: int = 0
    length: Any = 1  # the result's, along each of the axes: the number of groups or segments

    def but(self, **changes: Any) -> "Call":
        return dataclasses.replace(self, **changes)

    def shape_of_result(self, operands: Operands) -> Shape:
        shape = operands.shape_of_terms()
        if self.op == CUMSUM:
            return shape
        return tuple(self.length if a in self.axes else size for a, size in enumerate(shape))

    def counted(self, operands: Operands) -> Any:
        """The mask of the terms that count, or None for all of them."""
        mask = operands.where
        for factor in (operands.x, operands.y):
            if factor is not None and self.flags & SKIP_NAN:
                mask = both(mask, ~jnp.isnan(factor))
        return mask

    def stretch(self, array: Any, shape: Shape) -> Any:
        """Broadcasts along the summed axes alone, so that its sum has a term for each of theirs."""
        sizes = [shape[a] if a in self.axes else size for a, size in enumerate(array.shape)]
        return jnp.broadcast_to(array, sizes)


def both(mask: Any, other: Any) -> Any:
    return other if mask is None else mask & other


def masked(values: Any, mask: Any) -> Any:
    return values if mask is None else jnp.where(mask, values, jnp.zeros((), values.dtype))


def is_inexact(dtype: Any) -> bool:
    return bool(jnp.issubdtype(dtype, jnp.inexact))


def is_complex(dtype: Any) -> bool:
    return bool(jnp.issubdtype(dtype, jnp.complexfloating))
