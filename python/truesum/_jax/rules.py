"""Gives the primitive its rules, and offers it to the route."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import jax
from jax.interpreters import ad, batching, mlir

from .._request import Shape
from .batching import batch
from .call import Call, Operands
from .lowering import lower
from .meshes import bind_on_any_mesh, refuse_unreduced, reshape_on_any_mesh
from .primitive import REDUCE, unpack
from .tangents import jvp
from .transposes import transpose


def _describe(*avals: Any, call: Call, names: Sequence[str]) -> Any:
    shape = call.shape_of_result(unpack(names, avals))
    return avals[0].update(shape=shape, dtype=call.dtype, weak_type=False)


_compiled = jax.jit(REDUCE.bind, static_argnames=("call", "names"))


def _evaluate(*arrays: Any, **parameters: Any) -> Any:
    with jax.disable_jit(False):
        return _compiled(*arrays, **parameters)


REDUCE.def_abstract_eval(_describe)
REDUCE.def_impl(_evaluate)
ad.primitive_jvps[REDUCE] = jvp
ad.primitive_transposes[REDUCE] = transpose
batching.primitive_batchers[REDUCE] = batch
for _platform in ("cpu", "cuda"):
    mlir.register_lowering(REDUCE, lower, platform=_platform)

# This is private to JAX. Without it, lowering is not told the devices, and shards are gathered.
with contextlib.suppress(ImportError):
    from jax._src.dispatch import prim_requires_devices_during_lowering

    prim_requires_devices_during_lowering.add(REDUCE)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def reduce_operands(call: Call, shapes: Operands, shape: Shape, operands: Operands) -> Any:
    """The operands are first given `shapes`, and the result is given `shape`."""
    laid = {}
    for name, array in operands.present().items():
        refuse_unreduced(name, array)
        laid[name] = reshape_on_any_mesh(array, getattr(shapes, name))
    return bind_on_any_mesh(call, Operands(**laid)).reshape(shape)
