"""Lists and other iterables of Python numbers."""

import array
import itertools
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .. import _native
from .._codes import AVERAGE, CPU, CUMSUM, F64, INTEGERS, OPERATIONS, SKIP_NAN, TYPES, type_code
from .._request import Request, normalize_axes
from .general import count_groups, int_of_key, refuse_hidden


def is_number(item: Any) -> bool:
    return isinstance(item, (float, int, getattr(sys.modules.get("numpy"), "generic", ())))


def to_float_or_int(item: Any) -> float | int:
    """Takes only what converts with no loss: NumPy's real scalars."""
    if not is_number(item) or TYPES[code := type_code(item.dtype)].family == "complex":
        raise TypeError(
            f"an iterable must hold floats and ints, not {type(item).__name__}; convert each "
            "item, or make one array of them"
        )
    if code in INTEGERS:
        return int(item)
    return _native.widen_bits(int.from_bytes(item.tobytes(), "little"), code)


def iterate(values: Any) -> Iterator[Any]:
    if isinstance(values, Mapping):
        raise TypeError(f"a {type(values).__name__} would give its keys; pass its values()")
    if isinstance(values, (float, int)):
        return iter((values,))
    try:
        if not isinstance(values, str):
            iterator: Iterator[Any] = iter(values)
            return iterator
    except TypeError:
        pass
    raise TypeError(
        f"expected an array or an iterable of numbers, not {type(values).__name__}; the types of "
        f"arrays are {_native.SUPPORTED_TYPES}"
    )


def totals_of(request: Request) -> tuple[bytes, ...]:
    """The words of the accumulator that holds the request's terms; a ratio has two."""
    xs, ys = iterate(request.x), None
    if request.op == AVERAGE and is_number(request.y):
        xs, others = itertools.tee(xs)
        ys = iterate(request.y for _ in others)
    elif request.y is not None:
        ys = iterate(request.y)
    skip_nan = bool(request.flags & SKIP_NAN)
    return _native.totals_of_numbers(request.op, xs, ys, skip_nan, to_float_or_int)


def _rounded(request: Request, element_type: int) -> float:
    first, *others = totals_of(request)
    finish = OPERATIONS[request.op].finish
    if others:
        return _native.round_pair(first, others[0], finish, request.correction, element_type)
    return _native.round_total(first, finish, element_type)


def _prefixes(request: Request, element_type: int) -> list[float]:
    """A wide int goes in as several doubles, and only the prefix at the last of them is kept."""
    terms, ends = array.array("d"), array.array("q")
    for item in iterate(request.x):
        if type(item) is float:
            terms.append(item)
        else:
            terms.frombytes(_native.split_number(item, to_float_or_int))
        ends.append(len(terms) - 1)
    sums = array.array("d" if element_type == F64 else "Q", bytes(8 * len(terms)))
    out = _native.view_at(sums, sums.buffer_info()[0], element_type, (len(sums),), (8,), CPU)
    _native.reduce(CUMSUM, request.flags, out, 0, _native.view_of(terms))
    if element_type == F64:
        return [sums[end] for end in ends]
    return [_native.widen_bits(int(sums[end]), element_type) for end in ends]


def _reduce_groups(request: Request, element_type: int) -> list[Any]:
    """Sorts the numbers into a list for each group."""
    start = request.start
    if not (start is None or isinstance(start, (list, tuple))):
        raise TypeError(f"target is a {type(start).__name__}, so x must be an array; make it one")
    refuse_hidden(request.keys, "keys")
    xs, keys = list(iterate(request.x)), [int_of_key(key) for key in iterate(request.keys)]
    if len(keys) != len(xs):
        raise ValueError(f"there are {len(keys)} keys, but x has length {len(xs)}")
    groups = request.groups if start is None else len(start)
    if groups is None:
        groups = count_groups(max(keys, default=-1))
    if groups < 0:
        raise ValueError(f"num_groups must not be negative, but is {groups}")
    members: dict[int, list[Any]] = {}
    for position, (key, value) in enumerate(zip(keys, xs, strict=True)):
        if not 0 <= key < groups:
            raise ValueError(
                f"the key at position {position} is {key}, but there are {groups} groups"
            )
        members.setdefault(key, [] if start is None else [start[key]]).append(value)
    empty = _rounded(request._replace(x=()), element_type)
    results = [empty] * groups if start is None else list(start)
    for key, terms in members.items():
        results[key] = _rounded(request._replace(x=terms), element_type)
    return results


def reduce(request: Request) -> Any:
    needs_array = (
        request.keepdims
        or request.out is not None
        or request.offsets is not None
        or not (request.where is None or request.where is True)
        or normalize_axes(request.axis, 1) != (0,)
    )
    if needs_array:
        raise TypeError(
            f"a {type(request.x).__name__} takes no axes, keepdims, out, where or segments; "
            "make it an array"
        )
    if len(getattr(request.y, "shape", ())) > 1:  # iterating a table gives its columns' labels
        name = "weights" if request.op == AVERAGE else "y"
        raise ValueError(f"x is a vector, but {name} has shape {request.y.shape}; make x an array")
    element_type = F64 if request.dtype is None else type_code(request.dtype)
    if TYPES[element_type].family != "float":
        raise TypeError("an iterable gives a float, so dtype must be a float type")
    if request.op == CUMSUM:
        return _prefixes(request, element_type)
    return (_rounded if request.keys is None else _reduce_groups)(request, element_type)
