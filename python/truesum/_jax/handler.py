"""A call of the extension's handler, python/native/xla.c, on the data of one device."""

from typing import Any

import jax
import numpy

from .. import _native
from .._codes import ACC, type_code
from .call import Call, Operands

_TARGET = "truesum_reduce"

jax.ffi.register_ffi_target(_TARGET, _native.XLA_CPU_HANDLER, platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _native.XLA_CUDA_HANDLER, platform="CUDA")


def _types_of(operands: Operands) -> list[int]:
    return [0 if array is None else type_code(array.dtype) for array in operands]


def _emit(call: Call, operands: Operands, types: list[int], shape: Any, dtype: Any) -> Any:
    return jax.ffi.ffi_call(_TARGET, jax.ShapeDtypeStruct(shape, dtype))(
        *operands.present().values(),
        axes=numpy.array(call.axes, numpy.int64),
        options=numpy.array([call.op, call.flags, call.correction], numpy.int64),
        types=numpy.array(types, numpy.int64),
    )


def result_of(call: Call, operands: Operands) -> Any:
    types = [*_types_of(operands), type_code(call.dtype)]
    return _emit(call, operands, types, call.shape_of_result(operands), call.dtype)


def totals_of(call: Call, operands: Operands) -> Any:
    """An accumulator for each output, as a last axis of words. JAX needs 64-bit types on."""
    shape = (*call.shape_of_result(operands), _native.ACC_WORDS)
    return _emit(call, operands, [*_types_of(operands), ACC], shape, numpy.int64)


def finish(call: Call, *totals: Any) -> Any:
    """Rounds each output's one or two accumulators."""
    operands = Operands(*totals)
    types = [0 if words is None else ACC for words in operands] + [type_code(call.dtype)]
    return _emit(call.but(axes=(), flags=0), operands, types, totals[0].shape[:-1], call.dtype)
