"""Keys and offsets that are out of bounds, where no error can be raised for them."""

from typing import Any

import jax.numpy as jnp
import numpy

from .._request import Shape
from .call import Call, Operands, is_complex, is_inexact


def within(integers: Any, highest: int) -> Any:
    """Which of them lie between 0 and that number, which their type may not hold."""
    if highest < 0:
        return jnp.zeros_like(integers, bool)
    limit = numpy.array(min(highest, jnp.iinfo(integers.dtype).max), integers.dtype)
    return (integers >= 0) & (integers <= limit)


def are_sound(call: Call, operands: Operands, shape: Shape) -> Any:
    """Whether the library would accept the keys or offsets. The terms have that shape."""
    _, _, mask, offsets, keys, _ = operands
    if keys is None:
        return jnp.all(within(offsets, shape[call.axes[0]])) & jnp.all(offsets[:-1] <= offsets[1:])
    fits = within(keys, call.length - 1)
    return jnp.all(fits if mask is None else fits | ~mask)


def spoil_unless(is_sound: Any, values: Any) -> Any:
    """Makes them all NaN, or integers with only the top bit set, as the library does on a GPU."""
    dtype = values.dtype
    if is_inexact(dtype):
        mark = numpy.array(complex("nan+nanj") if is_complex(dtype) else numpy.nan, dtype)
    else:
        mark = numpy.array(1 << 8 * dtype.itemsize - 1, numpy.uint64).astype(dtype)
    return jnp.where(is_sound, values, mark)
