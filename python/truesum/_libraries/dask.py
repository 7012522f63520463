"""Dask arrays, which have a route of their own."""

from typing import Any

import dask
import numpy

from .._native import View
from .base import Library, require_version

require_version(dask, "2021.1")


def meta_like(like: Any, ndim: int, dtype: Any) -> Any:
    """The empty array that tells Dask what our blocks are: of like's library, but never masked."""
    block = like._meta
    return numpy.empty_like(getattr(block, "_data", block), dtype, shape=(0,) * ndim)


class Dask(Library):
    def view(self, x: Any) -> View:
        raise TypeError("a Dask array has no memory to read here; compute it first")


LIBRARY = Dask(route="dask")
