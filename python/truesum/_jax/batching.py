"""vmap: the samples become one more axis, which is kept, so that all of them take one call."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from .call import Call, Operands
from .primitive import bind, unpack


def _one_by_one(call: Call, operands: Operands, dims: Operands) -> Any:
    batched = {
        name: jnp.moveaxis(getattr(operands, name), dim, 0) for name, dim in dims.present().items()
    }
    return jax.lax.map(lambda sample: bind(call, operands._replace(**sample)), batched)


def batch(
    arrays: Sequence[Any], array_dims: Sequence[int | None], *, call: Call, names: Sequence[str]
) -> tuple[Any, int]:
    operands, dims = unpack(names, arrays), unpack(names, array_dims)
    if dims.offsets is not None:
        return _one_by_one(call, operands, dims), 0

    # The samples stay where x has them, since moving them would copy it.
    leader, place = next(iter(dims.present().items()))
    samples = getattr(operands, leader).shape[place]
    laid = {
        name: jnp.expand_dims(array, place) if dim is None else jnp.moveaxis(array, dim, place)
        for name, array, dim in zip(names, arrays, array_dims, strict=True)
        if name != "offsets"
    }
    if "start" in laid:
        # A start has the result's shape, so neither it nor all the rest may lack the samples.
        name = "keys" if leader == "start" else "start"
        shape = laid[name].shape
        laid[name] = jnp.broadcast_to(laid[name], (*shape[:place], samples, *shape[place + 1 :]))
    axes = tuple(axis + (axis >= place) for axis in call.axes)
    return bind(call.but(axes=axes), operands._replace(**laid)), place
