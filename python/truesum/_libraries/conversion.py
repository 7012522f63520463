"""Objects that give their values through __array__, such as tables.

A table puts all its columns into one NumPy type, and a column with gaps becomes floats. Either can
round in silence, so each type that the object declares must be known to survive.
"""

import contextlib
import inspect
import operator
from typing import Any

import numpy

from .._codes import INTEGERS, TYPES, name_of, type_code

# The types that hold plain numbers: by our names, and by Arrow's, pandas' and polars'.
_PLAIN_TYPES = {row.name: row.name for row in TYPES.values()} | {
    "boolean": "bool",
    "halffloat": "float16",
    "float": "float32",
    "double": "float64",
}
# Where a categorical, sparse or nested type keeps the type of its values. Arrow's dictionaries are
# not among them, since their conversion turns a null into some other entry.
_INNER_TYPES = ("categories.dtype", "pyarrow_dtype", "subtype", "inner")


def _declared_types(x: Any) -> list[Any]:
    """One for each column, or one for all. With none, an object's array is all there is of it."""

    def has(name: str) -> bool:  # hasattr would also find a pandas column of that name
        return inspect.getattr_static(x, name, None) is not None

    if has("dtype"):
        return [x.dtype]
    if has("dtypes"):
        return list(x.dtypes)
    if has("schema"):
        return list(getattr(x.schema, "types", [x.schema]))
    return [x.type] if has("type") else []


def _plain_type(declared: Any) -> str | None:
    for path in _INNER_TYPES:
        with contextlib.suppress(AttributeError):
            return _plain_type(operator.attrgetter(path)(declared))
    return _PLAIN_TYPES.get(name_of(declared).lower())


def _survives(declared: Any, values: Any) -> bool:
    source = _plain_type(declared)
    if source is None:
        return False
    if type_code(source) in INTEGERS and values.dtype.kind in "fc":
        # An integer that was rounded came out no smaller than 2**bits.
        bits = numpy.finfo(values.dtype).nmant + 1
        return 8 * numpy.dtype(source).itemsize <= bits or not (abs(values) >= 2.0**bits).any()
    return bool(numpy.can_cast(source, values.dtype))


def converted(x: Any) -> Any:
    """The array that __array__ gives, if it is known to hold the same values."""
    array = numpy.asanyarray(x)
    type_code(array.dtype)
    if numpy.ma.is_masked(array):  # as from a netCDF variable
        raise TypeError(f"the {type(x).__name__} has masked elements; pass numpy.asanyarray of it")
    array = numpy.asarray(array)
    if hasattr(type(x), "dtype") and x.dtype is array.dtype:  # nothing was converted
        return array
    types = _declared_types(x)
    columns = array.T if array.shape[1:] == (len(types),) else [array] * len(types)
    for declared, values in zip(types, columns, strict=True):
        if not _survives(declared, values):
            raise TypeError(
                f"the {type(x).__name__} holds {declared}, which its conversion to {array.dtype} "
                "may round; pass each column alone, and beside another library's array, without "
                "its missing values"
            )
    return array
