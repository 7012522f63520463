"""The well-known inexact designs of a float32 sum on a GPU, to compare with the exact one."""

import itertools
from typing import Any

from . import _native
from ._codes import CPU, F32, TYPES
from ._cuda import Queue
from ._libraries import library_of
from ._routes.general import new_result

__all__ = ["METHODS", "sum"]

METHODS: tuple[str, ...] = tuple(
    filter(None, itertools.takewhile(bool, map(_native.classic_method, itertools.count())))
)


def sum(x: Any, method: str) -> Any:
    """The rounded-as-it-goes sum of a contiguous float32 GPU array, by one of METHODS."""
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}; the methods are {', '.join(METHODS)}")
    library = library_of(x)
    view = library.view(x)
    if view.device == CPU:
        raise ValueError("a classic method needs a GPU, but x is on the cpu; move it to one")
    if view.type != F32:
        raise TypeError(f"a classic method takes float32, not {TYPES[view.type].name}")
    if library.needs_gradient(x):
        raise RuntimeError("a classic method has no gradient; detach x, or use truesum.sum")
    with Queue(library, view) as queue:
        result, out = new_result(library, (), F32, x, queue)
        _native.classic_sum(method, out, queue.stream, view)
    return library.deliver(result, x, queue.device, queue.stream)
