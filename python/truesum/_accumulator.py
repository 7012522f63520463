"""An exact running total."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from sys import modules
from typing import Any, Self, TypeVar, cast

from . import _native
from ._codes import (
    ACCUMULATE,
    AVERAGE,
    CPU,
    DOT,
    MEAN,
    NORM,
    SKIP_NAN,
    STD,
    SUM,
    SUM_SQUARES,
    VAR,
    device_name,
    type_code,
)
from ._libraries import NUMBERS, library_of
from ._machine import parse_device
from ._request import Request, as_correction
from ._routes import numbers
from ._totals import DeviceTotal, HostTotal

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _between_graphs(method: _Function) -> _Function:
    """Keeps torch.compile out of a method, since no graph can hold an accumulator."""

    @functools.wraps(method)
    def call(*arguments: Any, **options: Any) -> Any:
        # The compiler may pass over this frame and still take the method's, so it is not asked.
        if "torch._dynamo" not in modules or not hasattr(modules["torch"], "compiler"):
            return method(*arguments, **options)
        from ._routes.torch_graph_break import call_uncompiled

        return call_uncompiled(method, arguments, options)

    return cast(_Function, call)


def _numbers_or_arrays(x: Any) -> tuple[bool, Iterable[Any]]:
    """Whether x holds Python numbers, as opposed to arrays; and those numbers or arrays."""
    if library_of(x) is not NUMBERS:
        return False, (x,)
    items = numbers.iterate(x)
    first = list(itertools.islice(items, 1))
    are_numbers = any(numbers.is_number(i) or library_of(i) is NUMBERS for i in first)
    return are_numbers, itertools.chain(first, items)


def _pair_up(xs: Iterable[Any], ys: Iterable[Any] | None) -> Iterator[tuple[Any, Any]]:
    for x, y in itertools.zip_longest(xs, ys or ()):
        if ys is not None and (x is None or y is None):
            raise ValueError("x and y must hold the same number of arrays")
        yield x, y


class Accumulator:
    """An exact running total, and the count of its terms. No order or split changes a bit of it.

    By default it lives on the host: it takes arrays on any device, waits for them, and gives
    floats. With device="cuda" or "cuda:1" it lives on that GPU, waits only for `count` and
    `to_bytes`, and gives 0-d arrays of the library that first fed it.
    """

    __module__ = "truesum"  # as pickles name it
    __slots__ = ("__weakref__", "_total")

    @_between_graphs
    def __init__(self, device: Any = None) -> None:
        index = parse_device(device)
        self._total = HostTotal() if index == CPU else DeviceTotal(index)

    def add(self, x: Any, *, where: Any = None, skip_nan: bool = False) -> Self:
        """Adds the elements of a real array, of a list of arrays, or of an iterable of numbers."""
        return self._add(SUM, x, None, where, skip_nan)

    def add_squares(self, x: Any, *, where: Any = None, skip_nan: bool = False) -> Self:
        """As add, with each element squared exactly."""
        return self._add(SUM_SQUARES, x, None, where, skip_nan)

    def add_products(self, x: Any, y: Any, *, where: Any = None, skip_nan: bool = False) -> Self:
        """As add, with the exact products of x and y, which are broadcast together. Their
        types may differ."""
        return self._add(DOT, x, y, where, skip_nan)

    @_between_graphs
    def _add(self, op: int, x: Any, y: Any, where: Any, skip_nan: bool) -> Self:
        are_numbers, xs = _numbers_or_arrays(x)
        ys = None
        if op == DOT:
            y_are_numbers, ys = _numbers_or_arrays(y)
            if y_are_numbers != are_numbers:
                raise TypeError("x and y must both be arrays, or both be iterables of numbers")
        if where is True:
            where = None
        if where is not None and library_of(x) is NUMBERS:
            raise TypeError("where needs a single array, not a list")
        flags = SKIP_NAN if skip_nan else 0
        if are_numbers:
            part = HostTotal()
            part.write(*numbers.totals_of(Request(op, flags, xs, ys)))
            self._total.merge(part)
        else:
            self._total.add(op, flags | ACCUMULATE, _pair_up(xs, ys), where)
        return self

    @_between_graphs
    def __iadd__(self, other: "Accumulator") -> Self:
        if not isinstance(other, Accumulator):
            return NotImplemented
        self._total.merge(other._total)
        return self

    def __add__(self, other: "Accumulator") -> Self:
        """A new accumulator, on the device of the left one."""
        if not isinstance(other, Accumulator):
            return NotImplemented
        return self.__copy__().__iadd__(other)

    @_between_graphs
    def sum(self, dtype: Any = "float64") -> Any:
        """The total, rounded once to a float type."""
        return self._total.round(SUM, type_code(dtype))

    @_between_graphs
    def mean(self, dtype: Any = "float64") -> Any:
        """The total divided by the count, rounded once."""
        return self._total.round(MEAN, type_code(dtype))

    @_between_graphs
    def sqrt(self, dtype: Any = "float64") -> Any:
        """The root of the total, rounded once: after add_squares, the L2 norm."""
        return self._total.round(NORM, type_code(dtype))

    def var(self, squares: "Accumulator", *, correction: int = 0, dtype: Any = "float64") -> float:
        """The variance of the terms, rounded once. `squares` has had add_squares of the same terms.

        As with std and divide, an accumulator on a GPU is read to the host, which waits.
        """
        return self._round_with(squares, VAR, as_correction(correction), dtype)

    def std(self, squares: "Accumulator", *, correction: int = 0, dtype: Any = "float64") -> float:
        """As var, for the standard deviation."""
        return self._round_with(squares, STD, as_correction(correction), dtype)

    def divide(self, denominator: "Accumulator", *, dtype: Any = "float64") -> float:
        """The total over the denominator's, rounded once; NaN if that is 0."""
        return self._round_with(denominator, AVERAGE, 0, dtype)

    @_between_graphs
    def _round_with(self, other: "Accumulator", op: int, correction: int, dtype: Any) -> float:
        first, second = self._total.read(), total_of(other).read()
        return _native.round_pair(first, second, op, correction, type_code(dtype))

    @property
    @_between_graphs
    def count(self) -> int:
        """How many terms have been added."""
        return self._total.read()[_native.ACC_COUNT]

    @_between_graphs
    def to_bytes(self) -> bytes:
        """The saved form. The same terms, in any order or split, give the same bytes."""
        return _native.save(self._total.read())

    @classmethod
    def from_bytes(cls, b: bytes | bytearray | memoryview) -> Self:
        """An accumulator on the host. Damaged or newer-format bytes are a ValueError."""
        loaded = cls()
        loaded._total.write(_native.load(b))
        return loaded

    def __getstate__(self) -> bytes:
        return self.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._total = Accumulator.from_bytes(state)._total

    def __copy__(self) -> Self:
        return type(self)(device_name(self._total.device)).__iadd__(self)

    def __deepcopy__(self, memo: Any) -> Self:
        return self.__copy__()

    def __repr__(self) -> str:
        if self._total.device != CPU:
            return f"<truesum.Accumulator on {device_name(self._total.device)}>"
        return f"<truesum.Accumulator sum={self.sum()!r} count={self.count}>"


def total_of(acc: Accumulator) -> HostTotal | DeviceTotal:
    if not isinstance(acc, Accumulator):
        raise TypeError(f"expected a truesum.Accumulator, not {type(acc).__name__}")
    return acc._total


Accumulators = TypeVar(
    "Accumulators", bound=Accumulator | list[Accumulator] | tuple[Accumulator, ...]
)


def totals_of(acc: Accumulators) -> list[HostTotal | DeviceTotal]:
    return [total_of(each) for each in (acc if isinstance(acc, (list, tuple)) else [acc])]
