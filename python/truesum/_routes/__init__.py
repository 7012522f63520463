"""The ways in which a call is carried out. Each module has a function reduce(request)."""

import importlib
from typing import Any

from .._libraries import library_of
from .._request import Request

_loaded: dict[str, Any] = {}


def reduce(request: Request) -> Any:
    name = library_of(request.x).route
    if name not in _loaded:
        _loaded[name] = importlib.import_module(f"{__name__}.{name}")
    return _loaded[name].reduce(request)
