"""How to read and make each library's arrays. None is imported until one of its arrays is seen."""

import importlib
import sys
from typing import Any

from .._sources import opener_of
from .base import Library

# For lists and other iterables, which have no memory to read.
NUMBERS = Library(route="numbers")

# Our module, and where its library keeps the class of its arrays.
_ARRAY_CLASSES = (
    ("numpy", "numpy", "ndarray"),
    ("numpy", "numpy", "generic"),
    ("torch", "torch", "Tensor"),
    ("cupy", "cupy", "ndarray"),
    ("jax", "jax", "Array"),
    ("dask", "dask.array", "Array"),
)
_library_of_class: dict[type, Library] = {}


def _has_buffer(x: Any) -> bool:
    try:
        memoryview(x).release()
    except TypeError:
        return False
    except (ValueError, BufferError):
        pass  # its class has one, and reading it will say what is wrong
    return True


def library_named(name: str) -> Library:
    library: Library = importlib.import_module(f"{__name__}.{name}").LIBRARY
    return library


def _find_library(x: Any) -> Library:
    for name, module, array_class in _ARRAY_CLASSES:
        if isinstance(x, getattr(sys.modules.get(module), array_class, ())):
            return library_named(name)
    if hasattr(x, "__dlpack__") or _has_buffer(x):
        return library_named("foreign")
    return library_named("numpy") if hasattr(x, "__array__") or opener_of(x) else NUMBERS


def library_of(x: Any) -> Library:
    library = _library_of_class.get(type(x))
    if library is None:
        library = _library_of_class[type(x)] = _find_library(x)
    return library
