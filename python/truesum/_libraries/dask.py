"""Dask arrays, which have a route of their own."""

from typing import Any

from .._native import View
from .base import Library


class Dask(Library):
    def view(self, x: Any) -> View:
        raise TypeError("a Dask array has no memory to read here; compute it first")


LIBRARY = Dask(route="dask")
