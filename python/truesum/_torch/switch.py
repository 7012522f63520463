"""The switch that makes PyTorch's own operators call ours."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import internals
from .kernels import CALLERS, COMPOSITES, KERNELS, SHARDED, quickened

# What our functions raise for a call that they do not take, whether or not PyTorch does.
_REFUSALS = (TypeError, ValueError, IndexError, RuntimeError)


class _Switch:
    """It is on while anyone holds it, and as strict as the latest holder asked."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders: dict[object, bool] = {}
        self._is_strict = False
        self._undo = contextlib.ExitStack()
        self._has_warned: set[str] = set()

    def hold(self, holder: object, strict: bool) -> None:
        with self._lock:
            if not self._holders:
                self._is_strict = strict
                self._install()
            self._holders.pop(holder, None)
            self._holders[holder] = self._is_strict = strict

    def release(self, holder: object) -> None:
        with self._lock:
            self._holders.pop(holder, None)
            if self._holders:
                *_, self._is_strict = self._holders.values()
            else:
                self._undo.close()

    def release_all(self) -> None:
        with self._lock:
            self._holders.clear()
            self._undo.close()

    def _install(self) -> None:
        internals.check_version()
        self._has_warned.clear()
        with contextlib.ExitStack() as undo:
            internals.hook_kernels(undo, KERNELS, self._route, quickened)
            internals.hook_kernels(undo, COMPOSITES, self._route, quickened, above_autograd=True)
            with self._if_possible("torch.compile"):
                internals.hook_compiler(undo, [*KERNELS, *CALLERS])
            with self._if_possible("DTensor"):
                internals.hook_dtensors(undo, SHARDED, self._route)
            self._undo = undo.pop_all()

    @contextlib.contextmanager
    def _if_possible(self, feature: str) -> Iterator[None]:
        """For hooks into tables that any version of PyTorch may move."""
        try:
            yield
        except (AttributeError, ImportError, TypeError) as error:
            self._report(feature, f"this version of PyTorch is not supported ({error})")

    def _report(self, operator: str, reason: object) -> None:
        message = f"truesum cannot make {operator} exact here: {reason}"
        if self._is_strict:
            raise NotImplementedError(message)
        if operator not in self._has_warned:
            self._has_warned.add(operator)
            warnings.warn(f"{message}. PyTorch's own kernel runs", stacklevel=5)

    def _route(
        self, name: str, theirs: Callable[..., Any], arguments: Any, options: dict[str, Any]
    ) -> Any:
        try:
            if name in COMPOSITES:
                result = COMPOSITES[name](*arguments, **options)
            else:
                result = internals.without_autograd(KERNELS[name], arguments, options)
        except torch.OutOfMemoryError:
            raise
        except _REFUSALS as error:
            reason = str(error)
        else:
            return theirs(*arguments, **options) if result is NotImplemented else result
        # PyTorch goes first, so that a call that is simply wrong gets its usual error.
        if self._is_strict:
            arguments, options = internals.copies_of((arguments, options))
        result = theirs(*arguments, **options)
        self._report(name.partition(".")[0].strip("_"), reason)
        return result


_SWITCH = _Switch()


def enable(strict: bool = False) -> None:
    """Makes PyTorch's own sums, means, norms, variances, scans and scatters exact, in every thread.

    A call that cannot be exact goes to PyTorch's kernel, with one warning for each operator; if
    `strict`, it is a NotImplementedError. Switching on or off discards compiled code.
    """
    _SWITCH.hold(enable, bool(strict))


def disable() -> None:
    """Restores PyTorch's own kernels, even inside a block of exact()."""
    _SWITCH.release_all()


@contextlib.contextmanager
def exact(strict: bool = False) -> Iterator[None]:
    """As enable, until the block ends. Blocks may nest, and overlap in several threads."""
    block = object()
    _SWITCH.hold(block, bool(strict))
    try:
        yield
    finally:
        _SWITCH.release(block)
