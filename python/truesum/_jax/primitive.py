"""The primitive. The modules beside this one give it its rules, and rules.py registers them."""

from collections.abc import Sequence
from typing import Any

import jax
from jax.extend.core import Primitive

from .call import Call, Operands

# Its arguments are the operands that are present. Its parameters are `call`, and their `names`.
REDUCE = Primitive("truesum_reduce")


def unpack(names: Sequence[str], values: Sequence[Any]) -> Operands:
    return Operands(**dict(zip(names, values, strict=True)))


def _varying_axes(array: Any) -> frozenset[Any]:
    """Inside shard_map, the mesh axes along which the devices hold different values."""
    aval = jax.typeof(array)
    is_recent = hasattr(aval, "manual_axis_type")
    return frozenset(aval.manual_axis_type.varying if is_recent else aval.vma)


def vary(array: Any, *others: Any) -> Any:
    """Marks it as differing between devices wherever the others do, as shard_map requires."""
    axes = tuple(frozenset().union(*map(_varying_axes, others)) - _varying_axes(array))
    if not axes:
        return array
    if hasattr(jax.lax, "pcast"):
        return jax.lax.pcast(array, axes, to="varying")
    return jax.lax.pvary(array, axes)


def bind(call: Call, operands: Operands) -> Any:
    arrays = operands.present()
    alike = [vary(array, *arrays.values()) for array in arrays.values()]
    return REDUCE.bind(*alike, call=call, names=tuple(arrays))
