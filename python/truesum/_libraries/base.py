"""What truesum needs from an array library."""

import re
from typing import Any, NoReturn

from .._codes import ACC, BOOL, CPU, I64, INTEGERS, TYPES
from .._native import ACC_WORDS, View, is_capturing
from .._request import Shape
from .._result_types import default_type


def _numbers_of(version: str) -> list[int]:
    """[2, 4, 0] for "2.4.0rc1+cpu". A build with no proper version gives []."""
    match = re.match(r"\d+(\.\d+)+", version)
    return [int(number) for number in match[0].split(".")] if match else []


def is_older(module: Any, version: str) -> bool:
    return [] < _numbers_of(module.__version__) < _numbers_of(version)


def require_version(module: Any, oldest: str) -> None:
    """Only the module for a library's own arrays calls this, so an old one harms no other."""
    if is_older(module, oldest):
        raise ImportError(
            f"truesum needs {module.__name__} {oldest} or later for its arrays, but "
            f"{module.__version__} is loaded; upgrade it"
        )


def refuse_to_count_groups(when: str) -> NoReturn:
    raise ValueError(f"the keys cannot be read {when}, so num_groups must be given")


class Library:
    # True if it may free or reuse an array while our kernels still read it, so we must hold it.
    lends_memory = False
    has_unsigned_sums = True
    takes_blocks = False  # its arrays can be paired with blocks of data on disk or in Arrow

    def __init__(self, route: str = "general") -> None:
        self.route = route  # the module of _routes that carries out a call on its arrays

    def view(self, x: Any) -> View:
        """x's memory. On a GPU, work queued on self.stream() may use it."""
        raise TypeError(f"expected an array, not {type(x).__name__}; make an array of it")

    def empty(self, shape: Shape, element_type: int, like: Any) -> Any:
        """A new array on the device of `like`."""
        raise NotImplementedError

    def from_list(self, values: Any, element_type: int, like: Any) -> Any:
        """The values of a mask, offsets or keys, as an array on the device of `like`."""
        raise NotImplementedError

    def place_weights(self, weights: Any, like: Any) -> Any:
        """A NumPy array that we made, as a call on `like` can take it."""
        return weights

    def default_type(self, op: int, x_type: int, y_type: int | None = None) -> int:
        """The result's type when no dtype is given."""
        return default_type(op, x_type, y_type, self.has_unsigned_sums)

    def largest_key(self, keys: Any) -> int:
        """-1 if there are none. On a GPU, this waits."""
        view = self.view(keys)
        self.check_keys(view.type, view.device)
        return -1 if 0 in view.shape else int(self.maximum(keys))

    def check_keys(self, element_type: int, device: int) -> None:
        """Raises unless such keys have a largest one that can be read now."""
        if element_type == BOOL or element_type not in INTEGERS:
            raise TypeError(f"keys must be integers, not {TYPES[element_type].name}")
        if device != CPU and is_capturing(device, self.stream(device)):
            refuse_to_count_groups("while a CUDA graph is captured")

    def maximum(self, keys: Any) -> Any:
        return keys.max()

    def stream(self, device: int) -> int:
        """The stream that the library is using on a GPU; by default, CUDA's legacy one."""
        return 0

    def stand_in(self, x: Any) -> Any:
        """What to keep, in place of x itself, to pass as `like` later."""
        return None

    def hidden(self, x: Any) -> Any:
        """A bool array that is true where x's elements do not count, or None."""
        return None

    def has_hidden(self, x: Any) -> bool:
        hidden = self.hidden(x)
        return hidden is not None and bool(hidden.any())

    def needs_xla(self, x: Any) -> bool:
        """True if only compiled JAX code can read x, so that any call on it takes that route."""
        return False

    def needs_gradient(self, x: Any) -> bool:
        return False

    def view_of_out(self, out: Any) -> View:
        return self.view(out)

    def view_of_result(self, result: Any, like: Any) -> View:
        """As view, for an array that came from empty."""
        return self.view(result)

    def as_mask(self, where: Any) -> Any:
        """The array to read for `where`."""
        return where

    def new_result(self, shape: Shape, element_type: int, like: Any) -> tuple[Any, View]:
        """An array to fill and then deliver, and its view. ACC adds a last axis, of words."""
        if element_type == ACC:
            words, view = self.new_result((*shape, ACC_WORDS), I64, like)
            return words, view.retype(ACC)
        result = self.empty(shape, element_type, like)
        return result, self.view_of_result(result, like)

    def deliver(self, result: Any, like: Any, device: int, stream: int) -> Any:
        """What the caller gets, once the work that fills an array from empty is on the stream."""
        return result
