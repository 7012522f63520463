"""Forward derivatives. Each is built of calls that are linear in a tangent, which JAX transposes
for reverse mode. Every step is differentiable in turn, so derivatives nest."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad

from .._codes import AVERAGE, CUMSUM, DOT, MEAN, NORM, NORM_L1, STD, SUM, VAR
from .call import Call, Operands, both, is_inexact, masked
from .divisors import divisor, quotient, real_type, widest_float, working_type
from .primitive import bind, unpack


def _total(parts: list[Any]) -> Any:
    return functools.reduce(operator.add, parts)


def _of_sum(call: Call, at: Operands, changes: Operands, result: Any) -> Any:
    if changes.x is None:
        return changes.start
    return bind(call, at._replace(x=changes.x, start=changes.start))


def _of_mean(call: Call, at: Operands, changes: Operands, result: Any) -> Any:
    """With weights too, if only x changes. The mean of nothing is NaN whatever x is."""
    total = divisor(call, at, at.shape_of_terms(), _type_of(call, at))
    return masked(bind(call, at._replace(x=changes.x)), total != 0)


def _of_scan(call: Call, at: Operands, changes: Operands, result: Any) -> Any:
    return bind(call, Operands(masked(changes.x, at.where)))


def _of_dot(call: Call, at: Operands, changes: Operands, result: Any) -> Any:
    factors = changes.present().items()
    return _total([bind(call, at._replace(**{name: change})) for name, change in factors])


def _type_of(call: Call, at: Operands) -> Any:
    return working_type(call.dtype, *[array.dtype for array in at.present().values()])


def _deviations(call: Call, at: Operands, dtype: Any) -> Any:
    """x less its mean; 0 for terms that do not count.

    Under a large offset, the rounding of the mean can be as large as the deviations. Subtracting it
    is then exact, so the mean of what is left puts that right.
    """
    mean = Call(MEAN if at.y is None else AVERAGE, call.axes, dtype)
    x = at.x.astype(dtype)
    rough = masked(x - bind(mean, jax.lax.stop_gradient(at._replace(x=x))), at.where)
    return masked(rough - bind(mean, at._replace(x=rough)), at.where)


def _of_average(call: Call, at: Operands, changes: Operands, result: Any) -> Any:
    parts = [] if changes.x is None else [_of_mean(call, at, changes, result)]
    if changes.y is not None:
        # float32 would round integers that have a large offset.
        dtype = _type_of(call, at) if is_inexact(at.x.dtype) else widest_float()
        total = divisor(call, at, at.shape_of_terms(), dtype)
        at = at._replace(where=both(at.where, total != 0))
        terms = at._replace(x=_deviations(call, at, dtype), y=changes.y)
        parts.append(quotient(bind(Call(DOT, call.axes, dtype), terms), total).astype(call.dtype))
    return _total(parts)


def _slopes(call: Call, at: Operands, result: Any, dtype: Any) -> Any:
    """They are taken as 0 for a root at zero, and for a variance of too few terms."""
    if call.op in (NORM, STD) and result.dtype != real_type(dtype):
        result = bind(call.but(dtype=real_type(dtype)), at)  # a narrower one may have overflowed
    if call.op in (NORM, NORM_L1):
        x = masked(at.x, at.where).astype(dtype)
        return quotient(x.conj(), result) if call.op == NORM else jnp.sign(x)
    freedom = divisor(call, at, at.shape_of_terms(), dtype) - float(call.correction)
    is_defined = freedom > 0
    spread = masked(_deviations(call, at, dtype), is_defined)
    spread = 2 * spread if call.op == VAR else quotient(spread, masked(result, is_defined))
    return quotient(spread, masked(freedom, is_defined))


def _by_slopes(call: Call, at: Operands, changes: Operands, result: Any) -> Any:
    dtype = _type_of(call, at)
    terms = at._replace(x=changes.x.astype(dtype), y=_slopes(call, at, result, dtype))
    if dtype == real_type(dtype):
        return bind(Call(DOT, call.axes, call.dtype), terms)
    return bind(Call(DOT, call.axes, dtype), terms).real.astype(call.dtype)


_RULES = {SUM: _of_sum, MEAN: _of_mean, CUMSUM: _of_scan, DOT: _of_dot, AVERAGE: _of_average}


def jvp(
    arrays: Sequence[Any], tangents: Sequence[Any], *, call: Call, names: Sequence[str]
) -> tuple[Any, Any]:
    operands = unpack(names, arrays)
    result = bind(call, operands)
    pairs = zip(arrays, tangents, strict=True)
    changes = unpack(
        names, [t if is_inexact(a.dtype) and type(t) is not ad.Zero else None for a, t in pairs]
    )
    if not changes.present():
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    # The NaNs that were skipped are the operands', and not the tangents'.
    at = operands._replace(where=call.counted(operands))
    return result, _RULES.get(call.op, _by_slopes)(call.but(flags=0), at, changes, result)
