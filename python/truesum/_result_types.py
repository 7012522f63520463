"""The type of a result, when the caller names none."""

from ._codes import BOOL, C64, C128, F32, F64, I64, INTEGERS, OPERATIONS, TYPES, U64


def _integer_type(op: int, types: list[int], has_unsigned_sums: bool) -> int:
    if OPERATIONS[op].is_fractional:
        return F64
    families = [TYPES[code].family for code in types if code != BOOL]
    is_unsigned = len(families) > 0 and "signed" not in families
    return U64 if is_unsigned and has_unsigned_sums else I64


def _wider(a: int, b: int) -> int:
    """Of two real floats. float16 and bfloat16 each have values that the other lacks."""
    return a if a == b else F64 if F64 in (a, b) else F32


def default_type(op: int, x: int, y: int | None = None, has_unsigned_sums: bool = True) -> int:
    """x and y are the operands' types. An integer beside a float has no say."""
    types = [x] if y is None else [x, y]
    floats = [code for code in types if code not in INTEGERS]
    if not floats:
        return _integer_type(op, types, has_unsigned_sums)
    first, last = TYPES[floats[0]], TYPES[floats[-1]]
    part = _wider(first.part, last.part)
    if OPERATIONS[op].is_real or "complex" not in (first.family, last.family):
        return part
    return C128 if part == F64 else C64
