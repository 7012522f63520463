"""The ways in which a call is carried out. Each module has a function reduce(request)."""

import functools
import importlib
import sys
from collections.abc import Iterable
from typing import Any

from .._libraries import library_of
from .._request import Request
from .._sources import open_sources, opener_of
from .._sources.base import Source


@functools.cache
def _route(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")


def _sources_of(request: Request) -> dict[str, Source]:
    """Blocks are NumPy's, so beside an x of another library a source is converted whole."""
    if library_of(request.x).takes_blocks or opener_of(request.x):
        return open_sources(request)
    return {}


def _needs_xla(request: Request) -> bool:
    r = request
    operands = (r.x, r.y, r.where, r.offsets, r.keys, r.start)
    return any(library_of(array).needs_xla(array) for array in operands if array is not None)


def reduce(request: Request) -> Any:
    if "jax" in sys.modules and _needs_xla(request):
        return _route("jax").reduce(request)
    if sources := _sources_of(request):
        return _route("blocks").reduce(request, sources)
    return _route(library_of(request.x).route).reduce(request)


def in_memory(request: Request) -> Iterable[Request]:
    """Requests whose operands can be viewed, and which together have the terms of this one."""
    if sources := _sources_of(request):
        pieces: Iterable[Request] = _route("blocks").pieces(request, sources)
        return pieces
    return (request,)
