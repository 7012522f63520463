"""Reverse derivatives: the transposes of the calls that are linear in an operand."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax.interpreters import ad

from .._codes import AVERAGE, CUMSUM, DOT, MEAN, SUM
from .._request import Shape, lay_along
from .bounds import are_sound, spoil_unless
from .call import Call, Operands, is_complex, masked
from .divisors import divisor, quotient, working_type
from .primitive import bind, unpack, vary


def _as_keys(call: Call, operands: Operands, shape: Shape) -> Operands:
    """Segments as groups, with a mask for the rows that lie outside all of them."""
    (axis,) = call.axes
    rows = jnp.arange(shape[axis], dtype=int)
    keys = jnp.searchsorted(operands.offsets.astype(int), rows, side="right") - 1
    keys = jnp.expand_dims(lay_along(keys, axis, len(shape)), range(axis))
    return operands._replace(offsets=None, keys=keys, where=(keys >= 0) & (keys < call.length))


def _of_each_term(call: Call, cotangent: Any, keys: Any) -> Any:
    (axis,) = call.axes
    if call.length == 0:
        return cotangent.sum(axis, keepdims=True)  # zeros
    # Any key may lie out of range if it is masked.
    return jnp.take_along_axis(cotangent, keys.astype(int), axis, mode="clip")


def _gather_into(aval: Any, cotangent: Any, factor: Any, mask: Any, shape: Shape) -> Any:
    """cotangent * factor, summed exactly over the axes along which an operand was broadcast."""
    axes = tuple(a for a, size in enumerate(shape) if aval.shape[a] != size)
    if axes:
        call = Call(SUM if factor is None else DOT, axes, cotangent.dtype)
        terms = bind(call, Operands(call.stretch(cotangent, shape), factor, mask))
    elif factor is None:
        terms = masked(cotangent, mask)
    else:
        terms = masked(cotangent * masked(factor, mask).astype(cotangent.dtype), mask)
    terms = terms if is_complex(aval.dtype) else terms.real
    return jnp.broadcast_to(terms.astype(aval.dtype), aval.shape)


def _of_terms(call: Call, cotangent: Any, aval: Any, known: Operands) -> Any:
    """For the factor that has that type. The other one is known.y."""
    if call.op == CUMSUM:  # each element is a term of every prefix from its own onwards
        suffixes = bind(call.but(dtype=aval.dtype), Operands(jnp.flip(cotangent, call.axes)))
        return jnp.flip(suffixes, call.axes)
    shape = known._replace(x=aval).shape_of_terms()
    factors = [] if known.y is None else [known.y.dtype]
    cotangent = cotangent.astype(working_type(cotangent.dtype, aval.dtype, *factors))
    if call.op in (MEAN, AVERAGE):
        cotangent = quotient(cotangent, divisor(call, known, shape, cotangent.dtype))
    if known.keys is None and known.offsets is None:
        return _gather_into(aval, cotangent, known.y, known.where, shape)
    keyed = known if known.offsets is None else _as_keys(call, known, shape)
    cotangent = _of_each_term(call, cotangent, keyed.keys)
    gradient = _gather_into(aval, cotangent, None, keyed.where, shape)
    # The forward call would find bad keys, but XLA drops it if only the gradient is used.
    return spoil_unless(are_sound(call, known, shape), gradient)


def transpose(cotangent: Any, *arrays: Any, call: Call, names: Sequence[str]) -> list[Any]:
    if type(cotangent) is ad.Zero:
        return [None] * len(arrays)
    operands = unpack(names, arrays)
    x, y = operands.x, operands.y
    is_x, is_y = ad.is_undefined_primal(x), ad.is_undefined_primal(y)
    is_linear = call.op in (SUM, MEAN, CUMSUM, DOT, AVERAGE) and not call.flags
    if not is_linear or (is_y and (is_x or call.op != DOT)):
        raise TypeError("this truesum call is not linear, so it has no transpose; use jax.vjp")
    cotangents = {"start": cotangent} if ad.is_undefined_primal(operands.start) else {}
    if is_x or is_y:
        name, linear, other = ("x", x, y) if is_x else ("y", y, x)
        known = operands._replace(x=None, y=other, start=None)
        cotangents[name] = vary(_of_terms(call, cotangent, linear.aval, known), cotangent)
    return [cotangents.get(name) for name in names]
