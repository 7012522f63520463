"""The numbers that truesum.h gives to operations, types and flags, and the names of types."""

import sys
from typing import Any

from . import _native

SUM, MEAN, DOT, SUM_SQUARES, NORM = range(1, 6)
# Added to an operation.
SKIP_NAN, ACCUMULATE = 8, 16

BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64, C64, C128, ACC = range(1, 17)
BYTE_SWAPPED, NEGATED, CONJUGATED = 1, 2, 4

# A device is this, or the index of a GPU.
CPU = -1

TYPE_NAMES = {
    BOOL: "bool",
    I8: "int8",
    U8: "uint8",
    I16: "int16",
    U16: "uint16",
    I32: "int32",
    U32: "uint32",
    I64: "int64",
    U64: "uint64",
    F16: "float16",
    BF16: "bfloat16",
    F32: "float32",
    F64: "float64",
    C64: "complex64",
    C128: "complex128",
}
_CODE_OF_NAME = {name: code for code, name in TYPE_NAMES.items()} | {
    "half": F16,
    "single": F32,
    "double": F64,
    "float": F64,
    "int": I64,
    "complex": C128,
}


def device_name(device: int) -> str:
    return "cpu" if device == CPU else f"cuda:{device}"


def _name_of(dtype: Any) -> str:
    if isinstance(dtype, str):
        return dtype
    name = dtype.__name__ if isinstance(dtype, type) else getattr(dtype, "name", dtype)
    return str(name).rpartition(".")[2]


def _name_in_numpy(dtype: Any) -> str:
    """Resolves NumPy's other spellings, such as "f4", if the program uses NumPy."""
    try:
        return str(sys.modules["numpy"].dtype(dtype).name)
    except (KeyError, TypeError, ValueError):
        return ""


def look_up_type(dtype: Any) -> int:
    """The code for a name, or for any library's type."""
    code = _CODE_OF_NAME.get(_name_of(dtype)) or _CODE_OF_NAME.get(_name_in_numpy(dtype))
    if code is None:
        raise TypeError(
            f"the type {dtype!r} is not supported; the types are {_native.SUPPORTED_TYPES}"
        )
    return code


def type_code(dtype: Any) -> int:
    """As look_up_type, through the cache that the extension reads too."""
    try:
        return _native.TYPE_CODES[dtype]
    except KeyError:
        code = _native.TYPE_CODES[dtype] = look_up_type(dtype)
        return code
    except TypeError:
        return look_up_type(dtype)


def default_type(op: int, input_type: int, *, has_unsigned_sums: bool = True) -> int:
    if input_type > U64:
        return input_type
    if op & ~SKIP_NAN in (MEAN, NORM):
        return F64
    return U64 if has_unsigned_sums and input_type in (U8, U16, U32, U64) else I64
