"""One call's arguments, and the shape of its result."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsIndex

from ._codes import AVERAGE, CUMSUM
from ._native import AxisError
from ._tracing import surely

Axis = SupportsIndex | Sequence[SupportsIndex] | None
Shape = tuple[int, ...]

_MAX_TERMS = 2**63 - 1


class Request(NamedTuple):
    op: int
    flags: int
    x: Any
    y: Any = None  # dot's second factor, or average's weights
    axis: Axis = None
    dtype: Any = None
    keepdims: bool = False
    out: Any = None
    where: Any = None
    offsets: Any = None
    keys: Any = None
    groups: Any = None  # how many; a start brings its own number
    start: Any = None  # index_add's target, or the terms that come before a scan's
    correction: int = 0  # a variance divides by the count less this


def as_correction(correction: Any) -> int:
    """A variance's correction, checked. A float will do if it is whole."""
    if isinstance(correction, float):
        if not correction.is_integer():
            raise ValueError(f"correction must be a whole number, but is {correction}")
        correction = int(correction)
    is_int = isinstance(correction, int) or hasattr(correction, "__index__")
    if isinstance(correction, bool) or not is_int:
        raise TypeError(f"correction must be an int, not {type(correction).__name__}")
    whole = operator.index(correction)
    if whole < 0:
        raise ValueError(f"correction must not be negative, but is {whole}")
    return min(whole, _MAX_TERMS)


def broadcast_shapes(x: Shape, y: Shape) -> Shape:
    ndim = max(len(x), len(y))
    shape = []
    for a, b in zip((1,) * (ndim - len(x)) + x, (1,) * (ndim - len(y)) + y, strict=True):
        if surely(a != b) and surely(a != 1) and surely(b != 1):
            raise ValueError(f"y of shape {y} does not broadcast with x of shape {x}")
        shape.append(b if surely(a == 1) else a)
    return tuple(shape)


def normalize_axes(axis: Axis, ndim: int) -> Shape:
    """The axes to reduce, each from 0 to ndim - 1."""
    if axis is None:
        return tuple(range(ndim))
    given = axis if isinstance(axis, (tuple, list, range)) else (axis,)
    axes: list[int] = []
    for item in given:
        if isinstance(item, bool) or not (isinstance(item, int) or hasattr(item, "__index__")):
            raise TypeError(f"axis must be None, an int or a tuple of ints, not {axis!r}")
        index = operator.index(item)
        if ndim == 0 and index in (0, -1) and given is not axis:
            continue  # NumPy and PyTorch both allow it
        if not -ndim <= index < ndim:
            raise AxisError(f"axis {index} is out of bounds for an array of dimension {ndim}")
        if index % ndim in axes:
            raise AxisError(f"axis {index} is repeated")
        axes.append(index % ndim)
    return tuple(axes)


def _segmented_shape(x: Shape, offsets: Shape) -> Shape:
    if not x:
        raise AxisError("x has no axis to split into segments")
    if len(offsets) != 1 or offsets[0] < 1:
        raise ValueError(f"offsets must be a vector of at least one entry, but has shape {offsets}")
    return (offsets[0] - 1, *x[1:])


def _differ(a: Any, b: Any) -> bool:
    """Dask gives a length that it does not know yet as NaN."""
    return surely(a != b) and not math.isnan(a + b)


def broadcasts_to(shape: Shape, x: Shape) -> bool:
    if len(shape) > len(x):
        return False
    sizes = zip(shape, x[len(x) - len(shape) :], strict=True)
    return not any(surely(a != 1) and _differ(a, b) for a, b in sizes)


def _check_keys(keys: Shape, x: Shape, axis: int) -> None:
    if len(keys) == 1:
        if _differ(keys[0], x[axis]):
            raise ValueError(f"there are {keys[0]} keys, but x has length {x[axis]} at axis {axis}")
    elif len(keys) != len(x) or not broadcasts_to(keys, x):
        raise ValueError(
            f"keys of shape {keys} must be a vector, or have as many dimensions as x of shape {x} "
            "and broadcast to it"
        )


