"""Which axes of a mesh of devices split which dimensions of a call."""

import math
from typing import Any

import jax
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from .._codes import CUMSUM
from .._request import Shape
from .call import Call, Operands
from .primitive import bind

# For each dimension, the names of the mesh axes that split it.
Splits = list[tuple[Any, ...]]


def choose_splits(mesh: Any, operands: Operands, shape: Shape, whole: Shape = ()) -> Splits:
    """Follows the operands' shardings, x's first, but leaves the dimensions in `whole` unsplit."""
    splits: Splits = [()] * len(shape)
    for operand in operands._replace(offsets=None).present().values():
        for dim, entry in enumerate(getattr(operand.sharding, "spec", ())):
            names = entry if isinstance(entry, tuple) else () if entry is None else (entry,)
            is_free = not splits[dim] and not set(names) & set().union(*splits)
            # XLA pads uneven shards, and the padding would count.
            is_even = shape[dim] % math.prod(mesh.shape[name] for name in names) == 0
            if is_free and is_even and dim not in whole and operand.shape[dim] == shape[dim]:
                splits[dim] = names
    return splits


def sharding_of(mesh: Any, splits: Splits, whole: Shape = ()) -> Any:
    entries = [names if names and dim not in whole else None for dim, names in enumerate(splits)]
    return NamedSharding(mesh, PartitionSpec(*entries))


def _explicit_mesh(*arrays: Any) -> Any:
    meshes = [jax.typeof(array).sharding.mesh for array in arrays]
    return next((mesh for mesh in meshes if AxisType.Explicit in mesh.axis_types), None)


def refuse_unreduced(name: str, array: Any) -> None:
    """Each device holds one addend of such an array, or else of its gradient."""
    aval = jax.typeof(array)
    holders = (aval.sharding.spec, getattr(aval, "manual_axis_type", None))
    for kind in ("unreduced", "reduced"):
        if any(getattr(holder, kind, None) for holder in holders):
            raise ValueError(
                f"{name} is {kind} over a mesh axis; make it sharded or replicated first, with "
                "jax.sharding.reshard or, in shard_map, a collective"
            )


def reshape_on_any_mesh(array: Any, shape: Shape) -> Any:
    """JAX may refuse to flatten axes that an explicit mesh splits. A scan gathers them anyway."""
    mesh = _explicit_mesh(array)
    if mesh is None or len(shape) >= array.ndim:
        return array.reshape(shape)
    return jax.lax.reshape(array, shape, out_sharding=sharding_of(mesh, []))


def bind_on_any_mesh(call: Call, operands: Operands) -> Any:
    """On a mesh with explicit axes, an array's sharding is part of its type. The primitive and its
    derivatives leave shardings to XLA, so they run with those axes made automatic."""
    mesh = _explicit_mesh(*operands.present().values())
    if mesh is None:
        return bind(call, operands)
    avals = jax.tree.map(jax.typeof, operands)
    summed = () if call.op == CUMSUM or avals.start is not None else call.axes
    leaders = avals if avals.start is None else Operands(avals.start)
    result = sharding_of(mesh, choose_splits(mesh, leaders, call.shape_of_result(avals), summed))
    with jax.sharding.use_abstract_mesh(mesh):
        return jax.sharding.auto_axes(
            lambda operands: bind(call, operands), axes=mesh.explicit_axes, out_sharding=result
        )(operands)
