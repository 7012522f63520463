"""The route for JAX arrays that are traced, or spread over several devices."""

from typing import Any

import jax
import numpy

from .._codes import AVERAGE, BOOL, CUMSUM, TYPES, type_code
from .._jax.call import Call, Operands
from .._jax.rules import reduce_operands
from .._labels import check_keyed_labels, check_labels, check_weighted_labels
from .._libraries import library_of
from .._libraries.jax import LIBRARY, narrowed, result_dtype
from .._libraries.numpy import LIBRARY as NUMPY
from .._partials import result_type
from .._request import Request, Shape, axes_after_weights, broadcasts_to, check_where_along, lay_out
from . import general


def _as_operand(array: Any, name: str) -> Any:
    """A JAX array, or a NumPy one that JAX will take as it is."""
    if array is None or library_of(array) is LIBRARY:
        return array
    if library_of(array) is not NUMPY:
        raise TypeError(
            f"beside a traced or sharded JAX array, {name} must be a JAX or NumPy array, not "
            f"{type(array).__name__}; make an array of it"
        )
    general.refuse_hidden(array, name)
    return narrowed(NUMPY.as_array(array), name)


def _with_arrays(request: Request) -> Request:
    r = request._replace(x=_as_operand(request.x, "x"))
    r = general.settle_keys(NUMPY, r)
    return r._replace(
        y=_as_operand(r.y, "weights" if r.op == AVERAGE else "y"),
        where=_as_operand(general.where_as_array(NUMPY, r), "where"),
        offsets=_as_operand(general.offsets_as_array(NUMPY, r, r.x.shape), "offsets"),
        keys=_as_operand(r.keys, "keys"),
        start=_as_operand(r.start, "target"),
    )


def _check_labels(request: Request, axes: Shape, plain: Request) -> None:
    """Two of the operands may be labelled arrays. `plain` has them all without labels."""
    if plain.keys is not None:
        check_keyed_labels(request, plain.x.ndim - 1 - axes[0], plain.keys.ndim == 1)
    elif request.op == AVERAGE:
        check_weighted_labels(request, axes_after_weights(axes, plain.x.shape, plain.y.shape))
    else:
        check_labels(x=request.x, y=request.y, where=request.where)


def _result_dtype(request: Request) -> Any:
    """Bad types are refused now, and not when the compiled code runs."""
    where, offsets = request.where, request.offsets
    if where is not None and (code := type_code(where.dtype)) != BOOL:
        raise TypeError(f"where must be bool, not {TYPES[code].name}")
    for array in (request.x, request.y, request.keys, request.start):
        if array is not None:
            type_code(array.dtype)
    no_segments = None if offsets is None else numpy.zeros(1, offsets.dtype)
    return result_dtype(result_type(request._replace(offsets=no_segments)))


def _shapes_in_line(request: Request, axes: Shape) -> Operands:
    """The shape that each operand takes, so that all have the same number of dimensions."""
    r = request
    arrays = Operands(r.x, r.y, r.where, r.offsets, r.keys, r.start).present()
    shapes = {name: tuple(array.shape) for name, array in arrays.items()}
    if r.op == CUMSUM and len(axes) == r.x.ndim:
        return Operands((r.x.size,))
    if r.op == AVERAGE:
        shapes["y"] += (1,) * axes_after_weights(r.axis, shapes["x"], shapes["y"])
    if r.keys is not None and r.keys.ndim == 1:
        later = (1,) * (r.x.ndim - 1 - axes[0])
        shapes["keys"] += later
        if r.where is not None and r.where.ndim == 1:
            check_where_along(shapes["where"], shapes["x"], axes[0])
            shapes["where"] += later
    terms = jax.numpy.broadcast_shapes(shapes["x"], shapes.get("y", ()))
    if not broadcasts_to(shapes.get("where", ()), terms):
        raise ValueError(f"where of shape {r.where.shape} does not broadcast to x of shape {terms}")
    laid = {name: (1,) * (len(terms) - len(shape)) + shape for name, shape in shapes.items()}
    return Operands(**laid)._replace(offsets=shapes.get("offsets"))


def reduce(request: Request) -> Any:
    if request.out is not None:
        raise TypeError("a call on traced or sharded JAX arrays takes no out; use its result")
    r = _with_arrays(request)
    axes, shape = lay_out(r.axis, r.keepdims, r.x, r.y, r.offsets, r.keys, r.groups, r.start, r.op)
    _check_labels(request, axes, r)
    shapes = _shapes_in_line(r, axes)
    call = Call(r.op, tuple(sorted(axes)), _result_dtype(r), r.flags, r.correction)
    if r.keys is not None or r.offsets is not None:
        call = call.but(length=shape[axes[0]])
    if r.op == CUMSUM and len(shape) == 1:
        call = call.but(axes=(0,))
    operands = Operands(r.x, r.y, r.where, r.offsets, r.keys, r.start)
    return reduce_operands(call, shapes, shape, operands)
