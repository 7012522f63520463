"""The ways in which a call is carried out. Each module has a function reduce(request)."""

import functools
import importlib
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


def reduce(request: Request) -> Any:
    if sources := _sources_of(request):
        return _route("blocks").reduce(request, sources)
    return _route(library_of(request.x).route).reduce(request)


def in_memory(request: Request) -> Iterable[Request]:
    """Requests whose operands can be viewed, and which together have the terms of this one."""
    if sources := _sources_of(request):
        pieces: Iterable[Request] = _route("blocks").pieces(request, sources)
        return pieces
    return (request,)
