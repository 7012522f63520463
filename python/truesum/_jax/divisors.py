"""What means divide by, and the types in which derivatives are worked out."""

import math
from typing import Any

import jax
import jax.numpy as jnp

from .._codes import SUM
from .._request import Shape
from .call import Call, Operands, is_complex, is_inexact
from .primitive import bind


def working_type(*dtypes: Any) -> Any:
    """At least float32, since a count or a quotient could overflow a 16-bit type."""
    floats = [dtype for dtype in dtypes if is_inexact(dtype)]
    is_wide = any(jnp.finfo(dtype).bits == 64 for dtype in floats)
    if any(map(is_complex, floats)):
        return jnp.dtype("complex128" if is_wide else "complex64")
    return jnp.dtype("float64" if is_wide else "float32")


def widest_float() -> Any:
    return jax.dtypes.canonicalize_dtype(jnp.float64)


def real_type(dtype: Any) -> Any:
    return jnp.finfo(dtype).dtype


def divisor(call: Call, operands: Operands, shape: Shape, dtype: Any) -> Any:
    """Each output's total weight, or with no y its number of terms. The terms have that shape."""
    _, weights, mask, _, keys, _ = operands
    dtype = real_type(dtype)
    if weights is None and mask is None and keys is None:
        return jnp.full((1,) * len(shape), math.prod(shape[a] for a in call.axes) * 1.0, dtype)
    terms = call.stretch(jnp.ones((1,) * len(shape), bool) if weights is None else weights, shape)
    total = Call(SUM, call.axes, dtype, length=call.length)
    return bind(total, Operands(terms, where=mask, keys=keys))


def quotient(top: Any, bottom: Any) -> Any:
    """0 where the bottom is, and so are its derivatives."""
    is_zero = bottom == 0
    safe = jnp.where(is_zero, jnp.ones((), bottom.dtype), bottom).astype(top.dtype)
    return jnp.where(is_zero, jnp.zeros((), top.dtype), top / safe)
