"""Weights that are given as Python numbers."""

from typing import Any

from ._codes import F64, I64
from ._libraries.base import Library
from ._routes.numbers import to_float_or_int

SEQUENCES = (list, tuple, range)


def _flattened(weights: Any) -> list[float | int]:
    if isinstance(weights, SEQUENCES):
        return [number for item in weights for number in _flattened(item)]
    return [weights if isinstance(weights, (float, int)) else to_float_or_int(weights)]


def weights_as_array(weights: Any, library: Library, like: Any) -> Any:
    """int64 if all of them fit, and else float64. A library would round a wide int in silence."""
    numbers = _flattened(weights)
    ints = [number for number in numbers if isinstance(number, int)]
    if len(ints) == len(numbers) and all(-(2**63) <= number < 2**63 for number in ints):
        return library.from_list(weights, I64, like)
    for number in ints:
        if float(number) != number:
            raise ValueError(
                f"the weights need float64, which would round {number}; pass an array of them"
            )
    return library.from_list(weights, F64, like)