def _grouped_shape(x: Shape, axis: int, groups: Any, start: Any) -> Shape:
    if start is None:
        if surely(groups < 0):
            raise ValueError(f"num_groups must not be negative, but is {groups}")
        return (*x[:axis], groups, *x[axis + 1 :])
    shape = tuple(start.shape)
    if len(shape) != len(x) or any(_differ(shape[a], x[a]) for a in range(len(x)) if a != axis):
        raise ValueError(
            f"target of shape {shape} and x of shape {x} may differ only at axis {axis}"
        )
    return shape


def check_where_along(where: Shape, x: Shape, axis: int) -> None:
    """For a call whose keys are a vector."""
    if len(where) == 1 and not broadcasts_to(where, (x[axis],)):
        raise ValueError(
            f"where of shape {where} does not broadcast along axis {axis} of x of shape {x}; a "
            "vector lies along the keys, so to mask another axis give it all x's dimensions"
        )


def lay_along(vector: Any, axis: int, ndim: int) -> Any:
    """A vector as it broadcasts along an axis of an array. Anything else is left as it is."""
    if vector is None or vector.ndim != 1:
        return vector
    return vector[(slice(None),) + (None,) * (ndim - 1 - axis)]


def axes_after_weights(axis: Axis, x: Shape, weights: Shape) -> int:
    """How many axes of length 1 the weights need at their end, to broadcast to x as they should."""
    axes = normalize_axes(axis, len(x))
    if len(weights) == len(axes) == 1:
        if not broadcasts_to(weights, (x[axes[0]],)):
            raise ValueError(
                f"there are {weights[0]} weights, but x has length {x[axes[0]]} at axis {axes[0]}"
            )
        return len(x) - 1 - axes[0]
    if not broadcasts_to(weights, x):
        raise ValueError(
            f"weights of shape {weights} must broadcast to x of shape {x}, or be a vector along "
            "the one axis that is averaged"
        )
    return 0


def laid_y(request: Request) -> Any:
    """Its y. Weights are checked, and ready to broadcast to x."""
    if request.op != AVERAGE:
        return request.y
    later = axes_after_weights(request.axis, tuple(request.x.shape), tuple(request.y.shape))
    return request.y[(slice(None),) + (None,) * later] if later else request.y


def _scanned_shape(axis: Axis, x: Shape) -> tuple[Shape, Shape]:
    axes = normalize_axes(axis, len(x))
    if len(axes) == len(x):
        return axes, (math.prod(x),)
    if len(axes) != 1:
        raise AxisError(f"cumsum runs along one axis, but axis is {axis!r} for shape {x}")
    return axes, x


def lay_out(
    axis: Axis,
    keepdims: bool,
    x: Any,
    y: Any = None,
    offsets: Any = None,
    keys: Any = None,
    groups: Any = None,
    start: Any = None,
    op: int | None = None,
) -> tuple[Shape, Shape]:
    """The axes that are reduced and the result's shape, for anything that has a shape.
    Only AVERAGE and CUMSUM need to give `op`."""
    shape = tuple(x.shape)
    if op == CUMSUM:
        return _scanned_shape(axis, shape)
    if offsets is not None:
        return (0,), _segmented_shape(shape, tuple(offsets.shape))
    if y is not None and op != AVERAGE:
        if axis is None and (len(shape) != 1 or len(y.shape) != 1):
            raise ValueError(
                f"without an axis, dot takes two vectors, but x has shape {shape} and y has shape "
                f"{tuple(y.shape)}; it is not a matrix product, so name the axes to sum over"
            )
        shape = broadcast_shapes(shape, tuple(y.shape))
    axes = normalize_axes(axis, len(shape))
    if keys is not None:
        if len(axes) != 1:
            raise AxisError(f"keys group x along one axis, but axis is {axis!r} for shape {shape}")
        _check_keys(tuple(keys.shape), shape, axes[0])
        return axes, _grouped_shape(shape, axes[0], groups, start)
    if keepdims:
        return axes, tuple([1 if a in axes else size for a, size in enumerate(shape)])
    return axes, tuple([size for a, size in enumerate(shape) if a not in axes])


def check_out(
    request: Request, shape: Shape, type_name: str, want_shape: Shape, want_type_name: str
) -> None:
    if shape != want_shape:
        raise ValueError(f"out has shape {shape}, but the result has shape {want_shape}")
    if type_name != want_type_name:
        chooser = "dtype" if request.start is None or request.op == CUMSUM else "the target"
        raise TypeError(
            f"out is {type_name}, but the result is {want_type_name}; {chooser} chooses its type"
        )
