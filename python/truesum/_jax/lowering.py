"""What XLA is given for the primitive, on one device or on several."""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax.interpreters import mlir

from . import handler
from .bounds import are_sound, spoil_unless, within
from .call import Call, Operands, both
from .partitioning import partitioned
from .primitive import unpack

Run = Callable[[Call, Operands], Any]


def _run_without_raising(run: Run, call: Call, operands: Operands) -> Any:
    """Bad keys or offsets spoil every output, as on a GPU. If one of several devices raised an
    error, the others would wait for it at their next exchange."""
    _, _, mask, offsets, keys, _ = operands
    if keys is None and offsets is None:
        return run(call, operands)
    is_sound = are_sound(call, operands, operands.shape_of_terms())
    if keys is None:
        harmless = operands._replace(offsets=jnp.where(is_sound, offsets, 0))
    else:
        harmless = operands._replace(where=both(mask, within(keys, call.length - 1)))
    return spoil_unless(is_sound, run(call, harmless))


def lower(context: Any, *values: Any, call: Call, names: Sequence[str]) -> Any:
    devices = context.module_context.axis_context
    in_shard_map = isinstance(devices, mlir.SPMDAxisContext)
    count = devices.mesh.size if in_shard_map else getattr(devices, "num_devices", 1)
    # Partitioning needs the devices, as one named mesh. Without it, XLA gathers the operands.
    has_mesh = getattr(devices, "device_assignment", None) and devices.abstract_mesh is not None

    def body(*arrays: Any) -> Any:
        operands = unpack(names, arrays)
        if count == 1:
            return handler.result_of(call, operands)
        can_split = not in_shard_map and has_mesh and operands.x.ndim
        return _run_without_raising(partitioned if can_split else handler.result_of, call, operands)

    return mlir.lower_fun(body, multiple_results=False)(context, *values)
