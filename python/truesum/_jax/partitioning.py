"""A call on sharded arrays, which gives the unsharded bits.

Each device takes its own part of the axes that are kept. If a summed axis is split, the devices add
up their accumulators' words, or else gather that axis, whichever sends less.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy
from jax.experimental.custom_partitioning import custom_partitioning

from .._codes import AVERAGE, CUMSUM, DOT, OPERATIONS, STD, SUM, SUM_SQUARES, VAR
from .._native import ACC_WORDS
from . import handler
from .call import Call, Operands, is_complex, is_inexact
from .meshes import choose_splits, sharding_of


def _sums_within(call: Call, operands: Operands) -> list[tuple[int, Operands]]:
    """The one or two totals that the result is made of."""
    if call.op in (VAR, STD):
        return [(SUM, operands), (SUM_SQUARES, operands)]
    if call.op != AVERAGE:
        return [(call.op, operands)]
    weights = call.stretch(operands.y, operands.shape_of_terms())
    return [(DOT, operands), (SUM, Operands(weights, where=call.counted(operands)))]


def merge_over(mesh_axes: tuple[Any, ...], call: Call, operands: Operands) -> Any:
    """The result of the terms of all the devices along those axes."""
    if not is_inexact(call.dtype):  # integers wrap alike in any order
        return jax.lax.psum(handler.result_of(call, operands), mesh_axes)
    sums, shape = _sums_within(call, operands), (*call.shape_of_result(operands), ACC_WORDS)
    with jax.enable_x64(True):
        totals = [handler.totals_of(call.but(op=op, correction=0), terms) for op, terms in sums]
        merged = [jax.numpy.broadcast_to(w, shape) for w in jax.lax.psum(totals, mesh_axes)]
        return handler.finish(call.but(op=OPERATIONS[call.op].finish), *merged)


def _should_merge(call: Call, operands: Operands) -> bool:
    arrays = operands.present()
    if call.op == CUMSUM or "offsets" in arrays or "start" in arrays:
        return False
    if any(is_complex(array.dtype) for array in arrays.values()):
        return False
    totals = 2 if call.op in (VAR, STD, AVERAGE) else 1
    size = totals * 8 * ACC_WORDS if is_inexact(call.dtype) else call.dtype.itemsize
    gathered = sum(array.size * array.dtype.itemsize for array in arrays.values())
    return bool(size * math.prod(call.shape_of_result(operands)) < gathered)


def _plan(call: Call, mesh: Any, operands: Operands) -> tuple[Callable[..., Any], Any, Operands]:
    """What each device does, and the shardings of the result and of the operands."""
    shape = operands.shape_of_terms()
    splits = choose_splits(
        mesh, operands, shape, () if _should_merge(call, operands) else call.axes
    )
    shardings = {
        name: sharding_of(mesh, splits, tuple(d for d, n in enumerate(array.shape) if n == 1))
        for name, array in operands.present().items()
    }
    if operands.offsets is not None:
        shardings["offsets"] = sharding_of(mesh, [])
    # A replicated operand splits nothing, and so counts once.
    mesh_axes = tuple(name for axis in call.axes for name in splits[axis])
    work = functools.partial(merge_over, mesh_axes) if mesh_axes else handler.result_of
    return work, sharding_of(mesh, splits, call.axes), Operands(**shardings)


def _partition(call: Call, mesh: Any, arguments: Any, result: Any) -> tuple[Any, ...]:
    work, of_result, of_operands = _plan(call, mesh, arguments[0])
    shardings = (of_operands, sharding_of(mesh, []))
    return mesh, lambda operands, _: work(call, operands), of_result, shardings


def _rule(call: Call, operands: Operands) -> str:
    """Tells XLA which dimensions go together, as in "d0 d1, where0 d1, label -> d0 result1"."""
    shape = operands.shape_of_terms()

    def factors(name: str, sizes: Any) -> str:
        apart = call.axes if name in ("start", "result") and call.op != CUMSUM else ()
        return " ".join(
            f"d{d}" if name != "offsets" and d not in apart and size == shape[d] else f"{name}{d}"
            for d, size in enumerate(sizes)
        )

    inputs = [factors(name, array.shape) for name, array in operands.present().items()]
    return f"{', '.join(inputs)}, label -> {factors('result', call.shape_of_result(operands))}"


def partitioned(call: Call, operands: Operands) -> Any:
    @custom_partitioning  # type: ignore[untyped-decorator, unused-ignore]
    def reduce(operands: Operands, label: Any) -> Any:
        return handler.result_of(call, operands)

    reduce.def_partition(
        functools.partial(_partition, call),
        infer_sharding_from_operands=lambda mesh, arguments, _: _plan(call, mesh, arguments[0])[1],
        sharding_rule=_rule(call, operands),
    )
    # The program holds only an address for the function above. Without a label in it, JAX's cache
    # of compiled programs on disk could give a sum's code for a mean.
    return reduce(operands, numpy.frombuffer(repr(call).encode(), numpy.uint8))
