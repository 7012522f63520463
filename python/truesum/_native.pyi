"""The extension. Operations, flags, types and devices are numbered as in _codes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, final

VERSION: str
SUPPORTED_TYPES: str
NO_MEMORY: str
ACC_WORDS: int
ACC_COUNT: int
NO_DOUBLES: int
TYPES: dict[int, tuple[str, int, str, int]]
TYPE_CODES: dict[Any, int]
XLA_CPU_HANDLER: object  # capsules, for JAX to register
XLA_CUDA_HANDLER: object

class AxisError(ValueError, IndexError): ...

# ---- Views

@final
class View:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def type(self) -> int: ...
    @property
    def device(self) -> int: ...
    def retype(self, element_type: int, /) -> Self:
        """In place. To become accumulators, a view loses its last axis, of int64 words."""
    def toggle(self, flags: int, /) -> Self:
        """In place."""

def view_of(source: Any, /) -> View:
    """Of a DLPack capsule, a buffer, or a tensor once register_tensors has returned True."""

def register_tensors(tensor_type: Any, exchange_api: Any, /) -> bool:
    """Whether tensors can be read directly."""

def view_at(
    owner: object,
    address: int,
    element_type: int,
    shape: tuple[int, ...],
    byte_strides: tuple[int, ...],
    device: int,
    /,
) -> View: ...

# ---- Arrow

@final
class Column:
    @property
    def type(self) -> int: ...
    @property
    def length(self) -> int: ...
    @property
    def may_have_nulls(self) -> bool: ...
    def block_end(self, start: int, /) -> int:
        """How far to read from `start`, so that large chunks stay in place and memory is flat."""
    def address(self, start: int, stop: int, /) -> int | None:
        """Of those values, unless they are packed, encoded or in several chunks."""
    def unpack(self, start: int, stop: int, values: Any, nulls: Any, /) -> None:
        """Fills a buffer of values, and one of bools that are true for nulls. Each may be None."""

def import_column(exported: Any, /) -> Column | str:
    """Takes what __arrow_c_array__ or __arrow_c_stream__ gave. A str is a format that we lack."""

# ---- Reductions

def reduce(
    op: int,
    flags: int,
    out: View,
    stream: int,
    x: View,
    y: View | None = None,
    mask: View | None = None,
    axes: tuple[int, ...] | None = None,
    offsets: View | None = None,
    keys: View | None = None,
    start: View | None = None,
    correction: int = 0,
    /,
) -> None:
    """A vector of weights lies along the one axis, as does a vector mask beside a vector of keys.
    CUMSUM runs along the one axis, or else through all of them."""

def reduce_list(
    op: int,
    flags: int,
    out: View,
    stream: int,
    xs: Sequence[Any],
    ys: Sequence[Any] | None = None,
    /,
) -> None:
    """The items are views or tensors."""

def expand(
    op: int, flags: int, axes: Any, totals: View, counts: View | None, *x_y_mask_keys: View | None
) -> int:
    """Leaves totals unrounded, as _partials lays them out. Returns how many parts they need."""

def finish(
    op: int, correction: int, out: View, stream: int, counts: View | None, *totals: View
) -> None:
    """Sums each total along its first axis, and rounds. Accumulators bring their own counts."""

def try_reduce(*request: Any) -> Any:
    """Takes the fields of a Request. The whole of a common call, or None if this is not one."""

def quick_kernel(form: int, op: int, flags: int, kernel: Any, /) -> Any:
    """A kernel for the switch that takes the usual call of its operator in C."""

def register_numpy(*what_the_shortcut_calls: Any) -> None: ...
def register_torch(*what_the_shortcut_calls: Any) -> None: ...
def totals_of_numbers(
    op: int,
    xs: Iterator[Any],
    ys: Iterator[Any] | None,
    skip_nan: bool,
    convert: Callable[[Any], float],
    /,
) -> tuple[bytes, ...]:
    """The words of one accumulator, or of the two that round_pair takes."""

def split_number(item: Any, convert: Callable[[Any], float], /) -> bytes:
    """Doubles whose exact sum it is."""

# ---- Accumulators on the host, as buffers of words

def merge(words: Any, other: Any, /) -> None: ...
def round_total(words: Any, op: int, element_type: int, /) -> float: ...
def round_pair(
    first: Any, second: Any, op: int, correction: int, element_type: int, /
) -> float: ...
def widen_bits(bits: int, element_type: int, /) -> float: ...
def save(words: Any, /) -> bytes: ...
def load(saved: Any, /) -> bytes: ...

# ---- The CUDA driver. Streams, events and addresses are ints, and so are truth values.

def current_device() -> int: ...
def context_id(device: int, /) -> int: ...
def is_capturing(device: int, stream: int, /) -> int: ...
def create_stream(device: int, /) -> int: ...
def await_stream(device: int, stream: int, /) -> int: ...
def create_event(device: int, stream: int = 0, waiters_sleep: bool = False, /) -> int: ...
def destroy_event(device: int, stream: int, event: int, /) -> int: ...
def record_event(device: int, stream: int, event: int, /) -> int: ...
def follow_event(device: int, stream: int, event: int, /) -> int: ...
def await_event(device: int, stream: int, event: int, /) -> int: ...
def event_is_done(device: int, stream: int, event: int, /) -> int: ...
def allocate_words(device: int, /) -> int: ...
def clear_words(device: int, stream: int, address: int, /) -> int: ...
def upload_words(device: int, stream: int, address: int, host_address: int, /) -> int: ...
def download_words(device: int, stream: int, address: int, host_address: int, /) -> int: ...

# ---- Settings and tools

def set_num_threads(threads: int, /) -> None: ...
def get_num_threads() -> int: ...
def cpu_path() -> str: ...
def describe_driver() -> tuple[int, int]:
    """Its version, and the number of GPUs."""

def describe_card(device: int, /) -> dict[str, Any]: ...
def tune(device: int, /) -> str: ...
def classic_method(index: int, /) -> str | None: ...
def classic_sum(method: str, out: View, stream: int, x: View, /) -> None: ...
def _force_geometry(threads: int = ..., batches: int = ..., evict_first: bool = ..., /) -> None:
    """For this thread's GPU calls, until it is called with no arguments."""

def _plain_sum(x: Any, threads: int, /) -> float:
    """The CPU benchmark's floor: an inexact vector sum."""
