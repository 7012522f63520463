"""The numbers that truesum.h gives to operations, types and flags, and what is known of each."""

import sys
from typing import Any, NamedTuple

from . import _native

SUM, MEAN, DOT, SUM_SQUARES, NORM = 1, 2, 3, 4, 5
VAR, STD, AVERAGE, NORM_L1 = 6, 7, 8, 9
CUMSUM = -1  # Python's own code, for a call of truesum_scan
BOOL, I64, U64, F16, BF16, F32, F64, C64, C128, ACC = 1, 8, 9, 10, 11, 12, 13, 14, 15, 16
# The flags of a call, and those of a view.
SKIP_NAN, ACCUMULATE = 1, 2
BYTE_SWAPPED, NEGATED, CONJUGATED = 1, 2, 4

# A device is this, or the index of a GPU.
CPU = -1


class Operation(NamedTuple):
    finish: int  # the operation that gives its result from accumulators of its terms
    is_fractional: bool = False  # integers give a float
    is_real: bool = False  # complex numbers give a real one


OPERATIONS = {
    SUM: Operation(finish=SUM),
    MEAN: Operation(finish=MEAN, is_fractional=True),
    DOT: Operation(finish=SUM),
    SUM_SQUARES: Operation(finish=SUM, is_real=True),
    NORM: Operation(finish=NORM, is_fractional=True, is_real=True),
    VAR: Operation(finish=VAR, is_fractional=True, is_real=True),
    STD: Operation(finish=STD, is_fractional=True, is_real=True),
    AVERAGE: Operation(finish=AVERAGE, is_fractional=True),
    NORM_L1: Operation(finish=SUM, is_fractional=True, is_real=True),
    CUMSUM: Operation(finish=SUM),
}


class ElementType(NamedTuple):
    name: str
    size: int  # in bytes
    family: str  # "unsigned" (which includes bool), "signed", "float" or "complex"
    part: int  # the type of a complex number's real and imaginary parts


TYPES = {code: ElementType(*row) for code, row in _native.TYPES.items()}
INTEGERS = [code for code, row in TYPES.items() if row.family in ("signed", "unsigned")]
_CODE_OF_NAME = {row.name: code for code, row in TYPES.items()} | {
    "half": F16,
    "single": F32,
    "double": F64,
    "float": F64,
    "int": I64,
    "complex": C128,
}


def device_name(device: int) -> str:
    return "cpu" if device == CPU else f"cuda:{device}"


def name_of(dtype: Any) -> str:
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
    code = _CODE_OF_NAME.get(name_of(dtype)) or _CODE_OF_NAME.get(_name_in_numpy(dtype))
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
