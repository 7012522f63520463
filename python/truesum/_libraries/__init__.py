"""One module for each kind of input. None is imported until an input of its kind is seen."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .base import Library

# Our module, and where its library keeps the class of its arrays.
_ARRAY_CLASSES = (
    ("numpy", "numpy", "ndarray"),
    ("numpy", "numpy", "generic"),
    ("torch", "torch", "Tensor"),
    ("cupy", "cupy", "ndarray"),
    ("jax", "jax", "Array"),
    ("dask", "dask.array", "Array"),
)
_library_of_class: dict[type, "Library"] = {}


def _has_buffer(x: Any) -> bool:
    try:
        memoryview(x).release()
    except TypeError:
        return False
    except (ValueError, BufferError):
        pass  # its class has one, and reading it will say what is wrong
    return True


def _kind_of(x: Any) -> str:
    for kind, module, name in _ARRAY_CLASSES:
        if isinstance(x, getattr(sys.modules.get(module), name, ())):
            return kind
    if hasattr(x, "__dlpack__") or _has_buffer(x):
        return "foreign"
    return "numpy" if hasattr(x, "__array__") else "numbers"


def library_named(kind: str) -> "Library":
    folder = "truesum._routes" if kind in ("dask", "numbers") else __name__
    library: Library = importlib.import_module(f"{folder}.{kind}").LIBRARY
    return library


def library_of(x: Any) -> "Library":
    library = _library_of_class.get(type(x))
    if library is None:
        library = _library_of_class[type(x)] = library_named(_kind_of(x))
    return library
