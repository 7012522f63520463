"""Ordering our GPU work with other libraries', and device memory for accumulators."""

import array
import functools
from collections import defaultdict, deque
from typing import TYPE_CHECKING, Any, ClassVar, Self

from . import _native
from ._codes import ACC, CPU
from ._native import View

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ._libraries.base import Library

LEGACY_STREAM = 0


def empty_words() -> "array.array[int]":
    """An accumulator on the host."""
    return array.array("q", bytes(8 * _native.ACC_WORDS))


def view_of_words(words: View) -> View:
    """Rows of int64 words, seen as accumulators."""
    return words.retype(ACC)


def order_streams(device: int, *, first: int, then: int) -> None:
    """Makes what is queued on `then` from now on follow what has been queued on `first`."""
    event = _native.create_event(device)
    try:
        _native.record_event(device, first, event)
        _native.follow_event(device, then, event)
    finally:
        _native.destroy_event(device, LEGACY_STREAM, event)


@functools.cache
def _releaser() -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(1, "truesum-release")


def _release_after(device: int, event: int, views: list[View]) -> None:
    _native.await_event(device, LEGACY_STREAM, event)
    _native.destroy_event(device, LEGACY_STREAM, event)
    views.clear()


def _hold_until_done(device: int, stream: int, views: list[View]) -> None:
    event = _native.create_event(device, stream, True)
    _native.record_event(device, stream, event)
    try:
        _releaser().submit(_release_after, device, event, views)
    except RuntimeError:  # the interpreter is shutting down
        _release_after(device, event, views)


class Queue:
    """Where one call's work goes: the current stream of its first array's library.

    As a context manager, it orders that work before and after the work of any other library whose
    arrays it admits, and holds lent memory until the work is done.
    """

    __slots__ = ("_lent", "_library", "_other_streams", "device", "stream")

    def __init__(self, library: "Library", first: View | int) -> None:
        """`first` is the first array, which is admitted, or else a device."""
        self.device = first if isinstance(first, int) else first.device
        self.stream = LEGACY_STREAM if self.device == CPU else library.stream(self.device)
        self._library = library
        self._other_streams: list[int] = []
        self._lent: list[View] = []
        if not isinstance(first, int):
            self.admit(library, first)

    def admit(self, library: "Library", view: View) -> View:
        if self.device == CPU or view.device != self.device:
            return view
        if library.lends_memory:
            self._lent.append(view)
        if library is not self._library:
            stream = library.stream(self.device)
            if stream != self.stream:
                order_streams(self.device, first=stream, then=self.stream)
                if stream not in self._other_streams:
                    self._other_streams.append(stream)
        return view

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for stream in self._other_streams:
            order_streams(self.device, first=self.stream, then=stream)
        if self._lent:
            _hold_until_done(self.device, self.stream, self._lent)


@functools.cache
def _private_stream(device: int, context: int) -> int:
    return _native.create_stream(device)


class DeviceWords:
    """Room for one accumulator in GPU memory. Its uses run in order, on any streams.

    Freeing GPU memory waits for the whole device, so it is kept for the next accumulator instead.
    """

    # Pairs of an address and the event of its last use. Both belong to one CUDA context, and die
    # with it, so the key is its id, which is never reused.
    _spare: ClassVar[dict[int, deque[tuple[int, int]]]] = defaultdict(deque)

    def __init__(self, device: int, *, zeroed: bool = False) -> None:
        self._is_reusable = False
        self._awaits_zeroing = zeroed  # at the first use, so that the host need not wait
        self.device = device
        self._context = _native.context_id(device)
        self.address, self._last_use = self._take(device)
        self.view = _native.view_at(None, self.address, ACC, (), (), device)
        self._is_reusable = True

    def _take(self, device: int) -> tuple[int, int]:
        spare = self._spare[self._context]
        try:
            address, event = spare.popleft()
        except IndexError:
            pass
        else:
            if _native.event_is_done(device, LEGACY_STREAM, event):
                return address, event
            spare.append((address, event))
        return _native.allocate_words(device), _native.create_event(device)

    def __del__(self) -> None:
        if self._is_reusable:
            self._spare[self._context].append((self.address, self._last_use))

    def _zero(self, stream: int) -> None:
        _native.clear_words(self.device, stream, self.address)
        self._awaits_zeroing = False

    def run(self, stream: int, function: Any, *arguments: Any) -> None:
        """Calls a function that queues work with these words on the stream."""
        if _native.is_capturing(self.device, stream):
            self._is_reusable = False  # the graph may outlive this object
            if self._awaits_zeroing:  # once, and not at each replay
                private = _private_stream(self.device, self._context)
                self._zero(private)
                _native.await_stream(self.device, private)
            function(*arguments)
            return
        _native.follow_event(self.device, stream, self._last_use)
        try:
            if self._awaits_zeroing:
                self._zero(stream)
            function(*arguments)
        finally:
            _native.record_event(self.device, stream, self._last_use)

    def wait(self, stream: int) -> None:
        if not _native.is_capturing(self.device, stream):
            _native.await_event(self.device, stream, self._last_use)
            _native.await_stream(self.device, stream)

    def _copy(self, function: Any, stream: int, words: "array.array[int]") -> None:
        if _native.is_capturing(self.device, stream):
            raise RuntimeError(
                "a total cannot move between the host and the GPU while a CUDA graph is captured"
            )
        self.run(stream, function, self.device, stream, self.address, words.buffer_info()[0])

    def upload(self, stream: int, words: "array.array[int]") -> None:
        self._copy(_native.upload_words, stream, words)

    def download(self, stream: int) -> "array.array[int]":
        words = empty_words()
        self._copy(_native.download_words, stream, words)
        return words
