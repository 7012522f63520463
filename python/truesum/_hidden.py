"""Combines `where` with the masks of NumPy's masked arrays, since the C library takes one mask."""

import functools
from typing import Any

import numpy

from ._codes import NEGATED
from ._libraries.numpy import LIBRARY
from ._native import View
from ._request import lay_along


def as_array(where: Any) -> Any:
    """`where` is True, or any library's array of bools on the CPU."""
    array = numpy.asarray(where)
    # If it has only DLPack, NumPy takes it for an object.
    return array if array.dtype == bool else numpy.from_dlpack(where)


def view_of_mask(hidden: list[Any], where: Any, along: tuple[int, int] | None = None) -> View:
    """`where` chooses terms, unless it is None, and each of the others hides some. Beside a vector
    of keys, a vector lies `along` an axis of so many."""
    masks = hidden if where is None else [*hidden, as_array(where)]
    if along is not None:
        masks = [lay_along(mask, *along) for mask in masks]
    if not hidden:
        return LIBRARY.view(masks[0])
    if where is not None:
        masks = [*masks[:-1], numpy.logical_not(masks[-1])]
    return LIBRARY.view(functools.reduce(numpy.logical_or, masks)).toggle(NEGATED)
