"""Where an Accumulator keeps its total: on the host, or on a GPU."""

import array
import contextlib
import itertools
import sys
import threading
from collections.abc import Iterable
from typing import Any

from . import _native
from ._codes import ACCUMULATE, CPU, SUM, TYPES, device_name
from ._cuda import LEGACY_STREAM, DeviceWords, Queue, empty_words, view_of_words
from ._libraries import library_named, library_of
from ._libraries.base import Library
from ._native import View
from ._request import Request
from ._routes import general, in_memory

# An array, and its factor or None.
Pair = tuple[Any, Any]


def _view_of_real(x: Any) -> tuple[Library, View]:
    library = library_of(x)
    view = library.view(x)
    if TYPES[view.type].family == "complex":
        raise TypeError(
            f"an accumulator takes real arrays, not {TYPES[view.type].name}; give the real and "
            "imaginary parts one each"
        )
    return library, view


def _admit(x: Any, queue: Queue) -> View:
    return queue.admit(*_view_of_real(x))


def _carried(words: Any) -> "array.array[int]":
    """A checked copy, with the carries between its words propagated."""
    result = empty_words()
    _native.merge(result, words)
    return result


class HostTotal:
    device = CPU

    def __init__(self) -> None:
        self._words = empty_words()

    def read(self) -> "array.array[int]":
        return self._words[:]

    def write(self, words: Any) -> None:
        self._words = _carried(words)

    def merge(self, other: "HostTotal | DeviceTotal") -> None:
        _native.merge(self._words, other.read())

    def add(self, op: int, flags: int, pairs: Iterable[Pair], where: Any) -> None:
        """Sums into a scratch total first, so that a failure or Ctrl-C changes nothing."""
        part = empty_words()
        out = view_of_words(_native.view_of(part))
        on_gpus: dict[int, list[Pair]] = {}
        requests = (Request(op, flags, x, y, where=where) for x, y in pairs)
        for request in itertools.chain.from_iterable(map(in_memory, requests)):
            x, y = request.x, request.y
            library, view = _view_of_real(x)
            if view.device != CPU and where is None:
                on_gpus.setdefault(view.device, []).append((x, y))
                continue
            with Queue(library, view) as queue:
                factor = None if y is None else _admit(y, queue)
                general.run(request, queue, out, view, factor)
        for device, members in on_gpus.items():
            with Queue(library_of(members[0][0]), device) as queue:
                xs = [_admit(x, queue) for x, _ in members]
                ys = [_admit(y, queue) for _, y in members if y is not None]
                _native.reduce_list(op, flags, out, queue.stream, xs, ys or None)
        _native.merge(self._words, part)

    def round(self, op: int, element_type: int) -> Any:
        return _native.round_total(self._words, op, element_type)


def _capturing_stream(device: int) -> int | None:
    """The current stream of PyTorch or CuPy, if it is capturing a graph."""
    torch = sys.modules.get("torch")
    in_use = {"torch": torch and torch.cuda.is_initialized(), "cupy": "cupy" in sys.modules}
    for name in filter(in_use.get, in_use):
        with contextlib.suppress(ImportError):  # it is too old, so its arrays cannot come here
            stream = library_named(name).stream(device)
            if _native.is_capturing(device, stream):
                return stream
    return None


class DeviceTotal:
    # Each use waits for the last one's event, launches, and records its own, and no other thread
    # may come between. All totals share the lock, so that a merge of two cannot deadlock.
    _lock = threading.RLock()

    def __init__(self, device: int) -> None:
        self.device = device
        self._words = DeviceWords(device, zeroed=True)
        # Results are arrays of the library that first fed it. This holds that library and a `like`.
        self._feeder: tuple[Library, Any] | None = None
        # If a graph is being captured, clearing becomes part of it, so each replay starts from 0.
        if (stream := _capturing_stream(device)) is not None:
            self._run(stream, _native.clear_words, device, stream, self._words.address)

    def _run(self, stream: int, function: Any, *arguments: Any) -> None:
        with self._lock:
            self._words.run(stream, function, *arguments)

    def _stream(self) -> int:
        if self._feeder:
            return self._feeder[0].stream(self.device)
        return _capturing_stream(self.device) or LEGACY_STREAM

    def read(self) -> "array.array[int]":
        stream = self._stream()
        self._words.wait(stream)  # so that the lock is not held for long
        with self._lock:
            return _carried(self._words.download(stream))

    def write(self, words: Any) -> None:
        with self._lock:
            self._words.upload(self._stream(), _carried(words))

    def copy_to(self, out: View, stream: int) -> None:
        self._run(stream, _native.reduce, SUM, 0, out, stream, self._words.view)

    def copy_from(self, source: View, stream: int, library: Library, like: Any) -> None:
        """The source may be a plain sum of accumulators' words, as an all-reduce leaves."""
        self._run(stream, _native.reduce, SUM, 0, self._words.view, stream, source)
        self._feeder = self._feeder or (library, library.stand_in(like))

    def merge(self, other: "HostTotal | DeviceTotal") -> None:
        feeder = self._feeder or (other._feeder if isinstance(other, DeviceTotal) else None)
        if other.device == self.device:
            self._feeder = feeder
        stream = self._stream()
        with self._lock:
            if isinstance(other, DeviceTotal) and other.device == self.device:
                source = other._words
            else:
                source = DeviceWords(self.device)
                source.upload(stream, other.read())
            if source is self._words:  # the library takes no input that overlaps its output
                source = DeviceWords(self.device)
                source.run(stream, self.copy_to, source.view, stream)
            add = (_native.reduce, SUM, ACCUMULATE, self._words.view, stream, source.view)
            source.run(stream, self._words.run, stream, *add)

    def _admit_here(self, x: Any, queue: Queue) -> View:
        library, view = _view_of_real(x)
        if view.device != self.device:
            raise ValueError(
                f"the array is on {device_name(view.device)} but the accumulator is on "
                f"{device_name(self.device)}; move the array, or use an accumulator on the host"
            )
        if library.needs_gradient(x):
            raise RuntimeError(
                "an accumulator carries no gradient; detach the tensor, or use torch.no_grad()"
            )
        return queue.admit(library, view)

    def add(self, op: int, flags: int, pairs: Iterable[Pair], where: Any) -> None:
        members = list(pairs)
        if not members:
            return
        first = members[0][0]
        library, out = library_of(first), self._words.view
        with Queue(library, self.device) as queue:
            stream = queue.stream
            xs = [self._admit_here(x, queue) for x, _ in members]
            ys = [self._admit_here(y, queue) for _, y in members if y is not None]
            if len(xs) == 1:
                request = Request(op, flags, first, where=where)
                self._run(stream, general.run, request, queue, out, xs[0], ys[0] if ys else None)
            else:
                self._run(stream, _native.reduce_list, op, flags, out, stream, xs, ys or None)
        self._feeder = self._feeder or (library, library.stand_in(first))

    def round(self, op: int, element_type: int) -> Any:
        if self._feeder is None:
            return _native.round_total(self.read(), op, element_type)
        library, like = self._feeder
        with Queue(library, self.device) as queue:
            result, out = general.new_result(library, (), element_type, like, queue)
            self._run(queue.stream, _native.reduce, op, 0, out, queue.stream, self._words.view)
        return library.deliver(result, like, queue.device, queue.stream)
