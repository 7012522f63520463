"""Dask arrays, which have a route of their own."""

from typing import Any

import dask

from .._native import View
from .base import Library, require_version

require_version(dask, "2021.1")


class Dask(Library):
    def view(self, x: Any) -> View:
        raise TypeError("a Dask array has no memory to read here; compute it first")


LIBRARY = Dask(route="dask")
