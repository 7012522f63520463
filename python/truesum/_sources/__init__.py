"""Data that comes in blocks: Arrow's columns, and arrays on disk. No library is imported here."""

import sys
from collections.abc import Callable
from typing import Any

from .. import _native
from .._codes import BOOL
from .._request import Request
from .base import Source

Opener = Callable[[Any], Source | None]

# What Arrow's formats stand for, by their first letter, with what to do about it.
_ADVICE = {
    "d": "decimals, which have no binary value; cast them to integers or floats",
    "t": "dates or times; cast them to integers in the unit that you want",
    "_": "one of polars' own types, such as Int128; cast it to 64 bits or to floats",
    "+": "nested values; pass each field alone, or flatten it",
}


def _import_column(x: Any) -> _native.Column | str:
    export = x.__arrow_c_array__ if hasattr(x, "__arrow_c_array__") else x.__arrow_c_stream__
    return _native.import_column(export())


def _open_arrow(x: Any) -> Source | None:
    if len(getattr(x, "shape", ())) > 1:
        return None  # a table, which converts itself to a matrix
    column = _import_column(x)
    if isinstance(column, str):
        if column.startswith(("+s", "+w")) and hasattr(x, "__array__"):
            return None  # so may structs, and lists of one length
        if column == "extension" and hasattr(x, "__dlpack__"):
            return None  # pyarrow exports an array of tensors that way, and refuses the others
        kind = _ADVICE.get(column[:1], "no plain numbers; cast it to bools, integers or floats")
        raise TypeError(f"the {type(x).__name__} (Arrow format {column!r}) holds {kind}")
    is_plain = not column.may_have_nulls and column.type != BOOL
    if is_plain and hasattr(x, "__dlpack__") and column.length and column.address(0, column.length):
        return None  # which needs no NumPy
    from .columns import ArrowColumn

    return ArrowColumn(column)


def _open_pandas(x: Any) -> Source | None:
    pandas = sys.modules["pandas"]
    if not isinstance(x.dtype, pandas.api.extensions.ExtensionDtype):
        return None
    array, kinds = getattr(x, "array", x), pandas.arrays
    if isinstance(array, (kinds.IntegerArray, kinds.FloatingArray, kinds.BooleanArray)):
        from .columns import NullableColumn

        return NullableColumn(array)
    if getattr(kinds, "ArrowExtensionArray", None) in type(array).__mro__:
        return _open_arrow(array.__arrow_array__())
    return None


def _open_xarray(x: Any) -> Source | None:
    variable = getattr(x, "variable", x)
    if variable._in_memory or variable.chunks is not None:
        return None
    from .stored import LazyVariable

    return LazyVariable(variable)


def _open_stored(x: Any) -> Source:
    from .stored import Stored

    return Stored(x)


def _open_netcdf(x: Any) -> Source:
    from .stored import NetCDFVariable

    return NetCDFVariable(x)


# A class's module and name, and what opens its objects. The first that fits counts.
_CLASSES: tuple[tuple[str, str, Opener | None], ...] = (
    ("pandas", "Series", _open_pandas),
    ("pandas", "Index", _open_pandas),
    ("pandas.api.extensions", "ExtensionArray", _open_pandas),
    ("pyarrow", "RecordBatchReader", None),  # an iterable of tables
    ("xarray", "DataArray", _open_xarray),
    ("xarray", "Variable", _open_xarray),
    ("netCDF4", "Variable", _open_netcdf),
    ("h5netcdf", "Variable", _open_stored),
    ("h5py", "Dataset", _open_stored),
    ("zarr", "Array", _open_stored),
)
_opener_of_class: dict[type, Opener | None] = {}


def _find_opener(kind: type) -> Opener | None:
    for module, name, opener in _CLASSES:
        if getattr(sys.modules.get(module), name, None) in kind.__mro__:
            return opener
    is_arrow = hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__")
    return _open_arrow if is_arrow else None


def opener_of(x: Any) -> Opener | None:
    """None if no object of x's class is a source."""
    if type(x) not in _opener_of_class:
        _opener_of_class[type(x)] = _find_opener(type(x))
    return _opener_of_class[type(x)]


def open_sources(request: Request) -> dict[str, Source]:
    """By their fields. A stream may be read only once, so no object is opened twice."""
    opened: dict[int, Source | None] = {}
    sources = {}
    for name in ("x", "y", "where", "keys", "offsets", "start", "out"):
        array = getattr(request, name)
        if array is not None and (opener := opener_of(array)):
            if id(array) not in opened:
                opened[id(array)] = opener(array)
            if source := opened[id(array)]:
                sources[name] = source
    return sources
